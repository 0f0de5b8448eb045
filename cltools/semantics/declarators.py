"""From specifiers and declarators to types."""

from abc import ABC, abstractmethod

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.integers import wrap
from cltools.language.keywords import ADDRESS_SPACES, VECTOR_WIDTHS
from cltools.semantics import typed, types
from cltools.semantics.conversions import as_value, integer_value
from cltools.semantics.scopes import Scopes
from cltools.semantics.types import (
    ERROR,
    INT,
    LONG,
    NAMED_TYPES,
    VOID,
    Array,
    Pointer,
    Qualified,
    Record,
    Scalar,
    Signature,
    Type,
    Vector,
)

_SPACES = frozenset(ADDRESS_SPACES.values())
# The attributes whose arguments are integer constants. Others take bare words or types.
_NUMERIC_ATTRIBUTES = (
    *("aligned", "ext_vector_type", "vector_size", "opencl_unroll_hint"),
    *("reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"),
)
_LARGEST_ALIGNMENT = 16

Attributes = dict[str, tuple[int, ...]]


class Declarators(ABC):
    """The first layer of the typing pass. Types hold expressions, so it calls on the next."""

    def __init__(self, scopes: Scopes) -> None:
        self.scopes = scopes

    @abstractmethod
    def expression(self, node: tree.Node) -> typed.Expression: ...

    def constant(self, node: tree.Node) -> int | None:
        value = integer_value(as_value(self.expression(node)))
        if value is None:
            self.scopes.doubt(node.at, "this constant is not computed")
        return value

    def type_name(self, node: tree.TypeName) -> Qualified:
        return self.derived(self.specified(node.specifiers), node.declarator)

    def type_of(self, node: tree.Node) -> Type:
        if isinstance(node, tree.TypeName):
            return self.type_name(node).type
        return self.expression(node).type

    def attributes(self, nodes: tuple[tree.Attribute, ...]) -> Attributes:
        found: Attributes = {}
        for node in nodes:
            numeric = node.arguments if node.name in _NUMERIC_ATTRIBUTES else ()
            if node.name in ("mode", "cleanup"):
                self.scopes.doubt(node.at, f"the attribute `{node.name}` is not followed")
            found[node.name] = tuple(self.constant(argument) or 0 for argument in numeric)
        return found

    def specified(self, node: tree.Specifiers) -> Qualified:
        if len(node.named) + bool(node.words) > 1:
            base = self._conflicting(node)
        elif node.named:
            base = self._named(node.named[0], node.attributes)
        else:
            base = Qualified(_from_words(node.words))
        return _qualify(base, node.qualifiers)

    def derived(self, base: Qualified, node: tree.Declarator) -> Qualified:
        declared = base
        for step in node.derivations:
            match step:
                case tree.PointerTo():
                    declared = _qualify(Qualified(self._pointer_to(declared)), step.qualifiers)
                case tree.ArrayOf():
                    length = self.constant(step.length) if step.length else None
                    declared = replace(declared, type=Array(declared.type, length))
                case tree.Returning():
                    parameters = tuple(each.type for each in self.parameters(step))
                    declared = Qualified(Signature(declared.type, parameters, step.variadic))
        return declared

    def attributed(self, declared: Qualified, attributes: Attributes) -> Qualified:
        if "aligned" in attributes:
            declared = replace(declared, aligned=_requested_alignment(attributes))
        if isinstance(element := declared.type, Scalar):
            sizes = (size // element.size for size in attributes.get("vector_size", ()))
            for lanes in (*attributes.get("ext_vector_type", ()), *sizes):
                if lanes in VECTOR_WIDTHS:
                    declared = replace(declared, type=Vector(element, lanes))
        return declared

    def parameters(self, node: tree.Returning) -> list[Qualified]:
        declared = [self.type_name(parameter) for parameter in node.parameters]
        if [each.type for each in declared] == [VOID]:
            return []
        return [
            Qualified(self._pointer_to(replace(each, type=each.type.element)))
            if isinstance(each.type, Array)
            else each
            for each in declared
        ]

    def _pointer_to(self, target: Qualified) -> Pointer:
        default = "generic" if self.scopes.standard >= 200 else "private"
        return Pointer(target.type, target.space or default)

    def _conflicting(self, node: tree.Specifiers) -> Qualified:
        if all(self._named(named, ()).type is not ERROR for named in node.named):
            self.scopes.fault(node.named[-1].at, "this declaration has two types", "syntax-error")
        return Qualified(ERROR)

    def _named(self, node: tree.Node, attributes: tuple[tree.Attribute, ...]) -> Qualified:
        # An attribute after the closing brace belongs to the type.
        trailing = tuple(each for each in attributes if each.at > node.at)
        match node:
            case tree.Record():
                return Qualified(self._record(node, node.attributes + trailing))
            case tree.Enumeration():
                return self._enumeration(node, self.attributes(node.attributes + trailing))
            case tree.TypeOf():
                return Qualified(self.type_of(node.operand))
        assert isinstance(node, tree.Name)
        symbol = self.scopes.lookup(node.text)
        if isinstance(symbol, Qualified):
            return symbol
        if symbol is None:
            self.scopes.missing(node.at, node.text)
        elif not (isinstance(symbol, typed.Variable) and symbol.type is ERROR):
            message = f"{node.text} is not a type: is an operator or a `;` missing after it?"
            self.scopes.fault(node.at, message, "syntax-error")
        return Qualified(ERROR)

    def _enumeration(self, node: tree.Enumeration, attributes: Attributes) -> Qualified:
        """The least of clang's choices that holds every member: unsigned if none is negative."""
        key = f"tag {node.tag}"
        if not node.members:
            known = self.scopes.lookup(key)
            return known if isinstance(known, Qualified) else Qualified(INT)
        values = [-1]
        for member in node.members:
            given = self.constant(member.value) if member.value else values[-1] + 1
            values.append(value := given or 0)
            holder = INT if _holds(INT, [value]) else _least_type([value], INT.size)
            constant = typed.Constant(member.at, holder, None if given is None else value)
            self.scopes.declare(member.at, member.name, constant)
        declared = Qualified(_least_type(values[1:], 1 if "packed" in attributes else INT.size))
        self.scopes.innermost[key] = declared
        return declared

    def _record(self, node: tree.Record, attribute_nodes: tuple[tree.Attribute, ...]) -> Record:
        key = f"tag {node.tag}"
        record = self.scopes.innermost.get(key) if node.fields else self.scopes.lookup(key)
        if not isinstance(record, Record) or (node.fields and record.fields is not None):
            record = Record(node.tag, node.union)
            if node.tag:
                self.scopes.innermost[key] = record
        if node.fields is not None:
            attributes = self.attributes(attribute_nodes)
            packed = "packed" in attributes
            members = [member for field in node.fields for member in self._members(field, packed)]
            record.complete(members, _requested_alignment(attributes))
        return record

    def _members(self, node: tree.Declaration, packed: bool) -> list[tuple[str | None, Type, int]]:
        base = self.specified(node.specifiers)
        anonymous = isinstance(base.type, Record) and base.type.tag is None
        members = []
        for declarator in node.declarators or [tree.Declarator(node.at)] * anonymous:
            attributes = self.attributes(node.specifiers.attributes + declarator.attributes)
            declared = self.attributed(self.derived(base, declarator), attributes)
            natural = max(types.alignment(declared.type), declared.aligned)
            tight = packed or "packed" in attributes
            aligned = _requested_alignment(attributes) if tight else natural
            members.append((declarator.name, declared.type, aligned))
        return members


def _holds(type: Scalar, values: list[int]) -> bool:
    return all(wrap(value, type.bits, type.signed) == value for value in values)


def _least_type(values: list[int], least_size: int) -> Scalar:
    sized = (types.integer_of_size(size, min(values) < 0) for size in (1, 2, 4, 8))
    return next((each for each in sized if each.size >= least_size and _holds(each, values)), LONG)


def _requested_alignment(attributes: Attributes) -> int:
    return max(1, *(attributes.get("aligned", (1,)) or (_LARGEST_ALIGNMENT,)))


def _qualify(base: Qualified, qualifiers: frozenset[str]) -> Qualified:
    if not qualifiers:
        return base
    space = min(qualifiers & _SPACES, default=base.space)
    return replace(base, space=space, const=base.const or "const" in qualifiers)


def _from_words(words: tuple[str, ...]) -> Type:
    sized = (word for word in words if word not in ("signed", "unsigned", "int"))
    name = min(sized, default="int").replace("_Bool", "bool")
    return NAMED_TYPES.get(f"u{name}" if "unsigned" in words else name) or NAMED_TYPES[name]
