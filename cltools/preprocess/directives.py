"""Preprocess one variant.

pcpp runs the directive loop: it keeps the stack of conditionals and calls back for each live
directive. Its lexer, expander and arithmetic are replaced, because they drop token origins and
differ from real compilers. It is fed one short "line" per piece of the file, whose last word
carries the piece.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import pcpp
from msgspec import Struct

from cltools.diagnostic import Diagnostic
from cltools.language.names import is_identifier
from cltools.preprocess.conditions import STANDARD_NAMES, Value, decide, macro_name
from cltools.preprocess.expander import Computed, Expander
from cltools.preprocess.expansion import Change, Decision, Expansion
from cltools.preprocess.files import Files
from cltools.preprocess.headers import Header, header_name
from cltools.preprocess.lexing import CONTINUING, OPENING, Definitions, Piece, Stretch
from cltools.preprocess.macros import Macro
from cltools.preprocess.origins import position, written
from cltools.preprocess.rules.preprocess_error import preprocess_error
from cltools.preprocess.rules.undefined_in_condition import undefined_in_condition
from cltools.preprocess.text import Text
from cltools.preprocess.tokens import PreprocessError, Source, Token
from cltools.preprocess.trace import Step, Trace
from cltools.spec.options import Options
from cltools.spec.variant import Variant

MOST_INCLUDE_DEPTH = 200
MOST_INCLUDES = 20_000

# The directives that pcpp acts on, by the name it knows. The rest pass through it as text.
_PCPP_NAMES = {
    **dict.fromkeys(OPENING, "if"),
    **dict.fromkeys(CONTINUING, "elif"),
    **{name: name for name in ("else", "endif", "define", "undef", "include")},
}


class _Word(Struct, frozen=True):
    """As much of a pcpp token as its loop reads."""

    value: str
    piece: Any = None
    type: str = "WORD"


_HASH = _Word("#")


def preprocess(
    variant: Variant, options: Options, files: Files, trace: Trace | None = None
) -> Expansion:
    return _Preprocessor(variant, options, files, trace).run()


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    def __init__(
        self, variant: Variant, options: Options, files: Files, trace: Trace | None
    ) -> None:
        # pcpp's constructor builds a lexer and a parser, which take longer than most variants do.
        # Its loop needs only these.
        self.macros: dict[str, Any] = {}
        self.include_times: list[Any] = []
        self.include_depth = 0
        self.auto_pragma_once_enabled = self.expand_filemacro = False
        self.debugout = self.passthru_includes = None
        self.t_WS = self.t_COMMENT = ()
        self.t_STRING = None

        self._options = options
        self._trace = trace
        self._target = files.target(variant, options)
        self._files = files
        self._headers = files.headers(variant, options)
        self._absent: dict[str, None] = {}
        self._probed: dict[str, None] = {}
        self._history: list[Change] = []
        self._roots = [files.source(path) for path in (*variant.prepend, variant.file)]
        self._sources = dict.fromkeys(self._roots)
        self._included = 0
        self._complete = True
        self._once: set[str] = set()
        self._constants = STANDARD_NAMES
        self._renumbered: dict[Source, tuple[int, str]] = {}
        self._expander = Expander(self._computed_macros())
        self._text = Text(self._expander, files.memo, trace)
        self._decisions: list[Decision] = []
        self._undefined_operands: dict[str, Token] = {}

    def run(self) -> Expansion:
        try:
            self._define_options()
            self._read(self._roots)
            self._text.finish()
        except PreprocessError as error:
            self._expander.errors.append(error)
            self._complete = False
        return Expansion(
            tuple(self._text.tokens),
            tuple(self._text.pragmas),
            tuple(self._decisions),
            tuple(self._sources),
            frozenset(self._expander.macros),
            tuple(self._diagnostics()),
            self._complete,
            self._target.dialect,
            tuple(self._absent),
            tuple(self._probed),
            tuple(self._history),
            tuple(self._expander.errors),
            tuple(self._text.unrolls),
        )

    def _diagnostics(self) -> Iterator[Diagnostic]:
        yield from map(preprocess_error, self._expander.errors)
        yield from map(undefined_in_condition, self._undefined_operands.values())

    def _computed_macros(self) -> dict[str, Macro | Computed]:
        counter = count()
        return {
            "__COUNTER__": lambda _: str(next(counter)),
            "__LINE__": lambda token: str(self._presumed(token)[0]),
            "__FILE__": lambda token: self._presumed(token)[1],
            "__DATE__": lambda _: '"??? ?? ????"',
            "__TIME__": lambda _: '"??:??:??"',
        }

    def _presumed(self, token: Token) -> tuple[int, str]:
        """The line and quoted file name, as `#line` has set them. Findings keep the real ones."""
        site = written(token)
        shift, name = self._renumbered.get(site.source, (0, f'"{site.source.path}"'))
        return position(site)[0] + shift, name

    def _define_options(self) -> None:
        macros = self._expander.macros
        macros.update(self._target.macros)
        for head, body in self._options.macros:
            if body is None:
                macros.pop(head, None)
            else:
                macro = self._files.option(head, body)
                macros[macro.name.text] = macro
        self._history.append(dict(macros))
        if self._trace:
            self._trace.definitions.append(self._in_force(macros))

    def _in_force(self, names: Iterable[str]) -> dict[str, Macro]:
        macros = self._expander.macros
        return {name: macro for name in names if isinstance(macro := macros.get(name), Macro)}

    def _trace_directive(self, piece: Piece) -> None:
        if self._trace:
            self._trace.directives.append((piece, self._in_force(t.text for t in piece.tokens)))

    def _trace_run(self, tokens: list[Token]) -> list[Step] | None:
        return self._trace.run(tokens) if self._trace else None

    def _read(self, sources: list[Source]) -> None:
        self._entering = sources
        for _ in self.parsegen(""):
            pass

    def _is_defined(self, name: str) -> bool:
        return name in self._expander.macros or name in self._constants

    def _find(self, name: str, piece: Piece) -> Header:
        header = self._headers.find(name, piece.source)
        self._absent |= dict.fromkeys(header.absent)
        return header

    # pcpp calls the methods from here to `expand_macros`.

    def group_lines(self, input: str, abssource: str | None) -> Iterator[list[_Word]]:
        """An arm that was just found false is left out, since pcpp would only skip it."""
        for source in self._entering:
            skip_to = 0
            for piece in self._files.pieces(source):
                if piece.end < skip_to:
                    continue
                name = _PCPP_NAMES.get(piece.name or "")
                carrier = _Word("", piece)
                decided = len(self._decisions)
                yield [_HASH, _Word(name), carrier] if name else [carrier]
                if name in ("if", "elif") and not any(d.taken for d in self._decisions[decided:]):
                    assert isinstance(piece, Piece)
                    skip_to = piece.arm_end + 1

    def define(self, words: list[_Word]) -> None:
        definitions: Definitions = words[0].piece
        macros, errors = definitions.parsed
        if errors:
            raise errors[0].with_traceback(None)
        self._expander.macros.update(macros)
        self._history.append(macros)
        if self._trace:
            self._trace.definitions.append(macros)

    def undef(self, words: list[_Word]) -> None:
        name = macro_name(words[0].piece)
        self._trace_directive(words[0].piece)
        self._expander.macros.pop(name, None)
        if name in self._constants:
            self._constants -= {name}
        self._history.append(name)

    def evalexpr(self, words: list[_Word]) -> tuple[bool, None]:
        piece: Piece = words[0].piece
        self._trace_directive(piece)
        value, undefined = self._decide(piece)
        for token in undefined:
            self._undefined_operands.setdefault(token.text, token)
        causes = tuple(dict.fromkeys(value.causes))
        self._decisions.append(Decision(piece, bool(value.number), causes, len(self._history)))
        return bool(value.number), None

    def include(self, words: list[_Word], line: list[_Word]) -> tuple[()]:
        piece: Piece = words[0].piece
        operand = piece.tokens
        if operand and is_identifier(operand[0].text):
            operand = self._expander.expand(operand, steps=self._trace_run(operand))
        name = header_name(piece.anchor, operand)
        header = self._find(name, piece)
        path = header.path
        if path is None or not header.is_allowed:
            raise self._headers.refusal(piece.anchor, name)
        if self._trace:
            self._trace.includes.append((piece, self._files.source(path)))
        self._included += 1
        if self.include_depth > MOST_INCLUDE_DEPTH or self._included > MOST_INCLUDES:
            advice = "does a header include itself with no guard?"
            raise PreprocessError(piece.anchor, "includes nest without end", help=advice)
        if not self._once or os.path.realpath(path) not in self._once:
            source = self._files.source(path)
            self._sources[source] = None
            self._read([source])
        return ()

    def expand_macros(self, words: list[_Word]) -> list[_Word]:
        """Act on the live text since the last definition."""
        text: list[Stretch] = []
        for word in words:
            piece: Piece = word.piece
            if piece.name is None or (piece.name == "pragma" and piece.text != "once"):
                text += piece.stretches
            elif piece.name == "include":
                return words  # pcpp offers an include's operand here first
            else:
                self._text.add(text)
                text = []
                self._act_on(piece)
        if text:
            self._text.add(text)
        return []

    def _decide(self, piece: Piece) -> tuple[Value, list[Token]]:
        expander, memo = self._expander, self._files.memo
        is_usual = (
            piece.name in ("if", "elif") and self._constants is STANDARD_NAMES and not self._trace
        )
        if is_usual and (entry := memo.find(piece, expander.macros)):
            known: tuple[Value, list[Token]] = entry.result
            return known

        def expand(tokens: list[Token]) -> list[Token]:
            return expander.expand(tokens, condition=True, steps=self._trace_run(tokens))

        def has_include(operand: list[Token]) -> bool:
            header = self._find(header_name(piece.anchor, operand), piece)
            if header.path and header.is_allowed:
                self._probed[header.path] = None
            return header.path is not None and header.is_allowed

        errors, expander.read = len(expander.errors), set()
        outcome = decide(piece, expand, self._is_defined, has_include)
        if is_usual and "__has_include" not in expander.read and len(expander.errors) == errors:
            memo.keep(piece, expander.macros, expander.read, outcome, 0)
        return outcome

    def _act_on(self, piece: Piece) -> None:
        name = piece.name or ""
        if name == "pragma":
            self._once.add(os.path.realpath(piece.source.path))
        elif name == "error":
            # Go on, since a file often has one #error for each macro that it needs.
            refusal = PreprocessError(piece.anchor, f"#error {piece.text}", self._causes_of(piece))
            self._expander.errors.append(refusal)
            self._complete = False
        elif name == "line" or name.isdigit():
            self._renumber(piece)
        elif name != "warning" and (name or piece.text):
            raise PreprocessError(piece.anchor, f"#{name or piece.text} is not a directive")

    def _renumber(self, piece: Piece) -> None:
        words = [piece.name or "", *(token.text for token in self._expander.expand(piece.tokens))]
        number, *rest = words[words[0] == "line" :] or [""]
        if not number.isdecimal():
            raise PreprocessError(piece.anchor, "#line needs a line number")
        name = rest[0] if rest else self._presumed(piece.anchor)[1]
        self._renumbered[piece.source] = int(number) - position(piece.anchor)[0] - 1, name

    def _causes_of(self, piece: Piece) -> tuple[str, ...]:
        """The macros that decided the innermost conditional around `piece`."""
        around = [
            decision
            for decision in self._decisions
            if decision.directive.source is piece.source
            and decision.directive.start < piece.start < decision.directive.group_end
        ]
        innermost = [d for d in around if d.directive.group_end == around[-1].directive.group_end]
        return tuple(name for decision in innermost for name in decision.causes)
