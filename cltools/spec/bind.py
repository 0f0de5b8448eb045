"""Match a launch's arguments and a variant's tensors to a kernel's parameters."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from cltools.errors import UsageError
from cltools.language.keywords import FLOAT_TYPES
from cltools.spec.call import Call, Memory, Number, Parameter
from cltools.spec.conventions import OFFSET_SUFFIX, POINTER_SUFFIXES, tensor_arguments
from cltools.spec.dtypes import SCALARS, as_scalar, element, scalar_size
from cltools.spec.launch import Argument, Launch
from cltools.spec.spelling import nearest, suggest
from cltools.spec.tensor import Buffer, Tensor
from cltools.spec.variant import Variant

# A pointer to these, or to a struct or `void`, says nothing about the type behind it.
_BYTES = frozenset({"char", "uchar"})
_MISSPELLING = 0.85

# What a tensor offers one parameter: its name for a pointer, or else a number.
Offer = str | int


class BindError(Exception):
    """The launch does not suit the kernel's signature."""


def bind(variant: Variant, launch: Launch, parameters: Sequence[Parameter]) -> Call:
    """A tensor or an argument that no parameter asks for drops out."""
    _check_sizes(launch)
    offers = dict(_offers(variant, launch))
    _refuse_misspelt_args(launch, parameters, offers)
    arguments = []
    for parameter in parameters:
        try:
            arguments.append(_argument(parameter, variant, launch, offers))
        except ValueError as error:
            raise BindError(f"`{parameter.name}` of `{launch.kernel}`: {error}") from None
    return Call(launch, tuple(parameters), tuple(arguments))


def _check_sizes(launch: Launch) -> None:
    sizes, group = launch.global_size or (), launch.local_size
    if not 1 <= len(sizes) <= 3:
        raise BindError(f"`global` of `{launch.kernel}` must have 1, 2 or 3 dimensions")
    if group is not None and len(group) != len(sizes):
        raise BindError(f"`local` and `global` of `{launch.kernel}` differ in dimensions")
    if not all(0 < size < 2**64 for size in (*sizes, *(group or ()))):
        raise BindError(f"the sizes of `{launch.kernel}` must be positive and fit in `size_t`")


def _offers(variant: Variant, launch: Launch) -> Iterator[tuple[str, Offer]]:
    """Every parameter name that a tensor can fill. Of two offers for a name, the later wins."""
    stems = {name: name for name in variant.tensors}
    stems |= {key.removesuffix("_ptr"): name for key, name in launch.bind.items()}
    for stem, name in stems.items():
        for suffix, number in tensor_arguments(variant.tensors[name]).items():
            yield stem + suffix, number
    for suffix in reversed(POINTER_SUFFIXES):
        yield from ((stem + suffix, name) for stem, name in stems.items())
    yield from launch.bind.items()


def _refuse_misspelt_args(
    launch: Launch, parameters: Sequence[Parameter], offers: dict[str, Offer]
) -> None:
    """A misspelt override would otherwise drop out, and leave the tensor's own value in force."""
    names = [parameter.name for parameter in parameters]
    open_names = [name for name in names if name not in launch.args]
    for key in launch.args:
        is_known = key in names or key in offers
        if not is_known and (meant := nearest(key, open_names, _MISSPELLING)):
            raise BindError(f"`{launch.kernel}` has no parameter `{key}`; did you mean `{meant}`?")


def _argument(
    parameter: Parameter, variant: Variant, launch: Launch, offers: dict[str, Offer]
) -> Memory | Number:
    if parameter.kind == "image":
        raise ValueError("image arguments are not supported yet")
    is_number = parameter.kind == "value" and parameter.scalar in SCALARS
    if not is_number and parameter.kind not in ("buffer", "local"):
        raise ValueError("only pointers, scalars and vectors can be passed")
    given = launch.args.get(parameter.name, offers.get(parameter.name))
    if given is None:
        raise ValueError(_unbound(parameter, variant, launch))
    if is_number:
        if isinstance(given, str | Buffer):
            raise ValueError("it takes a number, but is given a buffer")
        return _number(parameter, given)
    if isinstance(given, Buffer):
        return _buffer(parameter, given)
    if parameter.kind == "local":
        raise ValueError("it is a `local` pointer, so it takes `{ bytes = N }`")
    if not isinstance(given, str):
        raise ValueError("it is a pointer, but is given a number")
    return _tensor(parameter, given, variant.tensors[given])


