"""Tell the file's own faults from those that made-up options caused.

A symptom is the file's fault only if it outlasts every attempt to cure it while its line is still
compiled. Other values cure it, or another macro with a value does: then the guess was wrong. Either
of two switches cures it: then the host must choose one. A guess that only holds a place stands
near it: then nothing is known. What a single switch cures is still a fault, since that is a
combination that the file offers and cannot build.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import filterfalse

from cltools.discover.defines import SWITCH, Changes, changed
from cltools.discover.excuses import Excuses, may_be_an_echo
from cltools.discover.guesses import Guesses
from cltools.discover.repairs import Repairs
from cltools.discover.supply import Supplier
from cltools.discover.trial import Lab, Site, Symptom, Trial, site_of
from cltools.preprocess.origins import written

_MOST_STEPS = 40
_HEARINGS_OF_ONE_PLACE = 3

Wanted = Callable[[Trial], bool]


class Judge:
    def __init__(self, lab: Lab, guesses: Guesses, supplier: Supplier, repairs: Repairs) -> None:
        self._lab = lab
        self._guesses = guesses
        self._supplier = supplier
        self._repairs = repairs
        self._excuses = Excuses(lab, repairs)
        self._hearings: Counter[tuple[Site, str]] = Counter()
        self._cures: dict[tuple[Site, str], Changes] = {}
        self._faults: set[tuple[Site, str]] = set()
        # Sets of switches, of which the host must pass one.
        self.choices: set[frozenset[str]] = set()

    def faults_in(self, trial: Trial) -> list[Symptom]:
        return [
            each for each in trial.symptoms.values() if (each.site, each.message) in self._faults
        ]

    def convict(self, symptom: Symptom) -> None:
        self._faults.add((symptom.site, symptom.message))

    def simplest(self, trial: Trial, fault: Symptom) -> Trial:
        """The trial with each macro taken away that the fault does not need."""
        for name in sorted(trial.defines, key=lambda name: trial.defines[name] != SWITCH):
            other = self._lab.trial(changed(trial.defines, {name: None}))
            is_same = fault.key in other.symptoms and other.symptoms.keys() <= trial.symptoms.keys()
            if is_same and len(other.expansion.diagnostics) <= len(trial.expansion.diagnostics):
                trial = other
        return trial

    def settled(self, trial: Trial, is_wanted: Wanted) -> Trial:
        """The nearest trial with the fewest symptoms of which `is_wanted` still holds."""
        heard: set[tuple[Site, str]] = set()
        for _ in range(_MOST_STEPS):
            faults = self.faults_in(trial)
            unheard = (
                s for key, s in trial.symptoms.items() if key not in heard and s not in faults
            )
            if (symptom := next(unheard, None)) is None:
                break
            heard.add(symptom.key)
            trial = self._hear(symptom, trial, is_wanted) or trial
        return trial

    def _hear(self, symptom: Symptom, trial: Trial, is_wanted: Wanted) -> Trial | None:
        """A better trial if there is one. Otherwise the symptom may have been found a fault."""
        is_cured = False

        def attempt(changes: Changes) -> Trial | None:
            nonlocal is_cured
            other = self._cured(symptom, trial, changes)
            is_cured = is_cured or other is not None
            if other is None or not is_wanted(other) or not _is_better(other, trial):
                return None
            self._cures[symptom.key] = changes
            for name, rest in changes.items():
                self._guesses.prefer(name, [rest] if rest else [])
            return other

        if symptom.key in self._cures and (better := attempt(self._cures[symptom.key])):
            return better
        if self._hearings[symptom.key] >= _HEARINGS_OF_ONE_PLACE:
            return None
        is_unknowable = self._excuses.is_unknowable(symptom, trial)
        arms = list(self._repairs.other_arms(symptom, trial))
        switches = [each for each in arms if self._only_switches(each)]
        others = [each for each in arms if each not in switches]
        values = self._repairs.other_values(symptom, trial)
        needs_an_arm = symptom.kind == "refusal" or symptom.token.text in self._lab.survey.internal
        if needs_an_arm:
            self._note_choice(changes for changes in arms if self._cured(symptom, trial, changes))
        for changes in (*arms, *values) if needs_an_arm else (*values, *others):
            if better := attempt(changes):
                return better
        is_spent = is_unknowable or (is_cured and self._hearings[symptom.key] > 0)
        for changes in () if is_spent else self._repairs.last_resorts(symptom, trial):
            if better := attempt(changes):
                return better
        cures = [each for each in switches if self._cured(symptom, trial, each)]
        if is_cured or is_unknowable or self._is_a_choice(symptom, trial, cures):
            if better := next(filter(None, map(attempt, cures)), None):
                return better
        elif not (
            self._excuses.was_asked_for(symptom, trial)
            or may_be_an_echo(symptom, trial, self.faults_in(trial))
        ):
            self.convict(symptom)
        self._hearings[symptom.key] += 1
        return None

    def _cured(self, symptom: Symptom, trial: Trial, changes: Changes) -> Trial | None:
        """The changed trial, if it compiles the symptom's line and does not have the symptom."""
        defines = changed(trial.defines, changes)
        if defines == trial.defines:
            return None
        other = self._supplier.supplied(defines)
        if symptom.key in other.symptoms:
            return None
        if symptom.kind == "refusal":
            return other
        is_live = self._is_still_compiled(symptom, trial, other)
        # A name that is now undefined would hide the symptom, and not cure it.
        news = [each for key, each in other.symptoms.items() if key not in trial.symptoms]
        lines = {site_of(token)[:2] for token in self._repairs.tokens_behind(symptom, trial)}
        is_hidden = symptom.kind == "type" and any(
            each.kind != "type" and each.site[:2] in lines for each in news
        )
        is_renamed = symptom.kind == "undeclared" and any(
            each.kind == "undeclared" and each.message == symptom.message for each in news
        )
        return other if is_live and not is_hidden and not is_renamed else None

    def _is_still_compiled(self, symptom: Symptom, trial: Trial, other: Trial) -> bool:
        site = written(symptom.token)
        if symptom.index is None:
            return self._lab.is_live(site, other)
        # Text that does not parse is not mended by choosing other text.
        is_spelt = symptom.kind != "syntax" or self._lab.is_live(symptom.token, other)
        return other.program is not None and is_spelt and other.has_code_from(site)

    def _only_switches(self, changes: Changes) -> bool:
        """Adding a macro that has a value is supplying it. Anything else is picking an arm."""
        valued = self._lab.survey.valued - self._lab.survey.fallbacks
        return not any(rest is not None and name in valued for name, rest in changes.items())

    def _note_choice(self, cures: Iterable[Changes]) -> bool:
        added = {
            name for changes in cures if None not in changes.values() for name in list(changes)[:1]
        }
        if len(added) > 1:
            self.choices.add(frozenset(added))
        return len(added) > 1

    def _is_a_choice(self, symptom: Symptom, trial: Trial, cures: list[Changes]) -> bool:
        """Whether the host must pass one switch out of several, and the trial has none or two.

        Or whether the trial has a switch that is not this file's to take.
        """
        if self._note_choice(cures):
            return True
        on = [name for name, rest in trial.defines.items() if rest in (SWITCH, "=1")]
        dropped = [name for changes in cures for name in changes if name in on]
        is_redefined = symptom.kind == "type" and re.search(
            "already|defined twice|was declared as", symptom.message
        )
        if any(not self._lab.survey.rivals.get(name, set()).isdisjoint(on) for name in dropped):
            return True
        # A shared header has switches for other files' sake, which this one need not take.
        own = self._lab.files.source(self._lab.base.file)
        for name in filterfalse(own.spells, dropped):
            if self._lab.is_live(
                symptom.token, self._lab.trial(changed(trial.defines, {name: None}))
            ):
                return True
        if dropped and is_redefined and symptom.token.text in trial.functions:
            return True
        for decision in self._repairs.decisions(symptom, trial) if dropped else ():
            for second in (name for name in decision.causes if name in on and name != dropped[0]):
                if any({dropped[0], second} <= choice for choice in self.choices):
                    return True
                one = self._lab.trial(changed(trial.defines, {second: None}))
                none = self._lab.trial(changed(one.defines, {dropped[0]: None}))
                if symptom.key not in one.symptoms and none.symptoms.keys() - one.symptoms.keys():
                    return True
        return False


def _is_better(other: Trial, trial: Trial) -> bool:
    """Getting further counts first: errors that stop the preprocessor hide all the rest."""

    def badness(each: Trial) -> tuple[int, ...]:
        kinds = Counter(symptom.kind for symptom in each.symptoms.values())
        return (
            kinds["refusal"],
            kinds["preprocess"],
            kinds["syntax"] + kinds["undeclared"],
            kinds["type"],
        )

    return badness(other) < badness(trial)
