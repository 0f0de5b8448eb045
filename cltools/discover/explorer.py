"""Derive option sets for a file that has no spec.

Start from no options, and supply what the code lacks. For each condition that has so far come out
only one way, change the options until it comes out the other, and supply again. Then, for each set
of kernels, combine its switches in pairs, and try the other members of each family of macros that
a value selects by pasting. `judge` decides which of the errors on the way are the file's.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from typing import Generic, Literal, TypeVar, get_args

from msgspec import Struct

from cltools.discover.companions import Companions, StartAgain
from cltools.discover.defines import Changes, Defines, as_options, changed
from cltools.discover.flips import Flipper
from cltools.discover.guesses import Guesses
from cltools.discover.host import Host
from cltools.discover.judge import Judge
from cltools.discover.members import Members
from cltools.discover.repairs import Repairs
from cltools.discover.supply import Supplier
from cltools.discover.survey import guards_a_kernel
from cltools.discover.trial import MOST_WORK, Compiler, Lab, OutOfWork, Site, Symptom, Trial
from cltools.preprocess.expansion import Decision
from cltools.preprocess.lexing import Piece
from cltools.spec.pairwise import covering_rows
from cltools.spec.variant import Variant

_MOST_RESTARTS = 16
_VALUES_PAIRED = 2
_ATTEMPTS_AT_AN_ARM = 2

T = TypeVar("T")
Outcome = tuple[Piece, bool]
# The last step to take.
Depth = Literal["arms", "pairs", "members"]


class Derived(Struct, Generic[T], frozen=True):
    defines: Defines
    kernels: frozenset[str]
    # Where the file is at fault under these options, and whether they cause other errors too.
    faults: frozenset[Site]
    is_misguessed: bool
    # Whether it reached an arm that none before it had.
    is_new: bool
    # What the caller's `observe` made of the build.
    seen: T


class Exploration(Struct, Generic[T], frozen=True):
    # The variant that was given, with any folders and files that it turned out to need.
    base: Variant
    derived: tuple[Derived[T], ...]
    choices: frozenset[frozenset[str]]
    # The first error that no guess got past, if any, and how many arms lie behind such errors.
    obstacle: str
    unbuilt_arms: int
    is_finished: bool
    lab: Lab


def explore(
    compiler: Compiler,
    base: Variant,
    observe: Callable[[Trial], T],
    host: Host | None = None,
    depth: Depth = "members",
) -> Exploration[T]:
    """Builds are too large to keep, so `observe` takes from each what the caller wants."""
    host = Host(()) if host is None else host
    restarts = 0
    consulted: list[str] = []
    while True:
        lab = Lab(compiler, base, MOST_WORK)
        lab.consulted = consulted
        companions = Companions(lab, host, restarts < _MOST_RESTARTS)
        try:
            return _Explorer(lab, companions, observe).run(depth)
        except StartAgain as again:
            base, restarts = again.base, restarts + 1


class _Explorer(Generic[T]):
    def __init__(self, lab: Lab, companions: Companions, observe: Callable[[Trial], T]) -> None:
        self._observe = observe
        self._obstacle = ""
        self._lab = lab
        guesses = Guesses(lab.survey)
        self._flipper = Flipper(lab, guesses.first)
        self._supplier = Supplier(lab, guesses, companions)
        self._judge = Judge(lab, guesses, self._supplier, Repairs(lab, guesses, self._flipper))
        self._members = Members(lab, self._supplier, self._judge)
        self._derived: dict[str, Derived[T]] = {}
        # Those of them that were reached only by builds that a wrong guess spoilt, and how.
        self._unsound: dict[Outcome, str] = {}
        self._simplified: set[Site] = set()
        self._reached: set[Outcome] = set()
        self._attempts: dict[Outcome, list[Changes]] = {}
        self._waiting: deque[tuple[Defines, Changes, Outcome]] = deque()
        # For each set of kernels: its first options, and the changes that were made under it.
        self._starts: dict[frozenset[str], Defines] = {}
        self._switches: dict[frozenset[str], list[Changes]] = {}

    def run(self, depth: Depth) -> Exploration[T]:
        is_finished = False
        with suppress(OutOfWork):
            self._visit({})
            self._reach_arms()
            for phase in (self._pair_switches, self._try_members)[: get_args(Depth).index(depth)]:
                for kernels, start in list(self._starts.items()):
                    if kernels or len(self._starts) == 1:
                        phase(kernels, start)
                self._reach_arms()
            is_finished = not self._lab.gave_up
        derived = tuple(self._derived.values())
        choices = frozenset(self._judge.choices)
        unbuilt = [why for (arm, taken), why in self._unsound.items() if taken or arm.next_arm]
        obstacle = next(iter(unbuilt), self._obstacle)
        return Exploration(
            self._lab.base, derived, choices, obstacle, len(unbuilt), is_finished, self._lab
        )

    def _visit(self, defines: Defines, is_wanted: Callable[[Trial], bool] = bool) -> Trial:
        trial = self._judge.settled(self._supplier.supplied(defines), is_wanted)
        self._record(trial)
        for fault in self._judge.faults_in(trial):
            if fault.site not in self._simplified:
                simplest = self._judge.simplest(trial, fault)
                self._simplified.update(each.site for each in self._judge.faults_in(simplest))
                self._record(simplest)
        return trial

    def _record(self, trial: Trial) -> None:
        faults = self._judge.faults_in(trial)
        is_misguessed = len(faults) < len(trial.symptoms)
        obstacle = _obstacle(trial, faults) if is_misguessed or trial.program is None else ""
        self._obstacle = self._obstacle or obstacle
        if trial.program is None and not faults:
            return
        sites = frozenset(fault.site for fault in faults)
        self._starts.setdefault(trial.kernels, trial.defines)
        decisions = trial.expansion.decisions
        outcomes = dict.fromkeys((each.directive, each.taken) for each in decisions)
        new = [outcome for outcome in outcomes if outcome not in self._reached]
        self._reached.update(new)
        if is_misguessed:
            self._unsound |= dict.fromkeys(new, obstacle)
        else:
            self._unsound = {key: why for key, why in self._unsound.items() if key not in outcomes}
        if (options := as_options(trial.defines)) not in self._derived:
            self._derived[options] = Derived(
                trial.defines, trial.kernels, sites, is_misguessed, bool(new), self._observe(trial)
            )
        for decision in decisions:
            goal = decision.directive, not decision.taken
            if self._is_open(goal) and self._is_worth_flipping(decision):
                tried = self._attempts.setdefault(goal, [])
                if len(tried) < _ATTEMPTS_AT_AN_ARM:
                    flips = self._flipper.flips(decision, trial.expansion, trial.defines)
                    tried.append(flips[0] if flips else {})
                    self._waiting += ((trial.defines, changes, goal) for changes in flips)

    def _is_open(self, goal: Outcome) -> bool:
        return goal not in self._reached or goal in self._unsound

    def _is_worth_flipping(self, decision: Decision) -> bool:
        arm, survey = decision.directive, self._lab.survey
        entered = arm.next_arm if decision.taken else arm
        if entered in survey.refusing and (entered is arm or entered.name == "else"):
            return False
        # No host passes a value that none of a list of cases takes.
        is_last_case = entered is None and arm.name == "elif" and "==" in arm.text
        return arm not in survey.defaulting and not is_last_case

    def _reach_arms(self) -> None:
        while self._waiting:
            defines, changes, goal = self._waiting.popleft()
            if self._is_open(goal):
                trial = self._visit(changed(defines, changes), lambda each: _has(each, goal))  # noqa: B023
                if not guards_a_kernel(goal[0]):
                    start = self._starts.get(trial.kernels, defines)
                    path = {k: v for k, v in defines.items() if k not in start and v in ("", "=1")}
                    self._switches.setdefault(trial.kernels, []).append({**path, **changes})

    def _axes(self, kernels: frozenset[str], start: Defines) -> dict[frozenset[str], list[Changes]]:
        """Changes to the same macros exclude each other, so they are values of one axis."""
        trial = self._lab.trial(start)
        own = [
            changes
            for decision in {each.directive: each for each in trial.expansion.decisions}.values()
            if self._is_worth_flipping(decision) and not guards_a_kernel(decision.directive)
            for changes in self._flipper.flips(decision, trial.expansion, start)
        ]
        axes: dict[frozenset[str], list[Changes]] = {}
        for changes in (*own, *self._switches.get(kernels, ())):
            values = axes.setdefault(frozenset(changes), [{}])
            if changes not in values and len(values) <= _VALUES_PAIRED:
                values.append(changes)
        return axes

    def _pair_switches(self, kernels: frozenset[str], start: Defines) -> None:
        axes = self._axes(kernels, start)
        held: list[Defines] = []

        def has_the_kernels(trial: Trial) -> bool:
            return trial.kernels >= kernels

        def try_together(*parts: Changes) -> None:
            changes = {name: rest for part in parts for name, rest in part.items()}
            trial = self._visit(changed(start, changes), has_the_kernels)
            if trial.program and len(trial.symptoms) == len(self._judge.faults_in(trial)):
                held.append(trial.defines)

        for row in covering_rows(axes)[1:]:
            try_together(*row.values())
        # Rows that the file refused, or that had to be changed, leave some pairs untried.
        for first, second in _pairs(axes):
            if not any(_agrees(defines, {**first, **second}) for defines in held):
                try_together(first, second)

    def _try_members(self, kernels: frozenset[str], start: Defines) -> None:
        for trial in self._members.trials(start):
            self._record(trial)


def _obstacle(trial: Trial, faults: list[Symptom]) -> str:
    first = min(trial.symptoms.values(), key=faults.__contains__, default=None)
    if first is None:
        return trial.expansion.diagnostics[0].message
    said = f"{first.message} is not defined" if first.kind == "undeclared" else first.message
    return f"{first.site[0]}:{first.site[1]}: {said}"


def _has(trial: Trial, outcome: Outcome) -> bool:
    return any((each.directive, each.taken) == outcome for each in trial.expansion.decisions)


def _pairs(axes: dict[frozenset[str], list[Changes]]) -> Iterator[tuple[Changes, Changes]]:
    for first, second in combinations(axes, 2):
        if first.isdisjoint(second):
            yield axes[first][1], axes[second][1]


def _agrees(defines: Defines, changes: Changes) -> bool:
    """A value that was only adjusted still counts as the switch being on."""
    return all((name in defines) == (rest is not None) for name, rest in changes.items())
