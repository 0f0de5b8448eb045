"""From specifiers and declarators to types."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.keywords import (
    ACCESS_QUALIFIERS,
    ADDRESS_SPACES,
    AUTO_TYPE,
    PIPE,
    STORAGE_CLASSES,
)
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import Scopes, is_excused
from cltools.semantics.operations.conversions import is_const
from cltools.semantics.operations.places import is_lvalue
from cltools.semantics.program import HALF_PRAGMA, Inference, Widening
from cltools.semantics.typer import placement
from cltools.semantics.typer.attributes import ARRAY_SIZE, Constants
from cltools.semantics.types import (
    BLOCK,
    DOUBLE,
    ERROR,
    HALF,
    INT,
    LONG_LONG,
    NAMED_TYPES,
    ULONG_LONG,
    VOID,
    Array,
    Opaque,
    Pointer,
    Qualified,
    Signature,
    Type,
)

_SPACES = frozenset(ADDRESS_SPACES.values())
_ACCESS = frozenset({*ACCESS_QUALIFIERS.values(), PIPE})
_DECLARING = frozenset({*STORAGE_CLASSES, "kernel", "inline"})
_SIGNS = {"signed": "", "__signed": "", "__signed__": "", "unsigned": "u"}
_LARGEST_ARRAY = 1 << 61
_UNKNOWN = Qualified(ERROR)


class Parameter(NamedTuple):
    at: int
    name: str | None
    declared: Qualified
    node: tree.TypeName


class Declarators(Constants, ABC):
    def __init__(self, scopes: Scopes) -> None:
        super().__init__(scopes)
        self.is_half_enabled = True

    @abstractmethod
    def expression(self, node: tree.Node) -> typed.Expression: ...

    @abstractmethod
    def tagged(self, node: tree.Record | tree.Enumeration) -> Qualified: ...

    def type_name(self, node: tree.TypeName) -> Qualified:
        """The type of a cast or a parameter, which can have no storage class."""
        if misplaced := node.specifiers.qualifiers & _DECLARING:
            self.scopes.fault(node.at, f"`{min(misplaced)}` has no place here", rule="syntax-error")
        return self.derived(self.specified(node.specifiers), node.declarator)

    def type_of(self, node: tree.Node) -> Qualified:
        """Of a type's name, or of an expression that is never evaluated."""
        if isinstance(node, tree.TypeName):
            return self.type_name(node)
        start = len(self.scopes.notes)
        expression = self.expression(node)
        self.scopes.take(Widening, start)
        if expression.type in (LONG_LONG, ULONG_LONG):
            self.doubt_size(node.at, str(expression.type))
        if not (isinstance(expression, typed.Place) and is_lvalue(node)):
            return Qualified(expression.type)
        # Compilers differ on whether `private` is kept, so nothing is refused for it.
        space = None if expression.space == "private" else expression.space
        aligned = expression.alignment if isinstance(expression, typed.Dereference) else 0
        return Qualified(expression.type, space, is_const(expression), aligned=aligned)

    def doubt_size(self, at: int, type_name: str) -> None:
        self.scopes.doubt(at, f"the size of `{type_name}` depends on the device")

    def check_half(self, at: int, type: Type, what: str, *code: tree.Node) -> None:
        if self.is_half_enabled or types.innermost(type) is not HALF:
            return
        lacking = self.scopes.predeclared.dialect.lacks("cl_khr_fp16") or f"`{HALF_PRAGMA}`"
        advice = "without it, use vload_half and vstore_half through a pointer"
        message = f"{what} `half` needs {lacking}"
        self.scopes.fault(at, message, *code, help=advice, lacking=lacking)

    def specified(self, node: tree.Specifiers) -> Qualified:
        if not node.named:
            base = self._from_words(node)
        elif len(node.named) > 1 or node.words:
            base = self._conflicting(node)
        else:
            base = self._named(node.named[0])
        if node.attributes:
            base = self.vectorised(base, node.attributes)
        if not node.qualifiers:
            return base
        if not _ACCESS.isdisjoint(node.qualifiers) and base.type is not ERROR:
            base = replace(base, type=self._accessed(node, base.type))
        return self.qualified(node.at, base, node.qualifiers)

    def derived(self, base: Qualified, node: tree.Declarator) -> Qualified:
        declared = base
        for step in node.derivations:
            if isinstance(step, tree.PointerTo):
                pointer = (
                    self._block(step, declared) if step.is_block else self._pointer(step, declared)
                )
                declared = self.qualified(step.at, Qualified(pointer), step.qualifiers)
            elif isinstance(step, tree.ArrayOf):
                declared = replace(declared, type=self._array(step, declared))
            else:
                assert isinstance(step, tree.Returning)
                declared = Qualified(self.signature(node.at, declared, step, self.parameters(step)))
        return self.vectorised(declared, node.attributes) if node.attributes else declared

    def signature(
        self, at: int, result: Qualified, header: tree.Returning, parameters: list[Parameter]
    ) -> Signature:
        if problem := placement.of_result(result):
            self.scopes.fault(at, problem)
        self.check_half(at, result.type, "returning a")
        taken = tuple([types.plain(each.declared.type) for each in parameters])
        return Signature(types.plain(result.type), taken, header.variadic)

    def parameters(self, header: tree.Returning, is_definition: bool = False) -> list[Parameter]:
        # C lets a parameter go without a type. If the first does, all must, in a definition.
        untyped = [self._lone_name(node) for node in header.parameters]
        if any(untyped[:1]) and not (all(untyped) and is_definition):
            untyped = [None] * len(untyped)
        parameters: list[Parameter] = []
        for node, lone in zip(header.parameters, untyped, strict=True):
            if lone:
                parameters.append(Parameter(lone.at, lone.text, Qualified(INT), node))
            elif tree.ArrayOf in map(type, node.declarator.derivations):
                parameters.append(self._array_parameter(node, parameters))
            else:
                parameters.append(self._parameter(node))
        match parameters:
            case [Parameter(name=None) as only] if only.declared == Qualified(VOID):
                return []
        seen = set()
        for at, name, declared, node in parameters:
            if problem := placement.of_parameter(declared):
                self.scopes.fault(at, problem, node)
            elif name and name in seen and not is_definition:
                self.scopes.fault(
                    at, f"{name} is already declared in this scope", kind="redeclared"
                )
            self.check_half(at, declared.type, "a parameter of type", node)
            seen.add(name)
        return parameters

    def _lone_name(self, node: tree.TypeName) -> tree.Name | None:
        if node.declarator.name or node.declarator.derivations or node.specifiers.qualifiers:
            return None
        match node.specifiers:
            case tree.Specifiers(words=(), named=(tree.Name() as name,)):
                return None if self._typedef(name.text) else name
        return None

    def _array_parameter(self, node: tree.TypeName, earlier: list[Parameter]) -> Parameter:
        """Its size may name the parameters before it."""
        outer = self.scopes.enter()
        for _, name, declared, _ in earlier:
            if name:
                self.scopes.bind(name, typed.Variable(name, declared.type, "private"))
        parameter = self._parameter(node)
        self.scopes.leave(outer)
        return parameter

    def _parameter(self, node: tree.TypeName) -> Parameter:
        declared, declarator = self.type_name(node), node.declarator
        if node.specifiers.attributes or declarator.attributes:
            self.attributes(node.specifiers.attributes + declarator.attributes)
        if isinstance(declared.type, Array):
            element = replace(
                declared, type=declared.type.element, space=declared.space or "private"
            )
            declared = Qualified(self._pointer(node, element))
        return Parameter(
            declarator.at if declarator.name else node.at, declarator.name, declared, node
        )

    def _pointer(self, node: tree.Node, target: Qualified) -> Type:
        if target.type is ERROR:
            return ERROR
        if problem := placement.of_target(target.type):
            return self.scopes.fault(node.at, problem).type
        space = target.space or self.scopes.predeclared.default_space
        return Pointer(target.type, space, target.const, target.volatile, target.aligned)

    def _block(self, node: tree.PointerTo, target: Qualified) -> Type:
        self.scopes.require(node.at, "a block", "__opencl_c_device_enqueue")
        if isinstance(target.type, Signature):
            return Opaque(BLOCK, inner=target.type)
        return self.scopes.fault(node.at, "`^` declares a block, which needs parameters").type

    def _array(self, node: tree.ArrayOf, declared: Qualified) -> Type:
        element = declared.type
        length = self.constant(node.length, ARRAY_SIZE) if node.length else None
        if element is ERROR or (node.length and length is None):
            return ERROR
        if problem := placement.of_element(element):
            return self.scopes.fault(node.at, problem).type
        if node.length and length and not 0 < length * max(element.size, 1) < _LARGEST_ARRAY:
            message = f"{ARRAY_SIZE} cannot be {length}"
            return self.scopes.fault(node.length.at, message, node.length).type
        if declared.aligned and element.size % declared.aligned:
            self.scopes.doubt(node.at, f"an array of `{element}` cannot keep each one aligned")
        return Array(element, length)

    def qualified(self, at: int, base: Qualified, qualifiers: frozenset[str]) -> Qualified:
        if not qualifiers:
            return base
        spaces = qualifiers & _SPACES
        space = min(spaces, default=base.space)
        if len(spaces) > 1 or base.space not in (None, space):
            both = " and ".join(
                f"`{each}`" for each in sorted({*spaces, base.space or space or ""})
            )
            self.scopes.fault(at, f"this type is in two address spaces: {both}")
        elif "generic" in spaces:
            self.scopes.require(at, "the keyword `generic`", "__opencl_c_generic_address_space")
        is_pointer = base.type is ERROR or isinstance(types.innermost(base.type), Pointer)
        if "restrict" in qualifiers and not is_pointer:
            self.scopes.fault(at, f"`restrict` is for pointers, not for `{base.type}`")
        const, volatile = "const" in qualifiers, "volatile" in qualifiers
        return replace(
            base, space=space, const=base.const or const, volatile=base.volatile or volatile
        )

    def _accessed(self, node: tree.Specifiers, type: Type) -> Type:
        """Apply `read_only` and its like, and `pipe`."""
        access, *others = sorted(node.qualifiers & _ACCESS - {PIPE}) or ["read_only"]
        names = (each.text for each in node.named if isinstance(each, tree.Name))
        is_typedef = any(map(self.scopes.names.get, names))
        if PIPE in node.qualifiers:
            self.scopes.require(node.at, "a pipe", "__opencl_c_pipes")
            type, is_typedef = Opaque(PIPE, access=access, inner=type), False
        if not (isinstance(type, Opaque) and type.access):
            problem = f"`{access}` is for images and pipes, not for `{type}`"
        elif others or (is_typedef and type.access != access):
            problem = "this type has two access qualifiers"
        elif access == "read_write" and type.name == PIPE:
            problem = "a pipe is either `read_only` or `write_only`"
        else:
            if access == "read_write":
                self.scopes.require(node.at, "`read_write`", "__opencl_c_read_write_images")
            if access != "read_only" and type.name == "image3d_t":
                self.scopes.require(node.at, "writing to an `image3d_t`", self._writes_in_3d())
            return replace(type, access=access)
        return self.scopes.fault(node.at, problem, node).type

    def _writes_in_3d(self) -> str:
        is_core = self.scopes.predeclared.dialect.standard == 200
        return "" if is_core else "cl_khr_3d_image_writes|__opencl_c_3d_image_writes"

    def _from_words(self, node: tree.Specifiers) -> Qualified:
        declared = _spelt(node.words)
        if declared is None:
            message = f"`{' '.join(node.words)}` is not a type"
            self.scopes.fault(node.at + len(node.words) - 1, message, node, rule="syntax-error")
            return _UNKNOWN
        if declared.type is DOUBLE:
            self.scopes.require(node.at, "`double`", types.needs_of(DOUBLE))
        if node.words.count("long") > 1 or (declared.type is DOUBLE and "long" in node.words):
            self.doubt_size(node.at, " ".join(node.words))
        return declared

    def _conflicting(self, node: tree.Specifiers) -> Qualified:
        if all(self._named(named).type is not ERROR for named in node.named):
            at = node.named[-1].at
            self.scopes.fault(at, "this declaration has two types", node, rule="syntax-error")
        return _UNKNOWN

    def _typedef(self, name: str) -> Qualified | None:
        symbol = self.scopes.names.get(name) or self.scopes.predeclared.types.get(name)
        return symbol if isinstance(symbol, Qualified) else None

    def _named(self, node: tree.Node) -> Qualified:
        if isinstance(node, tree.Name):
            if declared := self._typedef(node.text):
                self.scopes.link(node.at, declared)
                return declared
            symbol = self.scopes.names.get(node.text)
            if node.text == AUTO_TYPE:
                self.scopes.fault(node.at, f"only a variable can be declared with {AUTO_TYPE}")
            elif symbol is None:
                self.scopes.missing(node.at, node.text, "type")
            elif not is_excused(symbol):
                message = f"{node.text} is not a type: is an operator or a `;` missing after it?"
                self.scopes.fault(node.at, message, rule="syntax-error")
            return _UNKNOWN
        if isinstance(node, tree.TypeOf):
            if not isinstance(node.operand, tree.TypeName):
                self.scopes.notes.append(Inference(self.scopes.base + node.at))
            return self.type_of(node.operand)
        assert isinstance(node, tree.Record | tree.Enumeration)
        return self.tagged(node)


@lru_cache(1000)
def _spelt(words: tuple[str, ...]) -> Qualified | None:
    """The type that words such as `unsigned long int` make. With none, it is `int`."""
    signs = {_SIGNS[word] for word in words if word in _SIGNS}
    sizes = {"short", "long"}.intersection(words)
    name, *others = [word for word in words if word not in _SIGNS and word not in sizes] or ["int"]
    if others or len(signs) > 1 or len(sizes) > 1 or words.count("long") > 2:
        return None
    if name == "int" or (name == "char" and not sizes):
        return Qualified(NAMED_TYPES["".join(signs) + ("".join(sizes) or name)])
    is_plain = len(words) == 1 or sorted(words) == ["double", "long"]
    return Qualified(NAMED_TYPES[name.replace("_Bool", "bool")]) if is_plain else None
