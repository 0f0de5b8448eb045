"""Give a trial the macros that it lacks and that a host would pass."""

from collections.abc import Iterator

from cltools.discover.companions import Companions
from cltools.discover.defines import Defines
from cltools.discover.families import family_values, shape_of
from cltools.discover.guesses import Guesses, by_context
from cltools.discover.spans import statement_around
from cltools.discover.survey import TYPE_NAMES
from cltools.discover.trial import Lab, Trial
from cltools.language.names import looks_like_macro
from cltools.preprocess.origins import options_read, unexpanded_pieces
from cltools.preprocess.tokens import Token
from cltools.semantics.rules.guards import hidden_declarations


class Supplier:
    def __init__(self, lab: Lab, guesses: Guesses, companions: Companions) -> None:
        self._lab = lab
        self._guesses = guesses
        self._companions = companions

    def supplied(self, defines: Defines) -> Trial:
        """Each macro that is supplied can bring in code that needs more."""
        while True:
            trial = self._lab.trial(defines)
            self._companions.look_for(trial)
            missing = {
                name: self._guesses.first(name)
                for name in list(self._missing(trial))
                if name not in defines
            }
            if not missing:
                return trial
            defines = {**defines, **missing}

    def _missing(self, trial: Trial) -> Iterator[str]:
        is_free = self._lab.survey.is_free
        expansion = trial.expansion
        for found in expansion.diagnostics:
            if found.severity == "warning" and found.symbols == found.symbols[:1]:
                yield from filter(self._must_be_passed, found.symbols)
        for error in expansion.errors:
            if "called in a condition" in error.message and is_free(error.symbols[0]):
                self._guesses.prefer(error.symbols[0], ["(...)=1", "(...)=0"])
                yield error.symbols[0]
            elif not error.message.startswith("#error"):
                pieces = unexpanded_pieces(error.token, expansion.macros)
                yield from filter(is_free, (each.text for each in pieces))
                if "divides by zero" in error.message:
                    yield from filter(is_free, set(error.symbols) - expansion.macros)
        unrolled = (token.text for _, operand in expansion.unrolls for token in operand)
        yield from filter(is_free, filter(looks_like_macro, unrolled))
        firsts = {
            expansion.tokens[use[0]].text: use for use in reversed([*self._unknown_names(trial)])
        }
        # A macro that is not found for want of a pasted value leaves its arguments as stray names.
        for is_pasted in (True, False):
            uses = (
                use for use in firsts.values() if bool(expansion.tokens[use[0]].parts) == is_pasted
            )
            names = [name for use in uses for name in self._macros_for(trial, *use)]
            yield from names
            if not all(name in trial.defines for name in names):
                return

    def _must_be_passed(self, name: str) -> bool:
        survey = self._lab.survey
        is_styled = looks_like_macro(name) or any(map(str.isdigit, survey.compared.get(name, ())))
        return is_styled and survey.is_free(name) and name not in survey.fallbacks

    def _unknown_names(self, trial: Trial) -> Iterator[tuple[int, str]]:
        """Code that does not parse has its names too, and they come first: they say the most."""
        if not (program := trial.program):
            return
        tokens = trial.expansion.tokens
        for fault in program.faults:
            if fault.rule == "syntax-error":
                for index in statement_around(tokens, fault.index):
                    text = tokens[index].text
                    is_pasted = bool(tokens[index].parts)
                    is_declarator = tokens[index - 1].text in TYPE_NAMES and not text.isupper()
                    if text in program.declared or is_declarator:
                        continue
                    if is_pasted or looks_like_macro(text):
                        yield index, "unknown"
        for use in program.undeclared:
            # A name in `#pragma unroll` is not among the tokens.
            if tokens[use.index].text == use.name:
                yield use.index, use.role

    def _macros_for(self, trial: Trial, index: int, role: str) -> Iterator[str]:
        tokens, macros, survey = trial.expansion.tokens, trial.expansion.macros, self._lab.survey
        token = tokens[index]
        pieces = [
            each.text for each in unexpanded_pieces(token, macros) if survey.is_free(each.text)
        ]
        if len(pieces) > 1:
            # In `CAT(LOAD_, N)`, the first is the stem of a family and not the host's.
            pieces = [
                text for text in pieces if not any(name.startswith(text) for name in macros)
            ] or pieces
        shape = shape_of(token, lambda piece: piece.text if piece.text in pieces else None)
        offers = {name: family_values(shape, name, trial) for name in pieces}
        # In `CAT(INPUT, _SIZE)` the host more likely defines INPUT_SIZE than INPUT.
        fixed = "".join(part for part in shape if isinstance(part, str))
        is_a_prefix = (
            shape[0] == tuple(pieces) and fixed[:1] == "_" and pieces[0] not in survey.tested
        )
        is_whole = is_a_prefix or not (any(offers.values()) or fixed.isdigit() or not fixed)
        if pieces and not (is_whole and looks_like_macro(token.text)):
            for name, values in offers.items():
                self._guesses.prefer(name, self._guesses.ranked(name, values))
            yield from pieces
        elif self._is_from_the_host(token, role, trial):
            self._guesses.prefer(token.text, by_context(tokens, index))
            yield token.text

    def _is_from_the_host(self, token: Token, role: str, trial: Trial) -> bool:
        name, survey = token.text, self._lab.survey
        if not survey.is_free(name) or name in trial.expansion.macros or options_read([token]):
            return False
        if looks_like_macro(name):
            return True
        if trial.program and name in trial.program.declared:
            return False
        if not all(each.is_macro for each in hidden_declarations(name, trial.expansion)):
            return False
        if name in survey.tested:
            return True
        uses = trial.program.undeclared if trial.program else ()
        is_a_slip = any(use.similar for use in uses if use.name == name)
        is_likely = role in ("type", "constant") or (name[0].isupper() and role != "function")
        return not token.parts and (
            (is_likely and not is_a_slip) or self._companions.host_sets(name)
        )
