"""Preprocess one variant: what each live directive does."""

import os
from collections.abc import Iterable, Iterator, Sequence

from cltools.diagnostic import COMMAND_LINE, Diagnostic
from cltools.language.names import is_identifier
from cltools.preprocess.computed import ComputedMacros
from cltools.preprocess.conditions import Value, decide, macro_name, standard_names
from cltools.preprocess.expander import Computed, Expander
from cltools.preprocess.expansion import Change, Decision, Expansion
from cltools.preprocess.files import Files
from cltools.preprocess.headers import Header, header_name
from cltools.preprocess.lexing import OPENING, Definitions, Piece
from cltools.preprocess.loop import DirectiveLoop, Pieces
from cltools.preprocess.macros import Macro
from cltools.preprocess.rules.bad_option import glued_defines
from cltools.preprocess.rules.preprocess_error import preprocess_error
from cltools.preprocess.rules.undefined_in_condition import undefined_in_condition
from cltools.preprocess.text import Text
from cltools.preprocess.tokens import PreprocessError, Source, Token
from cltools.preprocess.trace import Step, Trace
from cltools.spec.options import Options
from cltools.spec.variant import Variant

MOST_INCLUDE_DEPTH = 200
MOST_INCLUDES = 20_000
# Each piece of a file counts as this many characters more, since it costs as much to walk.
_CHARACTERS_PER_PIECE = 200
MOST_CHARACTERS_INCLUDED = 100_000_000
MOST_ERROR_DIRECTIVES = 200
_IGNORED = ("warning", "ident", "sccs")


def preprocess(
    variant: Variant, options: Options, files: Files, trace: Trace | None = None
) -> Expansion:
    return _Preprocessor(variant, options, files, trace).run()


