"""The NumPy references for batch_norm_nchw.cl and batch_norm_nhwc.cl."""

import numpy as np


def normalize(x, mean, variance, gamma, beta, epsilon):
    """The channel is the last axis of `x`."""
    return gamma * (x - mean) / np.sqrt(variance + epsilon) + beta


def nchw(src, mean, variance, gamma, beta, epsilon, IN_PLACE):
    y = normalize(np.moveaxis(src, 1, -1), mean, variance, gamma, beta, epsilon)
    return {"src" if IN_PLACE else "dst": np.moveaxis(y, -1, 1)}


def nhwc(src, mean, variance, gamma, beta, epsilon, FUSED_RELU):
    y = normalize(src, mean, variance, gamma, beta, epsilon)
    return {"dst": np.maximum(y, 0) if FUSED_RELU else y}
