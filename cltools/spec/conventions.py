"""How hosts describe a tensor to a kernel: as arguments beside its pointer, or as macros."""

import math

from cltools.spec.tensor import Tensor

POINTER_SUFFIXES = ("", "_ptr")
IMAGE_SUFFIX = "_img"
OFFSET_SUFFIX = "_offset_first_element_in_bytes"

# Layout letter: (name of its size, name of its pitch, name in its padding macros)
_MACRO_AXES = {
    "x": ("SIZE_X", "X_PITCH", "SIZE_X"),
    "y": ("SIZE_Y", "Y_PITCH", "SIZE_Y"),
    "z": ("SIZE_Z", "Z_PITCH", "SIZE_Z"),
    "w": ("SIZE_W", "W_PITCH", "SIZE_W"),
    "f": ("FEATURE_NUM", "FEATURE_PITCH", "FEATURE_NUM"),
    "b": ("BATCH_NUM", "BATCH_PITCH", "BATCH_NUM"),
    "i": ("IFM_NUM", "IFM_PITCH", "IFM_NUM"),
    "o": ("OFM_NUM", "OFM_PITCH", "OFM_NUM"),
    "g": ("GROUPS_NUM", "GROUPS_PITCH", "GROUPS_NUM"),
}


def tensor_arguments(tensor: Tensor) -> dict[str, int]:
    """Arm Compute Library's arguments, by the suffix that follows the tensor's name.

    An axis that the tensor lacks has one element, and the stride of the whole allocation.
    """
    item = tensor.element.size
    strides = [pitch * item for pitch in reversed(tensor.pitches)] + [tensor.size] * 4
    steps = [*reversed(tensor.step or ()), 1, 1, 1, 1]
    sizes = [*reversed(tensor.shape), 1, 1]
    arguments = {OFFSET_SUFFIX: tensor.window_offset * item}
    for letter, stride, step in zip("xyzw", strides, steps, strict=False):
        arguments[f"_stride_{letter}"] = stride
        arguments[f"_step_{letter}"] = stride * step
    return arguments | {"_c": sizes[0], "_w": sizes[1], "_h": sizes[2], "_n": math.prod(sizes[3:])}


def tensor_macros(tensor: Tensor) -> dict[str, int | str]:
    """clDNN's macros, which count elements. There are none unless the tensor asks for them."""
    if tensor.macros is None or tensor.layout is None:
        return {}
    macros: dict[str, int | str] = {
        "TYPE": tensor.element.name,
        "OFFSET": tensor.window_offset,
        "VIEW_OFFSET": tensor.window_offset - tensor.offset,
        "LENGTH": math.prod(tensor.shape),
        "DIMS": tensor.rank,
        "SIMPLE": 1,
        f"LAYOUT_{tensor.layout.upper()}": 1,
    }
    facts = zip(tensor.shape, tensor.pitches, tensor.margins, strict=True)
    axes = dict(zip(tensor.letters, facts, strict=True))
    absent = 1, math.prod(tensor.extents), (0, 0)
    usual = "xyio" if {"i", "o"} & axes.keys() else "xyfb"
    for letter in dict.fromkeys(usual + tensor.letters):
        size_name, pitch_name, pad_name = _MACRO_AXES[letter]
        macros[size_name], macros[pitch_name], (before, after) = axes.get(letter, absent)
        macros[f"PAD_BEFORE_{pad_name}"], macros[f"PAD_AFTER_{pad_name}"] = before, after
    return {f"{tensor.macros}_{name}": value for name, value in macros.items()}
