"""The bounds pass over a variant's launches, as findings and counts."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cltools.api.results import Accesses
from cltools.bounds.launches import judge_launch
from cltools.bounds.machine import Unsupported
from cltools.bounds.rules.out_of_bounds import out_of_bounds
from cltools.bounds.rules.unproved_access import unfollowed_kernel, unproved_access
from cltools.bounds.verdicts import Unproved, Violated
from cltools.diagnostic import Diagnostic
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.spec.call import Call


def check_accesses(
    program: Program, expansion: Expansion, calls: Sequence[Call]
) -> tuple[list[Diagnostic], Accesses]:
    outcomes = [each for call in calls for each in _outcomes(program, expansion, call)]
    counts = Counter(found.severity if found else "proved" for found in outcomes)
    return [*filter(None, outcomes)], Accesses(counts["proved"], counts["error"], counts["warning"])


def _outcomes(program: Program, expansion: Expansion, call: Call) -> Iterator[Diagnostic | None]:
    """For each access, its finding, or None if it is proved."""
    judged = judge_launch(program, expansion, call)
    if isinstance(judged, Unsupported):
        yield unfollowed_kernel(call.launch.kernel, judged, expansion.tokens)
        return
    for each in judged:
        if isinstance(each.verdict, Violated):
            yield out_of_bounds(each.access, each.verdict, expansion.tokens)
        elif isinstance(each.verdict, Unproved):
            yield unproved_access(each.access, each.verdict, expansion.tokens)
        else:
            yield None
