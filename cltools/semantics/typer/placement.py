"""Where each type and address space may stand. Each function returns what is wrong, or ""."""

from typing import NamedTuple

from cltools.language.keywords import IMAGE_TYPES, PIPE
from cltools.semantics.environment.predeclared import Predeclared
from cltools.semantics.types import (
    BLOCK,
    BOOL,
    ERROR,
    EVENT,
    SAMPLER,
    VOID,
    Array,
    Field,
    Opaque,
    Pointer,
    Qualified,
    Record,
    Signature,
    Type,
    innermost,
    is_atomic,
    is_complete,
)

_ONLY_PARAMETERS = frozenset({*IMAGE_TYPES, PIPE})
# These cannot be pointed to, returned, or held in an array or a struct.
_UNSTORABLE = frozenset({*_ONLY_PARAMETERS, "sampler_t", BLOCK})
_ONLY_IN_FUNCTIONS = frozenset({"event_t", "clk_event_t", "reserve_id_t"})
_KERNEL_SPACES = ("global", "local", "constant")


class Site(NamedTuple):
    """Where, and how, a variable is declared."""

    # 0 at program scope, and 1 directly inside a function.
    depth: int
    in_kernel: bool
    storage: str
    is_initialized: bool

    @property
    def is_static(self) -> bool:
        return self.depth == 0 or self.storage in ("static", "extern")


def _opaque_name(type: Type) -> str:
    return type.name if isinstance(type, Opaque) else ""


def of_target(type: Type) -> str:
    if isinstance(type, Signature):
        return "OpenCL C has no pointers to functions"
    return f"nothing can point to a `{type}`" if _opaque_name(type) in _UNSTORABLE else ""


def of_element(type: Type) -> str:
    if isinstance(type, Signature) or _opaque_name(type) in _UNSTORABLE:
        return f"an array cannot hold a `{type}`"
    return "" if is_complete(type) else f"an array cannot hold `{type}`, which has no known size"


def of_field(declared: Qualified) -> str:
    type = innermost(declared.type)
    if declared.space:
        return f"a member cannot be `{declared.space}`: it lies wherever its struct does"
    if isinstance(type, Signature) or type is EVENT or _opaque_name(type) in _UNSTORABLE:
        return f"a member cannot be a `{type}`"
    return "" if is_complete(type) else f"a member cannot be `{type}`, which has no known size"


def of_result(declared: Qualified) -> str:
    type = declared.type
    if declared.space:
        return f"a function's result cannot be `{declared.space}`: only what it points to can"
    is_refused = isinstance(type, Array | Signature) or _opaque_name(type) in _UNSTORABLE
    return f"a function cannot return a `{type}`" if is_refused else ""


def of_parameter(declared: Qualified) -> str:
    type = declared.type
    if type is not ERROR and declared.space not in (None, "private"):
        return f"a parameter cannot be `{declared.space}`: only what it points to can"
    is_refused = type is VOID or isinstance(type, Signature) or _opaque_name(type) == BLOCK
    return f"a parameter cannot be a `{type}`" if is_refused else ""


def of_kernel_parameter(declared: Qualified, standard: int) -> str:
    type = declared.type
    while isinstance(type, Pointer):
        if type.space not in _KERNEL_SPACES:
            return "a kernel's pointer must point to `global`, `local` or `constant` memory"
        if not isinstance(type := type.target, Pointer):
            return ""
        if standard < 200:
            return "a kernel's parameter cannot point to a pointer before OpenCL C 2.0"
    parts = [Field(None, type, 0, device_sized=declared.device_sized)]
    for part in parts + (list(type.nested_fields()) if isinstance(type, Record) else []):
        held = innermost(part.type)
        holder = f"hold {part.name}, which is" if part.name else "be"
        if part.device_sized:
            return f"a kernel's parameter cannot {holder} a `size_t` or its like: use uint or ulong"
        is_pointer = isinstance(held, Pointer) and standard < 200
        if is_pointer or held is BOOL or _opaque_name(held) in ("event_t", "reserve_id_t"):
            return f"a kernel's parameter cannot {holder} a `{held}`"
    return ""


def space_of(declared: Qualified, site: Site, built_in: Predeclared) -> str:
    if declared.space or not site.is_static:
        return declared.space or "private"
    if declared.type is SAMPLER:
        return "constant"
    return "global" if built_in.has_global_variables else "private"


def of_variable(declared: Qualified, space: str, site: Site, built_in: Predeclared) -> str:
    if declared.type is ERROR:
        return ""
    if problem := _of_variable_type(declared, space, site):
        return problem
    if site.is_static:
        return _of_static(declared, space, site, built_in)
    if space in ("global", "generic"):
        return f"a variable in a function cannot be `{space}`: only what it points to can"
    if space != "private" and not (site.in_kernel and site.depth == 1):
        return f"a `{space}` variable can only be declared in a kernel's outermost scope"
    if space == "local" and site.is_initialized:
        return "a `local` variable cannot have an initializer"
    return _of_constant(space, site)


def _of_variable_type(declared: Qualified, space: str, site: Site) -> str:
    type = declared.type
    if isinstance(type, Opaque):
        if type.name in _ONLY_PARAMETERS:
            return f"a `{type}` can only be a parameter"
        if type.name in _ONLY_IN_FUNCTIONS and site.is_static:
            return f"a `{type}` cannot be at program scope, or static"
        if type is EVENT and space != "private":
            return "an `event_t` must be private"
        if type is SAMPLER and space in ("global", "local"):
            return f"a sampler cannot be `{space}`"
        if type.name == BLOCK and not site.is_initialized:
            return "a block variable must be initialized"
        if is_atomic(type) and site.is_initialized and space != "global":
            return "only a `global` atomic can have an initializer: use atomic_init()"
    may_be_open = site.is_initialized or site.depth == 0
    if is_complete(type) or site.storage == "extern" or (isinstance(type, Array) and may_be_open):
        return ""
    return f"a variable cannot be `{type}`, which has no known size"


def _of_static(declared: Qualified, space: str, site: Site, built_in: Predeclared) -> str:
    if site.depth and site.storage == "static" and built_in.dialect.standard < 200:
        return "a variable in a function cannot be `static` before OpenCL C 2.0"
    if site.depth and site.storage == "extern" and site.is_initialized:
        return "an `extern` variable in a function cannot have an initializer"
    if declared.type is SAMPLER:
        is_fixed = declared.const or declared.space == "constant" or site.depth
        return "" if is_fixed else "a sampler at program scope must be `const` or `constant`"
    if space == "constant" or (space == "global" and built_in.has_global_variables):
        return _of_constant(space, site)
    kind = f"a `{site.storage}` variable" if site.depth else "a variable at program scope"
    allowed = "`global` or `constant`" if built_in.has_global_variables else "`constant`"
    pointer = ", as in `T *constant name`" * isinstance(innermost(declared.type), Pointer)
    return f"{kind} must be {allowed}{pointer}"


def _of_constant(space: str, site: Site) -> str:
    is_bare = space == "constant" and not site.is_initialized and site.storage != "extern"
    return "a `constant` variable must be initialized" if is_bare else ""
