"""Drive lark over a variant's tokens, one item at a time.

Parsing an item depends only on its token texts and on which of them are typedef names, so that
pair is the key of a memo that all variants share. An item's typedefs take effect when it ends,
before the next item's first token is classified.

When the grammar refuses an item, names near the failure are tried as types. That turns
`floatVEC_SIZE v = 0;` into a declaration of an unknown type, and `v` stays declared. An item that
still fails becomes one `Unparsed` node, and the next item starts afresh.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark.exceptions import UnexpectedToken
from lark.lexer import PatternStr
from lark.parsers.lalr_parser_state import ParserState
from msgspec.structs import replace

from cltools.grammar import tree
from cltools.grammar.builder import Terminal
from cltools.grammar.items import (
    ATTRIBUTE_KEYWORDS,
    TAG_KEYWORDS,
    Blocks,
    Texts,
    split_items,
    tags,
    too_deep,
)
from cltools.grammar.table import load_parser
from cltools.language.integers import PRECEDENCE
from cltools.language.keywords import PIPE, QUALIFIERS, TYPE_WORDS, built_in_type_names
from cltools.language.names import is_identifier, looks_like_macro

_REMEMBERED_ITEMS = 50_000
# As in clang. It also keeps the later stages' recursion within bounds.
_DEEPEST_BRACKETS = 256
_NAMES_TRIED_AS_TYPES = 3
_MOST_UNKNOWN_TYPES = 32
_MORE_SPELLINGS = {
    "OPERATOR": PRECEDENCE.keys() - {"*", "&", "+", "-", "^"},
    "ASSIGN": [f"{symbol}=" for symbol in ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")],
    "SIGN": ["-"],
    "NOT": ["~"],
    "STEP": ["--"],
    "MEASURE": ["vec_step", "__alignof__", "__alignof", "_Alignof"],
    "TYPEOF": ["__typeof"],
    "RECORD": ["union"],
    "KERNEL_EXEC": ["__kernel_exec"],
    "ASSEMBLY": ["__asm", "__asm__"],
    "INTRINSIC": [
        *("_Static_assert", "__builtin_astype", "__builtin_convertvector", "__builtin_offsetof"),
        *("__builtin_types_compatible_p", "__builtin_choose_expr", "__builtin_shufflevector"),
    ],
    "_ATTRIBUTE": ATTRIBUTE_KEYWORDS,
    "QUALIFIER": QUALIFIERS.keys(),
    "TYPE_WORD": TYPE_WORDS,
}
# After one of these, a typedef's name is being declared again, or is a member or a tag.
_BEFORE_DECLARED_NAME = frozenset(["TYPE_WORD", "TYPE_NAME", "STAR"])
_BEFORE_OTHER_NAME = frozenset([".", "->", "struct", "union", "enum", "goto", "}"])
_END = Terminal("$END", "", 0)


class _Failure(NamedTuple):
    # How many terminals were accepted.
    position: int


class Parser:
    def __init__(self, use_cache: bool = True) -> None:
        self._lark = load_parser(use_cache)
        self._start: Any = self._lark.parse_interactive().parser_state
        self._kinds = {
            terminal.pattern.value: terminal.name
            for terminal in self._lark.terminals
            if isinstance(terminal.pattern, PatternStr)
        }
        self._kinds |= {text: kind for kind, texts in _MORE_SPELLINGS.items() for text in texts}
        self._item = lru_cache(_REMEMBERED_ITEMS)(self._parse_item)
        self._built_in_types = lru_cache(_reserved_names)

    def parse(self, texts: Texts, standard: int) -> tuple[tree.Item, ...]:
        return self._items(texts, self._built_in_types(standard), outermost=True)

    def _items(
        self, texts: Texts, outer_types: frozenset[str], outermost: bool = False
    ) -> tuple[tree.Item, ...]:
        items, types = [], set(outer_types)
        for start, end, blocks in split_items(texts):
            own = texts[start:end]
            node, names = self._item(own, blocks, frozenset(types.intersection(own)), outermost)
            items.append(tree.Item(start, end - start, node, names))
            if type(node) is tree.Declaration:
                is_typedef = "typedef" in node.specifiers.qualifiers
                for declarator in node.declarators:
                    if declarator.name and is_typedef != (declarator.name in types):
                        types ^= {declarator.name}
        return tuple(items)

    def _parse_item(
        self, texts: Texts, blocks: Blocks, types: frozenset[str], outermost: bool
    ) -> tuple[tree.Node, tuple[str, ...]]:
        words = set(texts)
        tagged = () if words.isdisjoint(TAG_KEYWORDS) else map(tree.tag_key, tags(texts))
        names = (*words.difference(self._kinds), *tagged)
        if blocks and blocks[-1][1] == len(texts):
            at, message = blocks[-1][0], "this `{` is never closed"
        elif outermost and (deep := too_deep(texts, _DEEPEST_BRACKETS)):
            at, message = deep, f"brackets nest more than {_DEEPEST_BRACKETS} deep"
        elif outermost and (function := self._function(texts, blocks, types)):
            return function, names
        else:
            terminals = self._classify(texts, dict(blocks), types)
            if outermost and _is_untyped_function(terminals):
                terminals.insert(0, Terminal("TYPE_WORD", "int", 0))
            return self._node(terminals), names
        return tree.Unparsed(at, message, (), None, frozenset(texts), ()), names

    def _function(self, texts: Texts, blocks: Blocks, types: frozenset[str]) -> tree.Node | None:
        """Parse the header and the body apart, if this is a function that has both."""
        opening, close = blocks[0] if len(blocks) == 1 else (0, 0)
        if close != len(texts) - 1 or close - opening < 2:
            return None
        header = (*texts[: opening + 1], "}")
        stub, names = self._item(
            header, ((opening, opening + 1),), types.intersection(header), True
        )
        last = stub.declarator.derivations[-1:] if isinstance(stub, tree.Function) else ()
        if not (isinstance(stub, tree.Function) and last and isinstance(last[0], tree.Returning)):
            return None
        visible = types.difference([each.declarator.name for each in last[0].parameters])
        body = tree.Block(opening, self._items(texts[opening + 1 : close], visible))
        return replace(stub, body=body, stub=tree.Item(0, len(header), stub, names))

    def _node(self, terminals: list[Terminal]) -> tree.Node:
        guessed: list[Terminal] = []
        if _declares_unknown_pointer(terminals):
            guessed.append(terminals[0])
            terminals = _with_type(terminals, terminals[0].text)
        outcome = self._feed(terminals)
        while isinstance(outcome, _Failure):
            names = _possible_types(terminals[: outcome.position + 1])
            tried = _NAMES_TRIED_AS_TYPES if len(guessed) < _MOST_UNKNOWN_TYPES else 0
            for name in names[::-1][:tried]:
                retyped = _with_type(terminals, name.text)
                attempt = self._feed(retyped)
                if not isinstance(attempt, _Failure) or attempt.position > outcome.position + 1:
                    guessed.append(name)
                    terminals, outcome = retyped, attempt
                    break
            else:
                return self._unparsed(terminals, outcome, guessed)
        return outcome

    def _classify(
        self, texts: Texts, blocks: dict[int, int], types: frozenset[str]
    ) -> list[Terminal]:
        kinds = self._kinds
        terminals = []
        previous = _END
        braces = depth = 0
        at, length = -1, len(texts)
        while (at := at + 1) < length:
            text = texts[at]
            kind = kinds.get(text)
            if at in blocks:
                block = tree.Block(at, self._items(texts[at + 1 : blocks[at]], types))
                terminals.append(previous := Terminal("BLOCK", text, at, block))
                at = blocks[at]
                continue
            if kind:
                braces += (text == "{") - (text == "}")
                depth += (text == "(") - (text == ")")
            elif text not in types:
                if text == "__extension__":
                    continue
                is_assembly = text == "asm" and _starts_assembly(texts[at + 1 : at + 3])
                kind = "ASSEMBLY" if is_assembly else _literal_kind(text)
            elif text == PIPE:
                kind = "QUALIFIER"
            elif previous.type in _BEFORE_DECLARED_NAME or (previous.text == "," and not depth):
                kind = "NAME"
                if not braces:
                    types -= {text}  # a parameter or a loop's variable hides it from here on
            else:
                is_other = previous.text in _BEFORE_OTHER_NAME or (not at and ":" in texts[1:2])
                after_tag = previous.type == "NAME" and texts[previous.at - 1] in _BEFORE_OTHER_NAME
                kind = "NAME" if is_other or after_tag else "TYPE_NAME"
            terminal = Terminal(kind, text, at)
            if kind != "QUALIFIER":
                previous = terminal
            terminals.append(terminal)
        return terminals

    def _feed(self, terminals: list[Terminal]) -> tree.Node | _Failure:
        state = ParserState(self._start.parse_conf, self._start.lexer)
        position = 0
        try:
            for terminal in terminals:
                state.feed_token(terminal)  # type: ignore[arg-type]
                position += 1
            node: tree.Node = state.feed_token(_END, True)  # type: ignore[arg-type]
        except UnexpectedToken:
            return _Failure(position)
        return node

    def _fits(self, terminals: list[Terminal], text: str) -> bool:
        outcome = self._feed([*terminals, Terminal(self._kinds[text], text, 0)])
        return not isinstance(outcome, _Failure) or outcome.position > len(terminals)

    def _unparsed(
        self, terminals: list[Terminal], failure: _Failure, guessed: list[Terminal]
    ) -> tree.Unparsed:
        read, rest = terminals[: failure.position], terminals[failure.position :]
        message: str | None
        missing = next((text for text in ")];" if read and self._fits(read, text)), None)
        if _names_a_keyword(read, rest):
            at, message = read[-1].at, f"`{read[-1].text}` is a keyword, and cannot be a name"
        elif not rest:
            at, message = read[-1].at, f"expected `{missing}` after this" if missing else None
        elif missing:
            at, message = rest[0].at, f"expected `{missing}` before `{rest[0].text}`"
        else:
            at, message = rest[0].at, f"unexpected `{rest[0].text}`"
        declared = {
            word.at for before, word in pairwise(terminals) if before.type.startswith("TYPE_")
        }
        callee = [word for word in _open_callee(read) if word.at not in declared]
        near = [*guessed, *read[-1:], *rest[:1], *callee, terminals[0]]
        return tree.Unparsed(
            at,
            message or "the code ends in the middle of this statement",
            _names(word for word in near if word.at not in declared),
            next(iter(_names(callee)), None),
            frozenset(word.text for word in terminals if word.type == "NAME"),
            tuple(word.block for word in terminals if word.block),
        )


def _names(terminals: Iterable[Terminal]) -> tuple[tree.Name, ...]:
    return tuple(tree.Name(word.at, word.text) for word in terminals if "NAME" in word.type)


def _reserved_names(standard: int) -> frozenset[str]:
    return built_in_type_names(standard) | ({PIPE} if standard >= 200 else set())


def _starts_assembly(following: Texts) -> bool:
    """`asm` is a keyword to some vendors' compilers only, so it is known by what follows."""
    first, second = (*following, "", "")[:2]
    return first in QUALIFIERS or (first == "(" and second.startswith('"'))


