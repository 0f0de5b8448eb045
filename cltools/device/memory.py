"""The bytes that a kernel's buffer starts with: contents, poison, and a guard zone on each side.

No one poison shows in every result: `fmax` drops a NaN, `fmin` a large number, and any integer
may be the right answer. So there are three, and a launch is run with each.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cltools.spec.dtypes import SCALARS
from cltools.spec.tensor import Range, Tensor

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

POISONS = 3

_SMALLEST_GUARD, _LARGEST_GUARD = 4096, 1 << 20
# The low bits of poison are random, so that poison copied over other poison is seen as a write.
# They repeat after a prime number of elements, which no stride is likely to be a multiple of.
_NOISE, _PERIOD = 0x3F, 4099


def scalar_type(tensor: Tensor) -> np.dtype[Any]:
    return np.dtype(SCALARS[tensor.element.scalar][0])


def shape_in_scalars(tensor: Tensor) -> tuple[int, ...]:
    """The tensor's shape, and one more axis for the lanes of a vector."""
    lanes = tensor.element.lanes
    return (*tensor.shape, lanes) if lanes > 1 else tensor.shape


def random_range(tensor: Tensor) -> Range | None:
    """The range that its contents are drawn from, unless the spec fixes them."""
    defaults = {"f": (-1, 1), "i": (-100, 100), "u": (0, 100)}
    low, high = tensor.range or defaults[scalar_type(tensor).kind]
    return (low, high) if tensor.values is None and low != high else None


def contents_of(tensor: Tensor, seed: str) -> Array:
    scalar, shape = scalar_type(tensor), shape_in_scalars(tensor)
    if tensor.values is not None:
        return np.array(tensor.values, scalar).reshape(shape)
    low, high = random_range(tensor) or tensor.range or (0, 0)
    random = np.random.default_rng(zlib.crc32(seed.encode()))
    if scalar.kind == "f":
        share = random.random(shape)
        return np.clip(low * (1 - share) + high * share, low, high).astype(scalar)
    return random.integers(int(low), int(high), shape, scalar, endpoint=True)


def widened(contents: Array, tensor: Tensor) -> Array:
    """As a reference gets them: floats as float64, and complex numbers put together."""
    wide = contents.astype(np.float64) if contents.dtype.kind == "f" else contents
    return wide.view(np.complex128)[..., 0] if tensor.element.is_complex else wide


def narrowed(array: Array, tensor: Tensor) -> Array:
    """The inverse of `widened`, which rounds to the tensor's type."""
    parts = np.stack([array.real, array.imag], axis=-1) if tensor.element.is_complex else array
    return parts.astype(scalar_type(tensor))


class Allocation:
    """One tensor's memory. A block is all of its bytes, guard zones included."""

    def __init__(self, name: str, tensor: Tensor, alignment: int) -> None:
        self.tensor, self.scalar = tensor, scalar_type(tensor)
        self.size = tensor.size
        wanted = min(max(self.size, _SMALLEST_GUARD), _LARGEST_GUARD)
        self.guard = -(-wanted // alignment) * alignment
        self._elements = self._placement(((0, 0),) * tensor.rank)
        self._scalars = (self.size + 2 * self.guard) // self.scalar.itemsize
        random = np.random.default_rng(zlib.crc32(name.encode()))
        shape = POISONS, min(self._scalars, _PERIOD)
        self._noise = random.integers(0, _NOISE, shape, np.uint8, endpoint=True)

    def block(self, around: int, inside: Array | int) -> Bytes:
        """Poison number `around` outside the elements. In them, contents or another poison."""
        block = self._poison(around)
        if border := self.tensor.border:
            self._view(block, self._placement(border.width))[...] = border.value
        if not isinstance(inside, int):
            self.elements(block)[...] = inside
        elif border or inside != around:
            self.elements(block)[...] = self.elements(self._poison(inside))
        return block

    def elements(self, block: Bytes) -> Array:
        """A view, shaped as `shape_in_scalars` says."""
        return self._view(block, self._elements)

    def _view(self, block: Bytes, placement: tuple[list[int], int, list[int]]) -> Array:
        shape, first, strides = placement
        return np.ndarray(shape, self.scalar, block.data, first, strides)

    def _placement(self, border: tuple[tuple[int, int], ...]) -> tuple[list[int], int, list[int]]:
        tensor, element = self.tensor, self.tensor.element
        strides = [pitch * element.size for pitch in tensor.pitches]
        shape = [n + sum(width) for n, width in zip(tensor.shape, border, strict=True)]
        first = self.guard + tensor.offset * element.size
        first -= sum(width[0] * stride for width, stride in zip(border, strides, strict=True))
        if element.lanes > 1:
            shape.append(element.lanes)
            strides.append(self.scalar.itemsize)
        return shape, first, strides

    def _poison(self, number: int) -> Bytes:
        choices: tuple[Any, ...]
        if self.scalar.kind == "f":
            largest = np.finfo(self.scalar).max
            choices = np.nan, largest, -largest
        else:
            limits = np.iinfo(self.scalar)
            choices = -1 if limits.min else limits.max // 2, limits.max, limits.min
        bits = np.array([choices[number]], self.scalar).view(f"u{self.scalar.itemsize}")
        period = bits ^ self._noise[number]
        poison: Array = np.tile(period, -(-self._scalars // period.size))[: self._scalars]
        return poison.view(np.uint8)


def same_bits(a: Array, b: Array) -> Array:
    same: Array = a.view(f"u{a.itemsize}") == b.view(f"u{b.itemsize}")
    return same
