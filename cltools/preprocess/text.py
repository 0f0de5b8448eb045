"""The live text of one variant: expanded a statement at a time, with its pragmas set aside."""

from collections.abc import Sequence
from itertools import chain

from cltools.preprocess.expander import Expander
from cltools.preprocess.lexing import Stretch
from cltools.preprocess.memo import Memo
from cltools.preprocess.pragmas import separate_pragmas, unroll_operand
from cltools.preprocess.tokens import MOST_PROGRAM_TOKENS, Token, too_long
from cltools.preprocess.trace import Trace


class Text:
    def __init__(self, expander: Expander, memo: Memo, trace: Trace | None) -> None:
        self._expander = expander
        self._memo = memo
        self._trace = trace
        # A directive can stand among a macro's arguments, so an open call waits for the rest.
        self._held: list[Token] = []
        self.tokens: list[Token] = []
        self.pragmas: list[tuple[int, str]] = []
        self.unrolls: list[tuple[int, tuple[Token, ...]]] = []

    def add(self, stretches: Sequence[Stretch]) -> None:
        """No macro is defined or undefined among `stretches`."""
        start = depth = 0
        for end, stretch in enumerate(stretches, start=1):
            if self._held or self._trace:
                break
            depth += stretch.depth
            if depth <= 0 and stretch.is_closed:
                self._add_statement(stretch if end - start == 1 else tuple(stretches[start:end]))
                start, depth = end, 0
        if rest := [token for stretch in stretches[start:] for token in stretch.tokens]:
            text, self._held = self._held + rest, []
            steps = self._trace.run(text) if self._trace else None
            self._keep(
                list(separate_pragmas(self._expander.expand(text, held=self._held, steps=steps)))
            )
        if len(self.tokens) > MOST_PROGRAM_TOKENS:
            raise too_long(self.tokens[MOST_PROGRAM_TOKENS])

    def finish(self) -> None:
        self._keep(list(separate_pragmas(self._expander.expand(self._held))))

    def _add_statement(self, key: Stretch | tuple[Stretch, ...]) -> None:
        expander = self._expander
        entry = self._memo.find(key, expander.macros)
        if entry and entry.cost <= expander.budget:
            expander.budget -= entry.cost
            self._keep(entry.result)
            return
        tokens = (
            [*chain.from_iterable(s.tokens for s in key)] if isinstance(key, tuple) else key.tokens
        )
        errors, budget, expander.read = len(expander.errors), expander.budget, set()
        parts = list(separate_pragmas(expander.expand(tokens, held=self._held)))
        if len(expander.errors) == errors and not self._held:
            self._memo.keep(key, expander.macros, expander.read, parts, budget - expander.budget)
        self._keep(parts)

    def _keep(self, parts: list[tuple[list[Token], Token | None]]) -> None:
        for code, pragma in parts:
            self.tokens += code
            if pragma:
                self.pragmas.append((len(self.tokens), pragma.text))
                if operand := unroll_operand(pragma):
                    self.unrolls.append((len(self.tokens), tuple(self._expander.expand(operand))))
