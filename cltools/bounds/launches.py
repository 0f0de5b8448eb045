"""The bounds pass over one launch: a verdict for every access that some work-item can reach."""

from msgspec import Struct

from cltools.bounds.machine import Access, TooManySteps, Unsupported
from cltools.bounds.statements import Evaluator
from cltools.bounds.verdicts import Judge, Unproved, Verdict, Violated
from cltools.semantics.program import Program
from cltools.spec.call import Call, Memory


class Judged(Struct, frozen=True):
    """One access as written, reached through one chain of calls, at its worst."""

    access: Access
    verdict: Verdict


def judge_launch(program: Program, call: Call) -> list[Judged] | Unsupported:
    try:
        try:
            evaluator = _evaluate(program, call, may_unroll=True)
        except TooManySteps:
            evaluator = _evaluate(program, call, may_unroll=False)
    except Unsupported as obstacle:
        return obstacle
    dimensions = len(call.launch.global_size or ())
    judge = Judge(evaluator.terms, evaluator.work_items["get_global_id"][:dimensions])
    worst: dict[object, Judged] = {}
    for access in dict.fromkeys(evaluator.accesses):
        key = access.site, access.kind, access.address.region
        worst[key] = _worse(worst.get(key), Judged(access, judge.verdict(access)))
    return list(worst.values())


def _evaluate(program: Program, call: Call, may_unroll: bool) -> Evaluator:
    """Take buffers to be only read, and start again without each one that turns out not to be."""
    tensors = {
        parameter.name: argument.tensor or parameter.name
        for parameter, argument in zip(call.parameters, call.arguments, strict=True)
        if isinstance(argument, Memory)
    }
    # After another launch, nothing is known about any buffer.
    written = frozenset(tensors if call.launch.after else ())
    while True:
        evaluator = Evaluator(call, may_unroll)
        evaluator.launch(program, written)
        targets = {each.address.region for each in evaluator.accesses if each.kind == "write"}
        hit = {tensors[r.name] for r in evaluator.inputs if r in targets or None in targets}
        stale = {region.name for region in evaluator.inputs if tensors[region.name] in hit}
        read = {each.address.region for each in evaluator.accesses if each.kind == "read"}
        if not any(region and region.name in stale for region in read):
            return evaluator
        written |= stale


def _worse(known: Judged | None, new: Judged) -> Judged:
    if known is None or known.verdict is None:
        return new
    first, second = known.verdict, new.verdict
    if not isinstance(second, Violated):
        return known
    if isinstance(first, Unproved):
        return new
    before, past = (
        max(first.bytes_before, second.bytes_before),
        max(first.bytes_past, second.bytes_past),
    )
    furthest = known if max(first.bytes_before, first.bytes_past) == max(before, past) else new
    assert isinstance(furthest.verdict, Violated)
    return Judged(furthest.access, furthest.verdict._replace(bytes_before=before, bytes_past=past))
