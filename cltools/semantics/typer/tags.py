"""Structs, unions and enumerations."""

from abc import ABC

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.integers import wrap
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import is_excused
from cltools.semantics.operations.conversions import integer_value
from cltools.semantics.program import AlignedName
from cltools.semantics.typer import placement
from cltools.semantics.typer.attributes import Attributes, requested_alignment
from cltools.semantics.typer.declarators import Declarators
from cltools.semantics.types import ERROR, INT, LONG, Array, Qualified, Record, Scalar

Members = list[tuple[tree.Declarator, Qualified]]


class Tags(Declarators, ABC):
    def tagged(self, node: tree.Record | tree.Enumeration) -> Qualified:
        defines = node.fields is not None if isinstance(node, tree.Record) else bool(node.members)
        attributes = self.attributes(node.attributes)
        if "mode" in attributes:
            self.scopes.doubt(node.at, "the attribute `mode` is not followed")
        known = self.scopes.names.get(tree.tag_key(node.tag.text)) if node.tag else None
        if is_excused(known) and not defines:
            return Qualified(ERROR)
        if isinstance(node, tree.Record):
            return Qualified(self._record(node, attributes))
        return self._enumeration(node, attributes)

    def _earlier(
        self, tag: tree.Name | None, keyword: str, defines: bool
    ) -> Record | Qualified | None:
        """What the tag already stands for, unless that clashes with this use of it."""
        if tag is None:
            return None
        key = tree.tag_key(tag.text)
        known = self.scopes.declared_here(key) if defines else self.scopes.names.get(key)
        if not isinstance(known, Record | Qualified):
            return None
        was = "enum" if isinstance(known, Qualified) else "union" if known.union else "struct"
        if was != keyword:
            self.scopes.fault(tag.at, f"{tag.text} is the tag of a `{was}`, not of a `{keyword}`")
        elif defines and not (isinstance(known, Record) and known.fields is None):
            self.scopes.fault(tag.at, f"`{keyword} {tag.text}` is defined twice", kind="redeclared")
        else:
            self.scopes.link(tag.at, known)
            return known
        return None

    def _declare_tag(self, tag: tree.Name | None, meaning: Record | Qualified) -> None:
        if tag:
            type = meaning if isinstance(meaning, Record) else meaning.type
            self.scopes.bind(tree.tag_key(tag.text), meaning)
            self.scopes.anchor(tag.at, meaning, "type", type)

    def _enumeration(self, node: tree.Enumeration, attributes: Attributes) -> Qualified:
        """Its type is the least that holds every member, and unsigned if none is negative."""
        scopes, known = self.scopes, self._earlier(node.tag, "enum", bool(node.members))
        if isinstance(known, Qualified):
            return known
        if not node.members:
            scopes.doubt(node.at, "an `enum` that is not yet defined has no known size")
            return Qualified(INT)
        constants = [typed.Constant(0, INT, -1)]
        for member in node.members:
            constants.append(self._enumerator(member, constants[-1]))
        values = [integer_value(each) or 0 for each in constants[1:]]
        type = _least_type(values, 1 if "packed" in attributes else INT.size)
        # Once the list ends, a member that is too large for an `int` has the enumeration's type.
        for member, constant, value in zip(node.members, constants[1:], values, strict=True):
            if constant.type not in (INT, ERROR):
                scopes.names[member.name] = final = typed.Constant(
                    0, type, wrap(value, type.bits, type.signed)
                )
                scopes.anchor(member.at, final, "enumerator", type)
        declared = Qualified(type, aligned=requested_alignment(attributes))
        if declared.aligned:
            scopes.notes.append(AlignedName())
        self._declare_tag(node.tag, declared)
        return declared

    def _enumerator(self, node: tree.Enumerator, previous: typed.Constant) -> typed.Constant:
        if node.value:
            given, type = self.typed_constant(node.value, "an enumerator")
            value = given or 0
        else:
            value = (integer_value(previous) or 0) + 1
            is_held = isinstance(previous.type, Scalar) and _holds(previous.type, [value])
            type = previous.type if is_held else LONG
        constant = typed.Constant(
            0, INT if type is not ERROR and _holds(INT, [value]) else type, value
        )
        self.scopes.declare(node.at, node.name, constant)
        self.scopes.anchor(node.at, constant, "enumerator", constant.type)
        return constant

    def declare_ahead(self, node: tree.Record) -> None:
        """`struct S;` on its own hides an outer `struct S`, where any other use would mean it."""
        if node.tag and not self.scopes.declared_here(tree.tag_key(node.tag.text)):
            self._declare_tag(node.tag, Record(node.tag.text, node.union))
        self.scopes.never_reuse()

    def _record(self, node: tree.Record, attributes: Attributes) -> Record:
        scopes, fields = self.scopes, node.fields
        record = self._earlier(node.tag, "union" if node.union else "struct", fields is not None)
        if not isinstance(record, Record):
            record = Record(node.tag.text if node.tag else None, node.union)
            self._declare_tag(node.tag, record)
            if fields is None:
                scopes.never_reuse()  # each variant completes it in its own way
        elif fields is not None:
            self._declare_tag(node.tag, record)
            scopes.never_reuse()  # the memo's key cannot tell that it has been completed
        if attributes and record.fields is None:
            record.is_packed |= "packed" in attributes
            record.alignment = max(record.alignment, requested_alignment(attributes))
        if fields is None:
            return record
        limit = scopes.settings.at(scopes.base + node.at).packing
        members = [each for field in fields for each in self._members(field, record, limit)]
        for assertion in node.assertions:
            self.expression(assertion)
        if record.fields is not None:
            # Completing it again would make it a member of itself.
            scopes.fault(node.at, f"`{record}` is defined inside itself")
            return record
        self._check_members(record, members)
        record.complete([(declarator.name, declared) for declarator, declared in members])
        return record

    def _members(self, node: tree.Declaration, record: Record, limit: int) -> Members:
        """`packed` lowers an alignment to 1, `aligned` raises it, and `#pragma pack` limits it."""
        base = self.type_name(tree.TypeName(node.at, node.specifiers, tree.Declarator(node.at)))
        anonymous = any(
            isinstance(each, tree.Record) and not each.tag for each in node.specifiers.named
        )
        members = []
        for declarator in node.declarators or [tree.Declarator(node.at)] * anonymous:
            attributes = self.attributes(node.specifiers.attributes + declarator.attributes)
            declared = self.derived(base, declarator)
            least = 1 if record.is_packed or "packed" in attributes else declared.alignment
            aligned = max(least, requested_alignment(attributes))
            members.append((declarator, replace(declared, aligned=min(aligned, limit or aligned))))
        return members

    def _check_members(self, record: Record, members: Members) -> None:
        scopes = self.scopes
        seen: set[str] = set()
        for position, (node, declared) in enumerate(members, 1):
            type = declared.type
            inner = type.field_names() if isinstance(type, Record) else ()
            names = {node.name} if node.name else set(inner)
            is_open = isinstance(type, Array) and type.length is None
            may_be_open = not record.union and 1 < position == len(members)
            if node.bits:
                problem = "OpenCL C has no bit-fields"
            elif repeated := seen & names:
                problem = f"`{record}` has two members named {min(repeated)}"
            elif is_open and not may_be_open:
                problem = "only a struct's last member, after another, may be an array of no size"
            else:
                problem = placement.of_field(declared)
            if problem:
                scopes.fault(node.bits.at if node.bits else node.at, problem)
                members[position - 1] = node, replace(declared, type=ERROR)
            if node.name:
                scopes.anchor(node.at, (record, node.name), "field", type)
            seen |= names


def _holds(type: Scalar, values: list[int]) -> bool:
    return all(wrap(value, type.bits, type.signed) == value for value in values)


def _least_type(values: list[int], least_size: int) -> Scalar:
    sized = (types.integer_of_size(size, min(values) < 0) for size in (1, 2, 4, 8))
    return next((each for each in sized if each.size >= least_size and _holds(each, values)), LONG)