class _Preprocessor(DirectiveLoop):
    def __init__(
        self, variant: Variant, options: Options, files: Files, trace: Trace | None
    ) -> None:
        super().__init__()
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
        self._included = self._characters_included = 0
        self._complete = True
        self._once: set[str] = set()
        self._pushed: dict[str, list[Macro | Computed | None]] = {}
        self._constants = standard_names(options.standard)
        self._computed = ComputedMacros()
        self._expander = Expander(self._computed.table())
        self._text = Text(self._expander, files.memo, trace)
        self._decisions: list[Decision] = []
        self._undefined_operands: dict[str, Token] = {}

    def run(self) -> Expansion:
        try:
            self._define_options()
            for name in self._options.forced:
                flag = Token("-include", False, Source(COMMAND_LINE, ""), 0)
                self.walk([self._include(flag, f'"{name}"')])
            self.walk(self._files.joined(self._roots))
            self._text.finish()
        except PreprocessError as error:
            # Its traceback would keep alive all the tokens made so far.
            self._expander.errors.append(error.with_traceback(None))
            self._complete = False
        for source in self._sources:
            self._expander.errors += source.swallowed_lines
        glued = glued_defines(self._options, self._sources, self._is_defined)
        return Expansion(
            tuple(self._text.tokens),
            tuple(self._text.pragmas),
            tuple(self._decisions),
            tuple(self._sources),
            frozenset(self._expander.macros),
            glued or tuple(self._diagnostics()),
            self._complete and not glued,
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

    def _is_defined(self, name: str) -> bool:
        return name in self._expander.macros or name in self._constants

    def on_text(self, pieces: list[Piece]) -> None:
        if stretches := [stretch for piece in pieces for stretch in piece.stretches]:
            self._text.add(stretches)

    def on_definitions(self, definitions: Definitions) -> None:
        macros, errors = definitions.parsed
        if errors:
            raise errors[0].with_traceback(None)
        self._expander.macros.update(macros)
        self._history.append(macros)
        if self._trace:
            self._trace.definitions.append(macros)

    def on_condition(self, piece: Piece) -> bool:
        self._trace_directive(piece)
        value, undefined = self._decide(piece)
        for token in undefined:
            self._undefined_operands.setdefault(token.text, token)
        causes = tuple(dict.fromkeys(value.causes))
        self._decisions.append(Decision(piece, bool(value.number), causes, len(self._history)))
        return bool(value.number)

    def on_directive(self, piece: Piece) -> Pieces:
        name = piece.name or ""
        if name == "include":
            operand = piece.tokens
            if operand and is_identifier(operand[0].text):
                operand = self._expander.expand(operand, steps=self._trace_run(operand))
            return self._include(piece.anchor, header_name(piece.anchor, operand), piece)
        if name == "undef":
            self._trace_directive(piece)
            self._undefine(macro_name(piece))
        elif name == "pragma":
            self._pragma(piece)
        elif name == "error":
            self._refuse(piece, f"#error {piece.text}")
        elif name == "line" or name.isdigit():
            words = [name, *(token.text for token in self._expander.expand(piece.tokens))]
            self._computed.renumber(piece.anchor, words[name == "line" :])
        elif name not in _IGNORED and (name or piece.text):
            raise PreprocessError(piece.anchor, f"#{name or piece.text} is not a directive")
        return ()

    def _undefine(self, name: str) -> None:
        self._expander.macros.pop(name, None)
        if name in self._constants:
            self._constants -= {name}
        self._history.append(name)

    def _find(self, name: str, includer: Source) -> Header:
        header = self._headers.find(name, includer)
        self._absent |= dict.fromkeys(header.absent)
        return header

    def _include(self, directive: Token, name: str, piece: Piece | None = None) -> Pieces:
        header = self._find(name, directive.source)
        if header.path is None or not header.is_allowed:
            raise self._headers.refusal(directive, name)
        source = self._files.source(header.path)
        if self._trace and piece:
            self._trace.includes.append((piece, source))
        if self._once and os.path.realpath(source.path) in self._once:
            return ()
        self._sources[source] = None
        pieces = self._files.pieces(source)
        self._included += 1
        self._characters_included += len(source.code) + _CHARACTERS_PER_PIECE * len(pieces)
        if (
            self.include_depth > MOST_INCLUDE_DEPTH
            or self._included > MOST_INCLUDES
            or self._characters_included > MOST_CHARACTERS_INCLUDED
        ):
            advice = "does a header include itself with no guard?"
            raise PreprocessError(directive, "includes nest without end", help=advice, kind="limit")
        return pieces

    def _decide(self, piece: Piece) -> tuple[Value, list[Token]]:
        expander, memo = self._expander, self._files.memo
        is_usual = piece.name in ("if", "elif") and not self._trace
        key = piece, self._constants
        if is_usual and (entry := memo.find(key, expander.macros)):
            known: tuple[Value, list[Token]] = entry.result
            return known

        def expand(tokens: list[Token]) -> list[Token]:
            return expander.expand(tokens, condition=True, steps=self._trace_run(tokens))

        def has_include(operand: list[Token]) -> bool:
            header = self._find(header_name(piece.anchor, operand), piece.source)
            if header.path:
                (self._probed if header.is_allowed else self._absent)[header.path] = None
            return header.path is not None and header.is_allowed

        errors, expander.read = len(expander.errors), set()
        outcome = decide(piece, expand, self._is_defined, has_include)
        if is_usual and "__has_include" not in expander.read and len(expander.errors) == errors:
            memo.keep(key, expander.macros, expander.read, outcome, 0)
        return outcome

    def _pragma(self, piece: Piece) -> None:
        """One that is for the preprocessor, and so does not reach the compiler."""
        macros = self._expander.macros
        match [token.text for token in piece.tokens]:
            case ["once", *_]:
                self._once.add(os.path.realpath(piece.source.path))
            case ["GCC", "error", *_]:
                self._refuse(piece, f"#pragma {piece.text}")
            case ["push_macro", "(", name, ")", *_] if name[0] == '"':
                self._pushed.setdefault(name, []).append(macros.get(name[1:-1]))
            case ["pop_macro", "(", name, ")", *_] if name[0] == '"':
                if not self._pushed.get(name):
                    return
                if macro := self._pushed[name].pop():
                    macros[name[1:-1]] = macro
                    self._history.append({name[1:-1]: macro})
                elif name[1:-1] in macros:
                    self._undefine(name[1:-1])
            case _:
                raise PreprocessError(piece.anchor, "this pragma needs a macro's name in quotes")

    def _refuse(self, piece: Piece, message: str) -> None:
        """Go on, since a file often has one #error for each macro that it needs."""
        causes = _causes_of(piece, self._decisions)
        refusal = PreprocessError(piece.anchor, message, causes, kind="refusal")
        if len(self._expander.errors) + 1 >= MOST_ERROR_DIRECTIVES:
            raise refusal
        self._expander.errors.append(refusal)
        self._complete = False


def _causes_of(piece: Piece, decisions: Sequence[Decision]) -> tuple[str, ...]:
    """The macros that decided the innermost conditional around `piece`."""
    innermost: list[Decision] = []
    for decision in reversed(decisions):
        arm = decision.directive
        if arm.source is piece.source and arm.start < piece.start < arm.group_end:
            innermost.append(decision)
            if arm.name in OPENING:
                break
    return tuple(name for decision in reversed(innermost) for name in decision.causes)