def _is_untyped_function(terminals: list[Terminal]) -> bool:
    """C takes the result of `f() { ... }` to be `int`. A macro's name is left open to blame."""
    kinds = [word.type for word in (*terminals[:2], *terminals[-1:])]
    return kinds == ["NAME", "LPAR", "BLOCK"] and not looks_like_macro(terminals[0].text)


@lru_cache(10_000)
def _literal_kind(text: str) -> str:
    if is_identifier(text):
        return "NAME"
    if len(text) > 1 and text[-1] == '"':
        return "STRING"
    is_number = text[0].isdigit() or (len(text) > 1 and text[0] in ".'L")
    return "NUMBER" if is_number else "STRAY"


def _possible_types(read: list[Terminal]) -> list[Terminal]:
    """After a type comes the name that it declares, unless that is spelt like a macro."""
    return [
        word
        for before, word in pairwise([_END, *read])
        if word.type == "NAME"
        and (not before.type.startswith("TYPE_") or looks_like_macro(word.text))
    ]


def _names_a_keyword(read: list[Terminal], rest: list[Terminal]) -> bool:
    """As in `int local = 0;`."""
    if len(read) < 2 or not rest or rest[0].text not in ("=", "[", ","):
        return False
    return read[-2].type in _BEFORE_DECLARED_NAME and read[-1].type in ("QUALIFIER", "TYPE_WORD")


def _with_type(terminals: list[Terminal], name: str) -> list[Terminal]:
    return [replace(word, type="TYPE_NAME") if word.text == name else word for word in terminals]


def _declares_unknown_pointer(terminals: list[Terminal]) -> bool:
    """`T *p = q;` would otherwise parse, as an assignment to a product."""
    kinds = [word.type for word in terminals[:4]]
    return kinds[:3] == ["NAME", "STAR", "NAME"] and kinds[3:] == ["EQUAL"]


def _open_callee(read: list[Terminal]) -> list[Terminal]:
    """The name before the parentheses that the failure is in, or comes straight after."""
    depth = -1 if read and read[-1].text == ")" else 0
    for position in range(len(read) - 1, 0, -1):
        depth += (read[position].text == ")") - (read[position].text == "(")
        if depth < 0 and read[position].text == "(":
            return [read[position - 1]]
    return []
