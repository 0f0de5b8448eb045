"""The NumPy references for depthwise_nchw.cl and depthwise_nhwc.cl."""

import numpy as np
from activation import activate
from windows import windows


def depthwise(src, weights, biases, stride, margin):
    """`src` is NCHW, and `weights` has a 3x3 filter for each output channel."""
    inputs = np.repeat(src, len(weights) // src.shape[1], axis=1)
    dst = np.einsum("ncyxvu,cvu->ncyx", windows(inputs, (3, 3), stride, margin), weights)
    return dst if biases is None else dst + biases[:, None, None]


def nchw(src, weights, biases, margin, stride_y, STRIDE_X, ACTIVATION):
    dst = depthwise(src, weights, biases, (stride_y, STRIDE_X), (margin, margin))
    return {"dst": activate(dst, ACTIVATION)}


def nhwc(src, weights, biases, margin_y, margin_x, STRIDE_Y, STRIDE_X, ACTIVATION):
    planes, filters = np.moveaxis(src, -1, 1), np.moveaxis(weights, -1, 0)
    dst = depthwise(planes, filters, biases, (STRIDE_Y, STRIDE_X), (margin_y, margin_x))
    return {"dst": activate(np.moveaxis(dst, 1, -1), ACTIVATION)}
