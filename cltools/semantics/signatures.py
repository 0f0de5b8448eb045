"""A kernel's parameters, in the terms that binding a launch needs."""

from cltools.semantics import typed
from cltools.semantics.types import (
    VOID,
    Opaque,
    Pointer,
    Scalar,
    Type,
    Vector,
    element_of,
    lanes_of,
)
from cltools.spec.call import Parameter


def parameters_of(kernel: typed.Function) -> tuple[Parameter, ...]:
    return tuple(_parameter(variable.name, variable.type) for variable in kernel.parameters)


def _parameter(name: str, type: Type) -> Parameter:
    if isinstance(type, Opaque):
        return Parameter(name, "image" if type.name.startswith("image") else "other")
    data = type.target if isinstance(type, Pointer) else type
    scalar = element_of(data).name if isinstance(data, Scalar | Vector) else None
    shape = scalar, lanes_of(data), 0 if data is VOID else data.size
    if isinstance(type, Pointer):
        return Parameter(name, "local" if type.space == "local" else "buffer", *shape)
    return Parameter(name, "value", *shape)
