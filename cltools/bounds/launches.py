"""The bounds pass over one launch: a verdict for every access that some work-item can reach."""

import re

from msgspec import Struct

from cltools.bounds.machine import Access, TooManySteps, Unsupported
from cltools.bounds.statements import Evaluator
from cltools.bounds.terms import is_exact
from cltools.bounds.verdicts import Judge, Unproved, Verdict, Violated
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.spec.call import Call, Memory


class Judged(Struct, frozen=True):
    """One access as written, reached through one chain of calls, at its worst."""

    access: Access
    verdict: Verdict


def judge_launch(program: Program, expansion: Expansion, call: Call) -> list[Judged] | Unsupported:
    if program.doubts:
        return Unsupported(*program.doubts[0])
    for index, pragma in expansion.pragmas:
        if re.match(r"#pragma\s+pack\b", pragma):
            return Unsupported(
                min(index, len(expansion.tokens) - 1), "`#pragma pack` is not followed"
            )
    try:
        try:
            evaluator = _evaluate(program, call, may_unroll=True)
        except TooManySteps:
            evaluator = _evaluate(program, call, may_unroll=False)
    except Unsupported as obstacle:
        return obstacle
    dimensions = len(call.launch.global_size or ())
    judge = Judge(
        evaluator.terms, evaluator.queries, evaluator.work_items["get_global_id"][:dimensions]
    )
    worst: dict[object, Judged] = {}
    for access in dict.fromkeys(evaluator.accesses):
        key = access.site, access.kind, access.address.region
        known = worst.get(key)
        # An inexact address cannot convict, so it has nothing to add to "unproved".
        if not (
            known and isinstance(known.verdict, Unproved) and not is_exact(access.address.offset)
        ):
            worst[key] = _worse(known, Judged(access, judge.verdict(access)))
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
    convicted = [
        (each.access, each.verdict) for each in (known, new) if isinstance(each.verdict, Violated)
    ]
    if not convicted or new.verdict is None:
        return known
    access, furthest = max(
        convicted, key=lambda pair: max(pair[1].bytes_before, pair[1].bytes_past)
    )
    overall = furthest._replace(
        bytes_before=max(verdict.bytes_before for _, verdict in convicted),
        bytes_past=max(verdict.bytes_past for _, verdict in convicted),
        is_partial=len(convicted) == 1 or any(verdict.is_partial for _, verdict in convicted),
    )
    return Judged(access, overall)
