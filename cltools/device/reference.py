"""Load a launch's NumPy reference, call it with the names it asks for, and check its answer."""

import inspect
import os
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from cltools.device.memory import Allocation, Array
from cltools.errors import UsageError
from cltools.spec.call import Call, Number
from cltools.spec.spelling import suggest
from cltools.spec.tensor import Buffer
from cltools.spec.variant import Variant

Namespaces = dict[str, dict[str, Any]]


class Reference:
    """`inputs` holds the tensors that it names. Every fault in it is a UsageError."""

    def __init__(
        self,
        variant: Variant,
        chain: list[Call],
        allocations: Mapping[str, Allocation],
        loaded: Namespaces,
    ) -> None:
        launch = chain[-1].launch
        assert launch.reference is not None
        self._variant, self._allocations = variant, allocations
        self._path, _, name = launch.reference.rpartition(":")
        self._title = f"{variant.origin or variant.file}: kernels.{launch.name}.reference"
        self._function = self._load(name, loaded)
        known = variant.names | _scalars(chain) | dict.fromkeys([*variant.tensors, *allocations])
        self._arguments = self._ask_for(known)
        self.inputs = {
            name: allocation.for_reference()
            for name, allocation in allocations.items()
            if name in self._arguments
        }

    def expected(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What each output should hold, shaped like `Allocation.elements`."""
        copies = {name: array.copy() for name, array in inputs.items()}
        with self._users_code(), np.errstate(all="ignore"):
            answer = self._function(**(self._arguments | copies))
        if not isinstance(answer, Mapping):
            kind = type(answer).__name__
            raise self._error(f"it must return {{tensor name: expected}}, but returned {kind}")
        known = [*self._variant.tensors, *self._allocations]
        for name in answer:
            if name not in known:
                raise self._error(f"it returned `{name}`, not a tensor{suggest(str(name), known)}")
        return {
            name: self._shaped(self._allocations[name], value)
            for name, value in answer.items()
            if name in self._allocations and value is not None
        }

    def _load(self, name: str, loaded: Namespaces) -> Callable[..., Any]:
        if self._path not in loaded:
            if not os.path.isfile(self._path):
                raise self._error(f"no such file: {self._path}")
            with self._users_code():
                loaded[self._path] = runpy.run_path(self._path)
        functions: dict[str, Callable[..., Any]]
        functions = {key: value for key, value in loaded[self._path].items() if callable(value)}
        if name not in functions:
            raise self._error(f"{self._path} has no function `{name}`{suggest(name, functions)}")
        return functions[name]

    def _ask_for(self, known: dict[str, Any]) -> dict[str, Any]:
        arguments = {}
        for name, parameter in inspect.signature(self._function).parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if name in known:
                arguments[name] = known[name]
            elif parameter.default is parameter.empty:
                raise self._error(
                    f"it asks for `{name}`, which nothing gives{suggest(name, known)}"
                )
        return arguments

    def _shaped(self, allocation: Allocation, value: Any) -> Array:
        with self._users_code():
            array = np.asarray(value)
        is_complex = allocation.tensor.element.is_complex
        if array.dtype.kind not in ("biufc" if is_complex else "biuf"):
            dtype = allocation.tensor.dtype
            raise self._error(f"it returned {array.dtype} for `{allocation.name}`, a `{dtype}`")
        shape = allocation.tensor.shape if is_complex else allocation.contents.shape
        if array.ndim == 0:
            array = np.broadcast_to(array, shape)
        if array.squeeze().shape != tuple(n for n in shape if n != 1):
            raise self._error(
                f"it returned shape {array.shape} for `{allocation.name}`, not {shape}"
            )
        array = array.reshape(shape)
        return np.stack([array.real, array.imag], axis=-1) if is_complex else array

    @contextmanager
    def _users_code(self) -> Iterator[None]:
        """Let it import its neighbours, and then forget them: another folder may reuse a name."""
        folder = os.path.dirname(os.path.abspath(self._path))
        before = set(sys.modules)
        sys.path.insert(0, folder)
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            while frames and frames[0].filename != self._path:
                del frames[0]
            trace = "".join([*frames.format(), *traceback.format_exception_only(error)])
            raise self._error(f"it raised an exception\n{trace.rstrip()}") from None
        finally:
            sys.path.remove(folder)
            for name in sys.modules.keys() - before:
                stem = os.path.join(folder, name.partition(".")[0])
                file = getattr(sys.modules[name], "__file__", None) or ""
                if file.startswith((f"{stem}.py", stem + os.sep)):
                    del sys.modules[name]

    def _error(self, problem: str) -> UsageError:
        return UsageError(f"{self._title}: in variant {self._variant.id}: {problem}")


def _scalars(chain: list[Call]) -> dict[str, Any]:
    """Numbers as the kernels get them, rounded to their type, and as written if they drop out."""
    scalars: dict[str, Any] = {}
    for call in chain:
        scalars |= {k: v for k, v in call.launch.args.items() if not isinstance(v, Buffer)}
        for parameter, argument in zip(call.parameters, call.arguments, strict=True):
            if isinstance(argument, Number):
                lanes = argument.lanes
                scalars[parameter.name] = lanes[0] if len(lanes) == 1 else np.array(lanes)
    return scalars
