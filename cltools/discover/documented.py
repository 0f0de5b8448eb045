"""Try the values that a kernel's own comment lists for a macro, as in `N0 = 2, 4, 8`.

Those are not made up. An error in that kernel is heard like any other, but changing that macro is
no cure for it.
"""

import re
from collections.abc import Iterator

from cltools.discover.defines import Defines, changed, is_number
from cltools.discover.judge import Judge
from cltools.discover.spans import closing, statement_around
from cltools.discover.supply import Supplier
from cltools.discover.trial import Lab, Trial
from cltools.preprocess.origins import position, written

_LIST = re.compile(r"\b(\w+)\s*[=:]\s*[({]?\s*(\d+(?:\s*,\s*\d+)+)")


class Documented:
    def __init__(self, lab: Lab, supplier: Supplier, judge: Judge) -> None:
        self._lab = lab
        self._supplier = supplier
        self._judge = judge
        self._done: set[str] = set()

    def trials(self, start: Defines) -> Iterator[Trial]:
        """Those that show a fault. Only a list's ends are tried: it is mostly a size."""
        first = self._lab.trial(start)
        for kernel in sorted(first.kernels - self._done) if not first.symptoms else ():
            self._done.add(kernel)
            for name, listed in _LIST.findall(_comment_before(kernel, first)):
                values = sorted(map(int, listed.split(",")))
                for value in (values[-1], values[0]) if is_number(start.get(name, "")) else ():
                    trial = self._supplier.supplied(changed(start, {name: f"={value}"}))
                    if trial.symptoms and self._convicts(trial, kernel, name):
                        yield trial

    def _convicts(self, trial: Trial, kernel: str, name: str) -> bool:
        if not trial.program or kernel not in trial.kernels:
            return False
        tokens = trial.expansion.tokens
        brace = statement_around(tokens, trial.program.kernels[kernel].name_index)[-1]
        body = range(brace, closing(tokens, brace))
        own = next((each for each in trial.symptoms.values() if each.index in body), None)
        return own is not None and self._judge.stands(own, trial, name)


def _comment_before(kernel: str, trial: Trial) -> str:
    assert trial.program is not None
    tokens = trial.expansion.tokens
    head = statement_around(tokens, trial.program.kernels[kernel].name_index)
    start = written(tokens[head.start])
    above = "\n".join(start.source.text.split("\n")[: position(start)[0] - 1]).rstrip()
    return above[above.rfind("/*") :] if above.endswith("*/") else ""
