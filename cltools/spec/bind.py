"""Match a launch's arguments and a variant's tensors to a kernel's parameters."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from cltools.errors import UsageError
from cltools.language.keywords import FLOAT_TYPES
from cltools.spec.call import Call, Field, Member, Memory, Number, Parameter
from cltools.spec.conventions import IMAGE_SUFFIX, OFFSET_SUFFIX, POINTER_SUFFIXES, tensor_arguments
from cltools.spec.dtypes import SCALARS, as_bytes, as_scalar, element, scalar_size
from cltools.spec.images import image_of, sampler_flags
from cltools.spec.launch import Argument, Launch
from cltools.spec.spelling import nearest, suggest
from cltools.spec.tensor import Buffer, Tensor, Values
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
    offered = dict(offers(variant.tensors, launch, parameters))
    _refuse_misspelt_args(launch, parameters, offered)
    arguments = []
    for parameter in parameters:
        try:
            arguments.append(_argument(parameter, variant, launch, offered))
        except ValueError as error:
            raise BindError(f"`{parameter.name}` of `{launch.kernel}`: {error}") from None
    return Call(launch, tuple(parameters), tuple(arguments))


def _check_sizes(launch: Launch) -> None:
    sizes, group = launch.global_size or (), launch.local_size
    if not 1 <= len(sizes) <= 3:
        raise BindError(f"`global` of `{launch.kernel}` must have 1, 2 or 3 dimensions")
    if group is not None and len(group) != len(sizes):
        raise BindError(f"`local` and `global` of `{launch.kernel}` differ in dimensions")
    if launch.offset is not None:
        if len(launch.offset) != len(sizes):
            raise BindError(f"`offset` and `global` of `{launch.kernel}` differ in dimensions")
        if any(start + size >= 2**64 for start, size in zip(launch.offset, sizes, strict=True)):
            raise BindError(f"the ids of `{launch.kernel}` must fit in `size_t`")
    if not all(0 < size < 2**64 for size in (*sizes, *(group or ()))):
        raise BindError(f"the sizes of `{launch.kernel}` must be positive and fit in `size_t`")


def offers(
    tensors: Mapping[str, Tensor], launch: Launch, parameters: Sequence[Parameter]
) -> Iterator[tuple[str, Offer]]:
    """Every parameter name that a tensor can fill. Of two offers for a name, the later wins."""
    stems = {name: name for name in tensors}
    stems |= {key.removesuffix("_ptr"): name for key, name in launch.bind.items()}
    for stem, name in stems.items():
        asked = {each.name.removeprefix(stem) for each in parameters if each.name.startswith(stem)}
        for suffix, number in tensor_arguments(tensors[name], asked).items():
            yield stem + suffix, number
    for suffix in reversed((*POINTER_SUFFIXES, IMAGE_SUFFIX)):
        yield from ((stem + suffix, name) for stem, name in stems.items())
    yield from launch.bind.items()


def _stem(name: str) -> str:
    return name.removesuffix("_ptr").removesuffix(IMAGE_SUFFIX)


def _keys(parameters: Sequence[Parameter]) -> list[str]:
    """What `args` can name."""
    members = (each.name + member.path for each in parameters for member in each.members)
    return [*(parameter.name for parameter in parameters), *members]


def _refuse_misspelt_args(
    launch: Launch, parameters: Sequence[Parameter], offered: dict[str, Offer]
) -> None:
    """A misspelt override would otherwise drop out, and leave the tensor's own value in force."""
    names = _keys(parameters)
    open_names = [name for name in names if name not in launch.args]
    for key in launch.args:
        is_known = key in names or key in offered
        if not is_known and (meant := nearest(key, open_names, _MISSPELLING)):
            raise BindError(f"`{launch.kernel}` has no parameter `{key}`; did you mean `{meant}`?")


def _argument(
    parameter: Parameter, variant: Variant, launch: Launch, offered: dict[str, Offer]
) -> Memory | Number:
    is_number = parameter.kind == "value" and parameter.scalar in SCALARS
    if parameter.kind == "other" or (
        parameter.kind == "value" and not (is_number or parameter.members)
    ):
        raise ValueError("a host cannot pass a value of its type")
    if parameter.kind == "value" and parameter.members:
        return Number(*_struct(parameter, launch))
    if parameter.kind == "buffer" and any(k.startswith(f"{parameter.name}.") for k in launch.args):
        return _struct_buffer(parameter, launch)
    given = launch.args.get(parameter.name, offered.get(parameter.name))
    if given is None:
        raise ValueError(_unbound(parameter, variant, launch))
    is_tensor = isinstance(given, str) and parameter.name not in launch.args
    if parameter.kind == "sampler":
        return Number((sampler_flags(None if is_tensor else given),))
    if is_number:
        if is_tensor or isinstance(given, Buffer):
            raise ValueError("it takes a number, but is given a buffer")
        return _number(parameter, given)
    if parameter.kind == "image":
        if not (is_tensor and isinstance(given, str)):
            raise ValueError("it is an image, so it takes a tensor and nothing in `args`")
        tensor = variant.tensors[given]
        is_view = parameter.name.endswith(IMAGE_SUFFIX) and parameter.name != given
        image = image_of(tensor, parameter.opaque, is_view)
        return replace(_tensor(parameter, given, tensor), image=image)
    if isinstance(given, Buffer):
        return _buffer(parameter, given)
    if parameter.kind == "local":
        raise ValueError("it is a `local` pointer, so it takes `{ bytes = N }`")
    if not (is_tensor and isinstance(given, str)):
        raise ValueError("it is a pointer, but is given a number")
    return _tensor(parameter, given, variant.tensors[given])