def _unbound(parameter: Parameter, variant: Variant, launch: Launch) -> str:
    stem = parameter.name.removesuffix("_ptr")
    if parameter.kind == "buffer":
        advice = f"declare a tensor `{stem}`, or give `{{ bytes = N }}` in `args`"
        near = nearest(stem, [*variant.tensors, *launch.args])
    else:
        advice, near = "give it in `args`", nearest(stem, launch.args)
    return f"nothing is bound to it; {advice}" + (
        f" (the nearest name is `{near}`)" if near else ""
    )


def _number(parameter: Parameter, given: Argument) -> Number:
    assert parameter.scalar is not None and not isinstance(given, Buffer)
    scalar = parameter.scalar
    lanes = given if isinstance(given, tuple) else (given,) * parameter.lanes
    if len(lanes) != parameter.lanes:
        raise ValueError(f"it takes {parameter.lanes} numbers, but is given {len(lanes)}")
    if parameter.name.endswith(OFFSET_SUFFIX) and scalar.startswith("u"):
        # Hosts pass a window that starts before the buffer as a wrapped unsigned offset.
        span = 256 ** scalar_size(scalar)
        lanes = tuple(lane + span if -span // 2 <= lane < 0 else lane for lane in lanes)
    return Number(tuple(as_scalar(lane, scalar) for lane in lanes))


def _buffer(parameter: Parameter, buffer: Buffer) -> Memory:
    has_contents = buffer.values is not None or buffer.range is not None
    if parameter.kind == "local":
        if has_contents:
            raise ValueError("`local` memory cannot be given contents")
        return Memory(buffer.size)
    pointee = parameter.scalar if parameter.scalar in SCALARS else None
    if buffer.dtype is None and not has_contents:
        is_whole = pointee is not None and buffer.size % scalar_size(pointee) == 0
        return Memory(buffer.size, scalar=pointee if is_whole else None)
    dtype = buffer.dtype or pointee
    if dtype is None:
        raise ValueError("its contents need a `dtype`")
    Buffer(buffer.size, dtype, buffer.values, buffer.range)  # checks the contents against the type
    flat = Tensor(
        dtype, (buffer.size // element(dtype).size,), values=buffer.values, range=buffer.range
    )
    return replace(_tensor(parameter, parameter.name, flat), tensor=None)


def _tensor(parameter: Parameter, name: str, tensor: Tensor) -> Memory:
    scalar = tensor.element.scalar
    if parameter.scalar in SCALARS.keys() - _BYTES and parameter.scalar != scalar:
        raise ValueError(f"it points to `{parameter.scalar}`, but `{name}` holds `{tensor.dtype}`")
    if tensor.extents != tensor.shape or tensor.element.lanes == 3:
        return Memory(tensor.size, name, scalar)
    values = tensor.values if tensor.letters == (tensor.layout or "") else None
    if values is not None and scalar not in FLOAT_TYPES:
        values = tuple(map(int, values))
    return Memory(tensor.size, name, scalar, values, tensor.range)


def refuse_unbound_tensors(bound: Sequence[tuple[Variant, Sequence[Call]]]) -> None:
    """A name may drop out of some variants of its file. One that drops out of all is a mistake."""
    unused: dict[tuple[str | None, str], tuple[str, dict[str, None]]] = {}
    used: set[tuple[str | None, str]] = set()
    for variant, calls in bound:
        for key, name, is_used, choices in _uses(variant, calls):
            if is_used:
                used.add((variant.origin, key))
            else:
                known = unused.setdefault((variant.origin, key), (name, {}))[1]
                known |= dict.fromkeys(choices)
    for (origin, key), (name, known) in unused.items():
        if (origin, key) not in used:
            problem = f"`{name}` matches no kernel parameter in any variant"
            raise UsageError(f"{origin}: {key}: {problem}{suggest(name, known)}")


def _uses(variant: Variant, calls: Sequence[Call]) -> Iterator[tuple[str, str, bool, list[str]]]:
    """For each name that should bind: its key, itself, whether it does, and what it could be."""
    tensors = {arg.tensor for call in calls for arg in call.arguments if isinstance(arg, Memory)}
    pointers = [
        parameter.name.removesuffix("_ptr")
        for call in calls
        for parameter in call.parameters
        if parameter.kind == "buffer"
    ]
    for name, tensor in variant.tensors.items():
        # With nothing to launch, a tensor can still be there for the macros that it defines.
        is_used = name in tensors or (tensor.macros is not None and not calls)
        yield f"tensors.{name}", name, is_used, pointers
    for call in calls:
        names = [parameter.name for parameter in call.parameters]
        prefix = f"kernels.{call.launch.name}"
        for name in call.launch.args:
            yield f"{prefix}.args.{name}", name, name in names, names
        for name in call.launch.bind:
            yield f"{prefix}.bind.{name}", name, name in names or f"{name}_ptr" in names, pointers
