"""Try each macro of a family that an option selects by pasting, as `LOAD_ ## N` selects LOAD_2.

The file offers these values, but a kernel need not take them all: most stop at some size. So an
error counts only if it comes through the selected macro, and that macro does not even parse, or
the members on both sides of it build.
"""

from collections.abc import Iterator
from itertools import takewhile

from cltools.discover.defines import Defines, changed, value_of
from cltools.discover.families import Shape, common_values, selectors, shapes_by_macro
from cltools.discover.judge import Judge
from cltools.discover.supply import Supplier
from cltools.discover.trial import Lab, Symptom, Trial
from cltools.preprocess.origins import calls_behind

_MOST_MEMBERS = 16


class Members:
    def __init__(self, lab: Lab, supplier: Supplier, judge: Judge) -> None:
        self._lab = lab
        self._supplier = supplier
        self._judge = judge
        self._tried: set[Shape] = set()

    def trials(self, start: Defines) -> Iterator[Trial]:
        """Those that build, or that show a fault."""
        first = self._lab.trial(start)
        if len(first.symptoms) > len(self._judge.faults_in(first)):
            return
        for name, shapes in _families(first).items():
            if not self._tried.issuperset(map(_without_names, shapes)):
                self._tried.update(map(_without_names, shapes))
                values = common_values(shapes, name, first)
                yield from self._try(name, values[:_MOST_MEMBERS], start, first)

    def _try(self, name: str, values: list[str], start: Defines, first: Trial) -> Iterator[Trial]:
        suspects: list[tuple[int, Defines]] = []
        for position, value in enumerate(values):
            trial = self._supplier.supplied(changed(start, {name: f"={value}"}))
            news = _news(trial, first)
            # Another size may have to grow with this one.
            if {each.kind for each in news} == {"type"} and (
                wider := self._roomier(name, trial, first)
            ):
                trial, start = wider, wider.defines
                news = _news(trial, first)
            if not news:
                yield trial
            elif all(each.kind != "undeclared" for each in news):
                suspects.append((position, trial.defines))
        for position, defines in suspects:
            yield from self._judged(name, values, position, defines, first)

    def _roomier(self, name: str, trial: Trial, first: Trial) -> Trial | None:
        value = value_of(trial.defines[name])
        if not value.isdigit():
            return None
        size = next((size for size in (8, 16) if size >= int(value)), None)
        for other in _families(first):
            if size and other != name and trial.defines[other] in ("=2", "=4"):
                roomier = self._lab.trial(changed(trial.defines, {other: f"={size}"}))
                if len(roomier.symptoms) < len(trial.symptoms) or not _news(roomier, first):
                    return roomier
        return None

    def _judged(
        self, name: str, values: list[str], position: int, defines: Defines, first: Trial
    ) -> Iterator[Trial]:
        trial = self._lab.trial(defines)
        through = [each for each in _news(trial, first) if name in selectors(each.token)]
        if not through:
            return

        def builds_with(value: str) -> bool:
            return not _news(self._lab.trial(changed(defines, {name: f"={value}"})), first)

        def is_a_hole() -> bool:
            if not (values[position].isdigit() and 0 < position < len(values) - 1):
                return False
            after = values[position + 1 :]
            is_vector_size = values[position] in ("1", "3")
            return (
                not is_vector_size and builds_with(values[position - 1]) and builds_with(after[0])
            )

        broken = [each for each in through if each.kind != "type" and not each.token.parts]
        for symptom in broken or (through if is_a_hole() else ()):
            self._judge.convict(symptom)
            yield trial


def _without_names(shape: Shape) -> Shape:
    """Only text up to the gap tells families apart: what follows is often another size."""
    return tuple(takewhile(lambda part: isinstance(part, str), shape)) or shape


def _families(trial: Trial) -> dict[str, list[Shape]]:
    """For each made-up macro, the shapes of the macro names that it was pasted into."""
    return shapes_by_macro((call.name for call in calls_behind(trial.expansion.tokens)), trial)


def _news(trial: Trial, first: Trial) -> list[Symptom]:
    return [each for key, each in trial.symptoms.items() if key not in first.symptoms]
