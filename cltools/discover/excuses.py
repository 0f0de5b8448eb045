"""Reasons why a symptom says nothing about the file, even though no other options cure it."""

import re
from collections.abc import Collection
from itertools import pairwise, takewhile

from cltools.discover.defines import changed
from cltools.discover.guesses import is_opaque, is_type, may_declare
from cltools.discover.repairs import Repairs
from cltools.discover.spans import function_start, statement_around
from cltools.discover.trial import Lab, Symptom, Trial
from cltools.language.names import looks_like_macro
from cltools.preprocess.headers import HeaderError
from cltools.preprocess.origins import options_behind, options_read

# A pragma leaves the tokens as they are, and has its place recorded.
_MARK, _MARKED = '_Pragma("gap")', "#pragma gap"
_VENDOR = re.compile(r"(intel_|arm_|amd_|qcom_|img_|__)\w*|asm")
_SWIZZLE = re.compile(r"[xyzw]{1,4}|[sS][0-9a-fA-F]+|lo|hi|even|odd")


class Excuses:
    def __init__(self, lab: Lab, repairs: Repairs) -> None:
        self._lab = lab
        self._repairs = repairs

    def is_unknowable(self, symptom: Symptom, trial: Trial) -> bool:
        """Whether it rests on something of the host's that no guess can stand in for."""
        defines = trial.defines
        guesses = [defines[name] for name in self._repairs.suspects(symptom, trial)]
        is_a_guess = not defines.keys().isdisjoint(options_behind(symptom.token))
        if any(map(is_opaque, guesses)) or (is_a_guess and symptom.kind != "type"):
            return True
        if symptom.lacking:
            # Without a profile, it is not known which device the host builds for.
            return bool(defines) if "#pragma" in symptom.lacking else not self._lab.base.profile
        match symptom.kind:
            case "undeclared":
                is_the_hosts = bool(guesses) or _may_come_from_outside(symptom.message, trial)
                return is_the_hosts or self._is_near_a_gap(symptom, trial)
            case "syntax":
                tokens = trial.expansion.tokens
                first = tokens[statement_around(tokens, symptom.index or 0).start]
                return first.text.strip("_") == "asm" or self._is_near_a_gap(symptom, trial)
            case "type" if guesses:
                is_a_callee = "cannot be called" in symptom.message
                return is_a_callee or (
                    any(map(is_type, guesses)) and self._wants_a_struct(symptom, trial)
                )
        return False

    def _wants_a_struct(self, symptom: Symptom, trial: Trial) -> bool:
        texts = [token.text for token in self._repairs.tokens_behind(symptom, trial)]
        members = (name for before, name in pairwise(texts) if before in (".", "->"))
        return any(
            f"`{name}`" in symptom.message and not _SWIZZLE.fullmatch(name) for name in members
        )

    def _is_near_a_gap(self, symptom: Symptom, trial: Trial) -> bool:
        """Whether code that the host supplies, and that was guessed to be nothing, bears on it."""
        marked = {name: rest + _MARK for name, rest in trial.defines.items() if may_declare(rest)}
        if not marked or symptom.index is None:
            return False
        tokens = trial.expansion.tokens
        pragmas = self._lab.trial(changed(trial.defines, marked)).expansion.pragmas
        gaps = [at for at, text in pragmas if text == _MARKED]
        if symptom.kind == "syntax":
            statement = statement_around(tokens, symptom.index)
            return any(statement.start <= at <= statement.stop for at in gaps)
        start = function_start(tokens, symptom.index)
        texts = [token.text for token in tokens[:start]]
        at_program_scope = (
            texts[:at].count("{") == texts[:at].count("}") for at in gaps if at < start
        )
        return any(start <= at <= symptom.index for at in gaps) or any(at_program_scope)

    def was_asked_for(self, symptom: Symptom, trial: Trial) -> bool:
        """Whether options that a host controls led to this refusal, or to this bad directive."""
        is_free = self._lab.survey.is_free
        if symptom.kind == "refusal" or isinstance(symptom.error, HeaderError):
            decisions = self._repairs.decisions(symptom, trial)
            return any(is_free(name) for each in decisions for name in each.causes)
        lacks_a_value = re.search("an include needs|divides by zero", symptom.message)
        return bool(lacks_a_value and symptom.error and any(map(is_free, symptom.error.symbols)))


def may_be_an_echo(symptom: Symptom, trial: Trial, faults: Collection[Symptom]) -> bool:
    """Whether a wrong guess has already spoilt this place, or a declaration before it."""
    end = symptom.index or 0
    before = range(function_start(trial.expansion.tokens, end) if end else 0, end)
    earlier = takewhile(lambda other: other is not symptom, trial.symptoms.values())
    return any(
        other.site == symptom.site
        or (symptom.kind == "undeclared" and other.index in before and options_read([other.token]))
        for other in earlier
        if other not in faults
    )


def _may_come_from_outside(name: str, trial: Trial) -> bool:
    # A type that had to be made up shows that the host puts code in front of this file.
    is_a_part = any(is_type(rest) and not looks_like_macro(n) for n, rest in trial.defines.items())
    return is_a_part or looks_like_macro(name) or _VENDOR.fullmatch(name) is not None
