"""The syntax tree.

A node holds no location, only `at`: the index of one of its tokens, counted from the start of the
item that it is in. Equal statements are therefore equal trees wherever they stand, and variants
share them. `Item.offset` and `Block.at` lead back to an index into a variant's own tokens.
"""

from __future__ import annotations

from msgspec import Struct


class Node(Struct, frozen=True, gc=False):
    at: int


class Name(Node, frozen=True):
    text: str


class Number(Node, frozen=True):
    """A number or a character constant."""

    text: str


class String(Node, frozen=True):
    parts: tuple[str, ...]


class Parenthesised(Node, frozen=True):
    inner: Node


class Comma(Node, frozen=True):
    items: tuple[Node, ...]


class Prefix(Node, frozen=True):
    operator: str
    operand: Node


class PostStep(Node, frozen=True):
    operator: str
    operand: Node


class Binary(Node, frozen=True):
    operator: str
    left: Node
    right: Node


class Assign(Node, frozen=True):
    # The binary operator of `+=` and its like, or "" for `=`.
    operator: str
    target: Node
    value: Node


class Conditional(Node, frozen=True):
    test: Node
    then: Node
    otherwise: Node


class Cast(Node, frozen=True):
    type: TypeName
    operand: Node


class Measure(Node, frozen=True):
    """`sizeof`, `vec_step` or `__alignof__`, of a type or an expression."""

    operator: str
    operand: Node


class Index(Node, frozen=True):
    base: Node
    index: Node


class Call(Node, frozen=True):
    base: Node
    arguments: tuple[Node, ...]


class Member(Node, frozen=True):
    base: Node
    name: str
    arrow: bool


class StatementExpression(Node, frozen=True):
    block: Block


class CompoundLiteral(Node, frozen=True):
    type: TypeName
    value: Braces


class Braces(Node, frozen=True):
    elements: tuple[Node, ...]


class Position(Node, frozen=True):
    """The designator `[index]`. The designator `.field` is a `Name`."""

    index: Node


class Designated(Node, frozen=True):
    path: tuple[Node, ...]
    value: Node


class Attribute(Node, frozen=True):
    name: str
    arguments: tuple[Node, ...]


class Specifiers(Node, frozen=True):
    qualifiers: frozenset[str]
    words: tuple[str, ...]
    # Typedef names, records, enumerations and `typeof`s: a valid declaration has at most one.
    named: tuple[Node, ...]
    attributes: tuple[Attribute, ...]


class TypeOf(Node, frozen=True):
    operand: Node


class Record(Node, frozen=True):
    union: bool
    tag: str | None
    fields: tuple[Declaration, ...] | None
    attributes: tuple[Attribute, ...]


class Enumerator(Node, frozen=True):
    name: str
    value: Node | None


class Enumeration(Node, frozen=True):
    tag: str | None
    members: tuple[Enumerator, ...]
    attributes: tuple[Attribute, ...]


class PointerTo(Node, frozen=True):
    qualifiers: frozenset[str]


class ArrayOf(Node, frozen=True):
    length: Node | None


class Returning(Node, frozen=True):
    parameters: tuple[TypeName, ...]
    variadic: bool


class Declarator(Node, frozen=True):
    name: str | None = None
    # Applied in this order to the type that the specifiers give.
    derivations: tuple[Node, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    initializer: Node | None = None


class TypeName(Node, frozen=True):
    """The type in a cast, or a parameter."""

    specifiers: Specifiers
    declarator: Declarator


class Declaration(Node, frozen=True):
    specifiers: Specifiers
    declarators: tuple[Declarator, ...]


class Function(Node, frozen=True):
    specifiers: Specifiers
    declarator: Declarator
    body: Block


class Item(Struct, frozen=True, gc=False):
    # Where the item starts, counted from the token after its block's `{`.
    offset: int
    node: Node


class Block(Node, frozen=True):
    items: tuple[Item, ...]


class Evaluate(Node, frozen=True):
    expression: Node | None


class If(Node, frozen=True):
    test: Node
    then: Node
    otherwise: Node | None


class Loop(Node, frozen=True):
    start: Node | None
    test: Node | None
    step: Node | None
    body: Node
    tests_first: bool = True
    hint: Specifiers | None = None


class Switch(Node, frozen=True):
    value: Node
    body: Node


class Case(Node, frozen=True):
    # None for `default`.
    value: Node | None
    statement: Node


class Return(Node, frozen=True):
    value: Node | None


class Jump(Node, frozen=True):
    keyword: str


class Unparsed(Node, frozen=True):
    """An item that the grammar refused at the token `at`."""

    message: str
    # Names that would explain the failure if they turned out to be undefined macros.
    suspects: tuple[Name, ...]
    # The name whose arguments it failed in, if any.
    callee: Name | None
    # Every name in it. It may have declared any of them.
    names: frozenset[str]
    blocks: tuple[Block, ...]
