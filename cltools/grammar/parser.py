"""Drive lark over a variant's tokens, one item at a time.

Parsing an item depends only on its token texts and on the typedef names in scope, so that pair is
the key of a memo that all variants share. An item's typedefs take effect when it ends, before the
next item's first token is classified.

When the grammar refuses an item, names near the failure are tried as types. That turns
`floatVEC_SIZE v = 0;` into a declaration of an unknown type, and `v` stays declared. An item that
still fails becomes one `Unparsed` node, and the next item starts afresh.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from lark.exceptions import UnexpectedToken
from lark.lexer import PatternStr
from msgspec.structs import replace

from cltools.grammar import tree
from cltools.grammar.builder import Terminal
from cltools.grammar.items import ATTRIBUTE_KEYWORDS, Texts, split_items
from cltools.grammar.table import load_parser
from cltools.language.integers import PRECEDENCE
from cltools.language.keywords import QUALIFIERS, TYPE_WORDS, built_in_type_names
from cltools.language.names import is_identifier

_REMEMBERED_ITEMS = 50_000
_NAMES_TRIED_AS_TYPES = 3
_MOST_UNKNOWN_TYPES = 32
_MORE_SPELLINGS = {
    "OPERATOR": PRECEDENCE.keys() - {"*", "&", "+", "-"},
    "ASSIGN": [f"{symbol}=" for symbol in ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>")],
    "SIGN": ["-"],
    "NOT": ["~"],
    "STEP": ["--"],
    "MEASURE": ["vec_step", "__alignof__", "__alignof", "_Alignof"],
    "TYPEOF": ["__typeof"],
    "RECORD": ["union"],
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
        self._kinds = {
            terminal.pattern.value: terminal.name
            for terminal in self._lark.terminals
            if isinstance(terminal.pattern, PatternStr)
        }
        self._kinds |= {text: kind for kind, texts in _MORE_SPELLINGS.items() for text in texts}
        self._item = lru_cache(_REMEMBERED_ITEMS)(self._parse_item)
        self._built_in_types = lru_cache(built_in_type_names)

    def parse(self, texts: Texts, standard: int) -> tuple[tree.Item, ...]:
        return self._items(texts, self._built_in_types(standard))

    def _items(self, texts: Texts, types: frozenset[str]) -> tuple[tree.Item, ...]:
        items = []
        for start, end, blocks in split_items(texts):
            node = self._item(texts[start:end], blocks, types)
            items.append(tree.Item(start, node))
            if isinstance(node, tree.Declaration):
                names = {declarator.name for declarator in node.declarators if declarator.name}
                if "typedef" in node.specifiers.qualifiers:
                    types |= names
                elif not types.isdisjoint(names):
                    types -= names
        return tuple(items)

    def _parse_item(
        self, texts: Texts, blocks: tuple[tuple[int, int], ...], types: frozenset[str]
    ) -> tree.Node:
        if blocks and blocks[-1][1] == len(texts):
            return tree.Unparsed(
                blocks[-1][0], "this `{` is never closed", (), None, frozenset(texts), ()
            )
        terminals = list(self._classify(texts, dict(blocks), types))
        guessed: list[Terminal] = []
        if _declares_unknown_pointer(terminals):
            guessed.append(terminals[0])
            terminals = _with_type(terminals, terminals[0].text)
        outcome = self._feed(terminals)
        while isinstance(outcome, _Failure):
            names = [word for word in terminals[: outcome.position + 1] if word.type == "NAME"]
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
    ) -> Iterator[Terminal]:
        kinds = self._kinds
        previous = _END
        braces = 0
        at = -1
        while (at := at + 1) < len(texts):
            text = texts[at]
            kind = kinds.get(text)
            if at in blocks:
                block = tree.Block(at, self._items(texts[at + 1 : blocks[at]], types))
                yield (previous := Terminal("BLOCK", text, at, block))
                at = blocks[at]
                continue
            if kind:
                braces += (text == "{") - (text == "}")
            elif text not in types:
                if text == "__extension__":
                    continue
                kind = _literal_kind(text)
            elif previous.type in _BEFORE_DECLARED_NAME:
                kind = "NAME"
                if not braces:
                    types -= {text}  # a parameter or a loop's variable hides it from here on
            else:
                is_other = previous.text in _BEFORE_OTHER_NAME
                after_tag = previous.type == "NAME" and texts[previous.at - 1] in _BEFORE_OTHER_NAME
                kind = "NAME" if is_other or after_tag else "TYPE_NAME"
            terminal = Terminal(kind, text, at)
            if kind != "QUALIFIER":
                previous = terminal
            yield terminal

    def _feed(self, terminals: list[Terminal]) -> tree.Node | _Failure:
        state: Any = self._lark.parse_interactive().parser_state
        position = 0
        try:
            for terminal in terminals:
                state.feed_token(terminal)
                position += 1
            node: tree.Node = state.feed_token(_END, True)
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
        missing = next((text for text in ")];" if read and self._fits(read, text)), None)
        if not rest:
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


def _literal_kind(text: str) -> str:
    if is_identifier(text):
        return "NAME"
    if len(text) > 1 and text[0] == '"':
        return "STRING"
    return "NUMBER" if text[0].isdigit() or (len(text) > 1 and text[0] in ".'") else "STRAY"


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
