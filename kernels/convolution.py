"""The NumPy reference for convolution.cl."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def convolve(images, filters, biases, margin, gStride):
    padded = np.pad(images, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    windows = sliding_window_view(padded, filters.shape[2:], axis=(2, 3))
    output = np.einsum("npyxvu,fpvu->nfyx", windows[:, :, ::gStride, ::gStride], filters)
    if biases is not None:
        output += biases[:, None, None]
    return {"output": output}
