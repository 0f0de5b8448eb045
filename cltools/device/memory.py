"""The bytes that a kernel's buffer starts with: contents, poison, and a guard zone on each side.

No one poison shows in every result: `fmax` drops a NaN, `fmin` a large number, and any integer
may be the right answer. So there are three, and a launch is run with each.
"""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cltools.spec.dtypes import SCALARS
from cltools.spec.tensor import Tensor

Array = NDArray[Any]
Bytes = NDArray[np.uint8]

POISONS = 3

_SMALLEST_GUARD, _LARGEST_GUARD = 4096, 1 << 20
# The low bits of poison are random, so that poison copied over other poison is seen as a write.
_NOISE = 0x3F


class Allocation:
    """One tensor's memory. An image is all of its bytes, guard zones included."""

    def __init__(self, name: str, tensor: Tensor, alignment: int, seed: str) -> None:
        self.name, self.tensor = name, tensor
        self.scalar = np.dtype(SCALARS[tensor.element.scalar][0])
        wanted = min(max(tensor.size, _SMALLEST_GUARD), _LARGEST_GUARD)
        self.guard = -(-wanted // alignment) * alignment
        self._seed = zlib.crc32(f"{name} {seed}".encode())
        self.contents = self._contents()

    @property
    def is_random(self) -> bool:
        span = self.tensor.range
        return self.tensor.values is None and (span is None or span[0] != span[1])

    @property
    def has_given_contents(self) -> bool:
        return self.tensor.values is not None or self.tensor.range is not None

    def image(self, around: int, inside: int | None) -> Bytes:
        """Poison `around` outside the elements. In them, poison `inside`, or else the contents."""
        image = self._poison(around)
        if border := self.tensor.border:
            self._view(image, border.width)[...] = border.value
        filling = self.contents if inside is None else self.elements(self._poison(inside))
        self.elements(image)[...] = filling
        return image

    def elements(self, image: Bytes) -> Array:
        """A view with the tensor's shape, and one more axis for the lanes of a vector."""
        return self._view(image, ((0, 0),) * self.tensor.rank)

    def for_reference(self) -> Array:
        """A copy of the contents, with floats widened and complex numbers put together."""
        wide = self.contents.astype(np.float64 if self.scalar.kind == "f" else self.scalar)
        return wide.view(np.complex128)[..., 0] if self.tensor.element.is_complex else wide

    def _view(self, image: Bytes, border: tuple[tuple[int, int], ...]) -> Array:
        tensor, element = self.tensor, self.tensor.element
        strides = [pitch * element.size for pitch in tensor.pitches]
        shape = [n + sum(width) for n, width in zip(tensor.shape, border, strict=True)]
        first = self.guard + tensor.offset * element.size
        first -= sum(width[0] * stride for width, stride in zip(border, strides, strict=True))
        if element.lanes > 1:
            shape.append(element.lanes)
            strides.append(self.scalar.itemsize)
        return np.ndarray(shape, self.scalar, image.data, first, strides)

    def _contents(self) -> Array:
        tensor, lanes = self.tensor, self.tensor.element.lanes
        shape = (*tensor.shape, lanes) if lanes > 1 else tensor.shape
        if tensor.values is not None:
            return np.array(tensor.values, self.scalar).reshape(shape)
        random = np.random.default_rng(self._seed)
        if self.scalar.kind == "f":
            low, high = tensor.range or (-1, 1)
            share = random.random(shape)
            return np.clip(low * (1 - share) + high * share, low, high).astype(self.scalar)
        low, high = tensor.range or (-100 if self.scalar.kind == "i" else 0, 100)
        return random.integers(int(low), int(high), shape, self.scalar, endpoint=True)

    def _poison(self, number: int) -> Bytes:
        choices: tuple[Any, ...]
        if self.scalar.kind == "f":
            largest = np.finfo(self.scalar).max
            choices = np.nan, largest, -largest
        else:
            limits = np.iinfo(self.scalar)
            choices = -1 if limits.min else limits.max // 2, limits.max, limits.min
        count = (self.tensor.size + 2 * self.guard) // self.scalar.itemsize
        bits = np.full(count, choices[number], self.scalar).view(f"u{self.scalar.itemsize}")
        random = np.random.default_rng([self._seed, number + 1])
        bits ^= random.integers(0, _NOISE, count, np.uint8, endpoint=True)
        return bits.view(np.uint8)
