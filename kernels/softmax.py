"""The NumPy references for softmax.cl."""

import numpy as np


def row_statistics(src, beta):
    peak = src.max(axis=-1)
    total = np.exp(beta * (src - peak[:, None])).sum(axis=-1)
    return {"statistics": np.stack([peak, total], axis=-1)}


def softmax(src, beta, LOG_SOFTMAX):
    logarithm = beta * src - np.logaddexp.reduce(beta * src, axis=-1, keepdims=True)
    return {"dst": logarithm if LOG_SOFTMAX else np.exp(logarithm)}
