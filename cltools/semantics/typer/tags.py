"""Structs, unions and enumerations."""

from abc import ABC

from msgspec.structs import replace

from cltools.grammar import tree
from cltools.language.integers import wrap
from cltools.semantics import typed, types
from cltools.semantics.environment.scopes import is_excused
from cltools.semantics.typer import placement
from cltools.semantics.typer.attributes import Attributes, requested_alignment
from cltools.semantics.typer.declarators import Declarators
from cltools.semantics.types import ERROR, INT, LONG, Array, Qualified, Record, Scalar

Members = list[tuple[tree.Declarator, Qualified]]


class Tags(Declarators, ABC):
    def tagged(
        self, node: tree.Record | tree.Enumeration, trailing: tuple[tree.Attribute, ...]
    ) -> Qualified:
        attributes = self.attributes(node.attributes + trailing)
        defines = node.fields is not None if isinstance(node, tree.Record) else node.members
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
        """The least of clang's choices that holds every member: unsigned if none is negative."""
        known = self._earlier(node.tag, "enum", bool(node.members))
        if not node.members:
            return known if isinstance(known, Qualified) else Qualified(INT)
        values = [-1]
        for member in node.members:
            given = self.constant(member.value, "an enumerator") if member.value else values[-1] + 1
            values.append(value := given or 0)
            holder = INT if _holds(INT, [value]) else _least_type([value], INT.size)
            constant = typed.Constant(0, ERROR if given is None else holder, value)
            self.scopes.declare(member.at, member.name, constant)
            self.scopes.anchor(member.at, constant, "enumerator", holder)
        declared = Qualified(_least_type(values[1:], 1 if "packed" in attributes else INT.size))
        self._declare_tag(node.tag, declared)
        return declared

    def _record(self, node: tree.Record, attributes: Attributes) -> Record:
        record = self._earlier(
            node.tag, "union" if node.union else "struct", node.fields is not None
        )
        if not isinstance(record, Record):
            record = Record(node.tag.text if node.tag else None, node.union)
        elif node.fields is None:
            return record
        else:
            self.scopes.never_reuse()  # the memo's key cannot tell that it has been completed
        self._declare_tag(node.tag, record)
        if node.fields is None:
            self.scopes.never_reuse()  # each variant completes it in its own way
            return record
        packed = "packed" in attributes
        members = [member for field in node.fields for member in self._members(field, packed)]
        if record.fields is not None:
            # Completing it again would make it a member of itself.
            self.scopes.fault(node.at, f"`{record}` is defined inside itself")
            return record
        self._check_members(record, members)
        named = [(declarator.name, declared) for declarator, declared in members]
        record.complete(named, requested_alignment(attributes))
        return record

    def _members(self, node: tree.Declaration, packed: bool) -> Members:
        base = self.type_name(tree.TypeName(node.at, node.specifiers, tree.Declarator(node.at)))
        anonymous = any(
            isinstance(each, tree.Record) and not each.tag for each in node.specifiers.named
        )
        members = []
        for declarator in node.declarators or [tree.Declarator(node.at)] * anonymous:
            attributes = self.attributes(node.specifiers.attributes + declarator.attributes)
            declared = self.derived(base, declarator)
            by_typedef = declared.aligned
            declared = self.attributed(declarator.at, declared, attributes)
            natural = by_typedef or types.alignment(declared.type)
            least = 1 if packed or "packed" in attributes else natural
            aligned = max(least, requested_alignment(attributes))
            members.append((declarator, replace(declared, aligned=aligned)))
        return members

    def _check_members(self, record: Record, members: Members) -> None:
        scopes = self.scopes
        seen: set[str] = set()
        for position, (node, declared) in enumerate(members, 1):
            type = declared.type
            inner = type.field_names() if isinstance(type, Record) else ()
            names = {node.name} if node.name else set(inner)
            is_open = isinstance(type, Array) and type.length is None
            if node.bits:
                problem = "OpenCL C has no bit-fields"
            elif repeated := seen & names:
                problem = f"`{record}` has two members named {min(repeated)}"
            elif is_open and (record.union or position in range(1, max(len(members), 2))):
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
