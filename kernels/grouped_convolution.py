"""The NumPy references for grouped_convolution.cl. They serve every layout."""

import numpy as np
from activation import activate
from windows import windows


def whole(input, weights, biases, stride, margin, dilation, ACTIVATION, NEGATIVE_SLOPE):
    under = windows(input, weights.shape[-2:], stride, margin, dilation)
    by_group = zip(np.split(under, len(weights), axis=1), weights, strict=True)
    output = np.concatenate([np.einsum("niyxvu,oivu->noyx", *each) for each in by_group], axis=1)
    if biases is not None:
        output += biases[:, None, None]
    return {"output": activate(output, ACTIVATION, NEGATIVE_SLOPE)}


def split(
    input,
    weights,
    second_weights,
    biases,
    second_biases,
    stride,
    margin,
    dilation,
    ACTIVATION,
    NEGATIVE_SLOPE,
):
    """Two splits are twice the groups, kept in two sets of buffers."""
    weights = np.concatenate([weights, second_weights])
    biases = None if biases is None else np.concatenate([biases, second_biases])
    return whole(input, weights, biases, stride, margin, dilation, ACTIVATION, NEGATIVE_SLOPE)
