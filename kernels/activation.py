"""The activations of activation.h, for the references."""

import numpy as np


def activate(x, name, negative_slope=0.01):
    """`name` is the value of ACTIVATION, which is False where that is not defined."""
    match name:
        case False:
            return x
        case "relu":
            return np.maximum(x, 0)
        case "relu6":
            return np.clip(x, 0, 6)
        case "leaky_relu":
            return np.where(x < 0, negative_slope * x, x)
        case "logistic":
            return (1 + np.tanh(x / 2)) / 2
        case "hard_swish":
            return x * np.clip(x / 6 + 0.5, 0, 1)
    raise ValueError(f"there is no activation called {name}")
