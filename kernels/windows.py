"""What the references of the convolutions share."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(images, size, stride, margin, dilation=(1, 1)):
    """The pixels under a filter at each of its positions: [image, plane, y, x, v, u].

    `images` is NCHW, and the pairs are (y, x). `margin` zeros surround each plane.
    """
    padded = np.pad(images, [(0, 0), (0, 0), *((each, each) for each in margin)])
    span = [(taps - 1) * gap + 1 for taps, gap in zip(size, dilation, strict=True)]
    view = sliding_window_view(padded, span, axis=(2, 3))
    return view[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