def _unbound(parameter: Parameter, variant: Variant, launch: Launch) -> str:
    stem = _stem(parameter.name)
    advice = {
        "buffer": f"declare a tensor `{stem}`, or give `{{ bytes = N }}` in `args`",
        "image": f"declare a tensor `{stem}`",
    }
    near = nearest(stem, [*(variant.tensors if parameter.kind in advice else ()), *launch.args])
    return f"nothing is bound to it; {advice.get(parameter.kind, 'give it in `args`')}" + (
        f" (the nearest name is `{near}`)" if near else ""
    )


def _number(parameter: Parameter, given: Argument) -> Number:
    assert parameter.scalar is not None
    scalar = parameter.scalar
    lanes = _lanes(given, parameter.lanes)
    if parameter.name.endswith(OFFSET_SUFFIX) and scalar.startswith("u"):
        # Hosts pass a window that starts before the buffer as a wrapped unsigned offset.
        span = 256 ** scalar_size(scalar)
        lanes = tuple(lane + span if -span // 2 <= lane < 0 else lane for lane in lanes)
    return Number(tuple(as_scalar(lane, scalar) for lane in lanes))


def _lanes(given: Argument, count: int) -> Values:
    if isinstance(given, str | Buffer):
        raise ValueError("it takes a number")
    lanes = given if isinstance(given, tuple) else (given,) * count
    if len(lanes) != count:
        raise ValueError(f"it takes {count} numbers, but is given {len(lanes)}")
    return lanes


def _struct(parameter: Parameter, launch: Launch) -> tuple[Values, tuple[Field, ...]]:
    """Its bytes and its fields. Every member needs a value, but in a union only one."""
    if parameter.name in launch.args:
        raise ValueError("it is a struct, so it takes a table with a value for each member")
    data, fields = bytearray(parameter.size), []
    owners: dict[int, str] = {}
    for member in parameter.members:
        if (key := parameter.name + member.path) not in launch.args:
            continue
        try:
            given = _lanes(launch.args[key], member.lanes)
            lanes = tuple(as_scalar(lane, member.scalar) for lane in given)
        except ValueError as error:
            raise ValueError(f"`{key}`: {error}") from None
        span = _span(member)
        if shared := owners.keys() & span:
            raise ValueError(f"`{key}` and `{owners[min(shared)]}` share bytes: give only one")
        owners |= dict.fromkeys(span, key)
        data[span.start : span.stop] = as_bytes(lanes, member.scalar)
        fields.append(Field(member, lanes))
    for member in parameter.members:
        if owners.keys().isdisjoint(_span(member)):
            raise ValueError(f"give `{parameter.name}{member.path}` in `args`")
    return tuple(data), tuple(fields)


def _span(member: Member) -> range:
    return range(member.offset, member.offset + member.lanes * scalar_size(member.scalar))


def _struct_buffer(parameter: Parameter, launch: Launch) -> Memory:
    if not parameter.members:
        raise ValueError("it does not point to a struct, so it takes `{ bytes = N }`")
    data, fields = _struct(parameter, launch)
    return Memory(parameter.size, scalar="uchar", values=data, fields=fields)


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
        _stem(parameter.name)
        for call in calls
        for parameter in call.parameters
        if parameter.kind in ("buffer", "image")
    ]
    for name, tensor in variant.tensors.items():
        # With nothing to launch, a tensor can still be there for the macros that it defines.
        is_used = name in tensors or (tensor.macros is not None and not calls)
        yield f"tensors.{name}", name, is_used, pointers
    for call in calls:
        names = _keys(call.parameters)
        prefix = f"kernels.{call.launch.name}"
        for name in call.launch.args:
            yield f"{prefix}.args.{name}", name, name in names, names
        for name in call.launch.bind:
            yield f"{prefix}.bind.{name}", name, name in names or name in pointers, pointers
