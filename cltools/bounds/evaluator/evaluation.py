"""Evaluate a launch: the accesses that some work-item can reach, or why it cannot be followed."""

import re
from contextlib import suppress
from typing import NamedTuple

from cltools.bounds.evaluator.accesses import Access, TooManySteps, Unsupported
from cltools.bounds.evaluator.loops import UNFOLLOWED
from cltools.bounds.evaluator.state import Region
from cltools.bounds.evaluator.statements import Evaluator
from cltools.bounds.subject import Subject
from cltools.bounds.terms.nodes import needs_input, roots
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Program
from cltools.spec.call import Call, Memory


class Evaluation(NamedTuple):
    accesses: list[Access]
    buffers: dict[Region, Memory]
    # What it took, so that another evaluation of the same kernel can go the same way.
    written: frozenset[str]
    may_unroll: bool
    finds_invariants: bool


def evaluate(subject: Subject, program: Program, expansion: Expansion) -> Evaluation:
    """Raises `Unsupported`."""
    _refuse_doubts(program, expansion)
    try:
        evaluation = _evaluate(subject, program, may_unroll=True)
    except TooManySteps:
        evaluation = _evaluate(subject, program, may_unroll=False)
    positions = {term for each in evaluation.accesses for term in each.positions}
    if any(leaf.name.endswith(UNFOLLOWED) for leaf in roots(*positions)):
        with suppress(TooManySteps):
            return _evaluate(subject, program, evaluation.may_unroll, finds_invariants=True)
    return evaluation


def evaluate_like(
    first: Evaluation, subject: Subject, program: Program, call: Call
) -> list[Access]:
    """The same kernel with other strides."""
    evaluator = Evaluator(subject, first.may_unroll)
    evaluator.ignores_domains, evaluator.finds_invariants = True, first.finds_invariants
    evaluator.launch(program, call, first.written)
    return evaluator.accesses


def _refuse_doubts(program: Program, expansion: Expansion) -> None:
    if program.doubts:
        raise Unsupported(*program.doubts[0])
    for index, pragma in expansion.pragmas:
        if re.match(r"#pragma\s+pack\b", pragma):
            raise Unsupported(
                min(index, len(expansion.tokens) - 1), "`#pragma pack` is not followed"
            )


def _evaluate(
    subject: Subject, program: Program, may_unroll: bool, finds_invariants: bool = False
) -> Evaluation:
    """Take buffers to be only read, and start again if that was wrong and made a difference."""
    call = subject.call
    # After another launch, nothing is known about any buffer.
    written = frozenset(each.name for each in call.parameters if call.launch.after)
    while True:
        evaluator = Evaluator(subject, may_unroll)
        evaluator.finds_invariants = finds_invariants
        evaluator.launch(program, call, written)
        stale = _stale(evaluator)
        if stale.isdisjoint(evaluator.loads.trusted) and not (stale and _uses_inputs(evaluator)):
            return Evaluation(
                evaluator.accesses, evaluator.buffers, written, may_unroll, finds_invariants
            )
        written |= {region.name for region in stale}


def _stale(evaluator: Evaluator) -> set[Region]:
    """The buffers that were read as inputs, and are written under any name."""
    tensors = {region: memory.tensor or region for region, memory in evaluator.buffers.items()}
    targets = {each.region for each in evaluator.accesses if each.kind == "write"}
    hit = {tensor for region, tensor in tensors.items() if region in targets or None in targets}
    read = {each.region for each in evaluator.accesses if each.kind == "read"}
    return {region for region in evaluator.inputs if region in read and tensors[region] in hit}


def _uses_inputs(evaluator: Evaluator) -> bool:
    terms = {term for each in evaluator.accesses for term in (*each.positions, *each.path)}
    return any(map(needs_input, terms))
