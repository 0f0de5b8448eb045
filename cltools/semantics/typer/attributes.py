"""Integer constant expressions, and the attributes that hold them."""

from abc import ABC, abstractmethod

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.keywords import VECTOR_WIDTHS
from cltools.semantics import typed
from cltools.semantics.environment.scopes import Scopes
from cltools.semantics.operations.constness import computes_with_floats, varying_part
from cltools.semantics.operations.conversions import integer_value
from cltools.semantics.program import Role
from cltools.semantics.types import BOOL, ERROR, Qualified, Scalar, Type, Vector, is_integer

ARRAY_SIZE = "an array's size"
UNROLL_HINT = "opencl_unroll_hint"
_VECTOR = ("ext_vector_type", "vector_size")
# The attributes whose arguments are positive integers, with how many each may have.
_NUMERIC = {
    **dict.fromkeys(("aligned", UNROLL_HINT), (0, 1)),
    **dict.fromkeys((*_VECTOR, "intel_reqd_sub_group_size"), (1,)),
    **dict.fromkeys(("reqd_work_group_size", "work_group_size_hint"), (3,)),
}
# These change what the code means, in ways that the typed tree does not hold.
_UNFOLLOWED = ("address_space", "cleanup", "enable_if", "matrix_type", "mode", "transparent_union")
# What `aligned` asks for if it has no argument.
_LARGEST_ALIGNMENT = 16

# The arguments of each. Those of `aligned` are every alignment that was asked for.
Attributes = dict[str, tuple[int, ...]]


class Constants(ABC):
    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes
        # What an undeclared name would have had to be.
        self.role: Role = "value"

    @abstractmethod
    def value(self, node: tree.Node) -> typed.Expression: ...

    @abstractmethod
    def type_of(self, node: tree.Node) -> Qualified: ...

    def constant(self, node: tree.Node, what: str) -> int | None:
        """None if a fault or a doubt has been noted."""
        return self.typed_constant(node, what)[0]

    def typed_constant(self, node: tree.Node, what: str) -> tuple[int | None, Type]:
        role, self.role = self.role, "constant"
        value = self.value(node)
        self.role = role
        number = integer_value(value)
        if value.type is ERROR or (number is not None and is_integer(value.type)):
            return number, value.type
        if not is_integer(value.type):
            self.scopes.fault(node.at, f"{what} must be an integer, not a `{value.type}`", node)
        elif varying := varying_part(value):
            self.scopes.fault(varying.at, f"{what} must be known when compiling", node)
        elif isinstance(value, typed.Binary) and integer_value(value.right) == 0:
            self.scopes.fault(value.at, f"{what} divides by zero", node)
        elif what == ARRAY_SIZE and computes_with_floats(value):
            self.scopes.fault(node.at, f"{what} cannot be computed with floats", node)
        else:
            self.scopes.doubt(node.at, "this constant is not computed")
        return None, ERROR

    def positive(self, node: tree.Node, what: str) -> int | None:
        number = self.constant(node, what)
        if number is not None and number < 1:
            self.scopes.fault(node.at, f"{what} must be positive, but is {number}", node)
            return None
        return number

    def attributes(self, nodes: tuple[tree.Attribute, ...]) -> Attributes:
        """Those that `vectorised` does not read. A number that is wrong or unknown reads as 1."""
        found: Attributes = {}
        for node in nodes:
            name = node.name
            if name == "aligned":
                found[name] = *found.get(name, ()), self._alignment(node)
            elif name == "vec_type_hint":
                found[name] = ()
                self._check_hint(node)
            elif name not in _VECTOR:
                found[name] = self._numbers(node) if name in _NUMERIC else ()
        return found

    def vectorised(self, declared: Qualified, nodes: tuple[tree.Attribute, ...]) -> Qualified:
        """Apply the attributes that make another type of the one that they are written on."""
        for node in nodes:
            if node.name in _VECTOR and declared.type is not ERROR:
                declared = replace(declared, type=self._vector(node, declared.type))
            elif node.name in _UNFOLLOWED:
                self.scopes.doubt(node.at, f"the attribute `{node.name}` is not followed")
        return declared

    def _vector(self, node: tree.Attribute, element: Type) -> Type:
        count = max(self._numbers(node), default=1)
        if not isinstance(element, Scalar) or element is BOOL:
            return self.scopes.fault(node.at, f"a vector cannot hold a `{element}`", node).type
        lanes = count / element.size if node.name == "vector_size" else count
        if lanes in VECTOR_WIDTHS:
            return Vector(element, int(lanes))
        self.scopes.doubt(node.at, f"a vector of {lanes:g} lanes is not followed")
        return ERROR

    def _alignment(self, node: tree.Attribute) -> int:
        alignment = max(self._numbers(node), default=_LARGEST_ALIGNMENT)
        if alignment.bit_count() != 1:
            self.scopes.fault(node.at, f"the alignment {alignment} is no power of 2", node)
        return alignment

    def _numbers(self, node: tree.Attribute) -> tuple[int, ...]:
        counts = _NUMERIC[node.name]
        if len(node.arguments) not in counts:
            takes = f"{counts[-1]} argument{'s' * (counts[-1] != 1)}"
            self.scopes.fault(node.at, f"the attribute {node.name} takes {takes}", node)
        what = f"the argument of {node.name}"
        return tuple(self.positive(argument, what) or 1 for argument in node.arguments)

    def _check_hint(self, node: tree.Attribute) -> None:
        role, self.role = self.role, "type"
        hinted = [self.type_of(argument).type for argument in node.arguments]
        self.role = role
        is_number = len(hinted) == 1 and isinstance(hinted[0], Scalar | Vector)
        if ERROR not in hinted and (BOOL in hinted or not is_number):
            self.scopes.fault(node.at, "vec_type_hint takes one scalar or vector type", node)


def requested_alignment(attributes: Attributes) -> int:
    """0 if none is asked for."""
    return max(attributes.get("aligned", (0,)))
