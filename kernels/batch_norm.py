"""The NumPy references for batch_norm_nchw.cl, batch_norm_nhwc.cl and batch_norm_fold.cl."""

import numpy as np
from activation import activate


def scale(variance, gamma, epsilon):
    return (1 if gamma is None else gamma) / np.sqrt(variance + epsilon)


def normalize(x, mean, variance, gamma, beta, epsilon):
    """The channel is the last axis of `x`."""
    return (x - mean) * scale(variance, gamma, epsilon) + (0 if beta is None else beta)


def nchw(src, mean, variance, gamma, beta, epsilon, IN_PLACE, ACTIVATION):
    y = normalize(np.moveaxis(src, 1, -1), mean, variance, gamma, beta, epsilon)
    return {"src" if IN_PLACE else "dst": activate(np.moveaxis(y, -1, 1), ACTIVATION)}


def nhwc(src, mean, variance, gamma, beta, epsilon, IN_PLACE, ACTIVATION):
    y = normalize(src, mean, variance, gamma, beta, epsilon)
    return {"src" if IN_PLACE else "dst": activate(y, ACTIVATION)}


def fold_weights(weights, variance, gamma, epsilon, IN_PLACE, CHANNELS_LAST):
    factors = scale(variance, gamma, epsilon)
    folded = weights * (factors if CHANNELS_LAST else factors[:, None])
    return {"weights" if IN_PLACE else "folded_weights": folded}


def fold_biases(biases, mean, variance, gamma, beta, epsilon, IN_PLACE, HAS_BIAS):
    folded = normalize(biases if HAS_BIAS else 0, mean, variance, gamma, beta, epsilon)
    return {"biases" if IN_PLACE and HAS_BIAS else "folded_biases": folded}
