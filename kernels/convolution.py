"""The NumPy references for convolution.cl and convolution_gradient.cl."""

import numpy as np
from windows import windows


def square_windows(images, size, stride, margin):
    return windows(images, (size, size), (stride, stride), (margin, margin))


def convolve(images, filters, biases, margin, gFilterSize, gStride):
    under = square_windows(images, gFilterSize, gStride, margin)
    output = np.einsum("npyxvu,fpvu->nfyx", under, filters)
    return {"output": output if biases is None else output + biases[:, None, None]}


def filter_gradient(images, output_grads, margin, gFilterSize, gStride):
    under = square_windows(images, gFilterSize, gStride, margin)
    return {"filter_grads": np.einsum("npyxvu,nfyx->fpvu", under, output_grads)}


def bias_gradient(output_grads):
    return {"bias_grads": output_grads.sum(axis=(0, 2, 3))}
