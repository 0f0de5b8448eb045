"""The work-item functions of one launch, as terms over its global ids."""

from collections.abc import Sequence
from math import prod

from cltools.bounds.nodes import Conditions, Term, high
from cltools.bounds.terms import Terms

DIMENSIONS = 3
_UNCHOSEN = "the work-group size, which this launch leaves to the driver"


class WorkItems:
    """`is_even` says that a work-group size which the driver picks divides the launch."""

    def __init__(
        self,
        terms: Terms,
        sizes: Sequence[Term],
        groups: Sequence[int] | None,
        offsets: Sequence[Term] | None,
        is_even: bool,
    ) -> None:
        self._terms = terms
        self._is_even = is_even
        count = len(sizes)
        widths: Sequence[int | None] = groups or [None for _ in sizes]
        given = zip(sizes, widths, offsets or [0] * count, strict=True)
        unused = [(1, 1, 0)] * (DIMENSIONS - count)
        axes = [self._axis(n, *each) for n, each in enumerate([*given, *unused])]
        # Each function's value by dimension, or its one value if it takes none.
        self.functions = {name: tuple(axis[name] for axis in axes) for name in axes[0]}
        positions = [terms.subtract(a["get_global_id"], a["get_global_offset"]) for a in axes]
        self.members = prod(groups or map(high, sizes))
        # Whether every work-group has that many.
        self.is_fixed = groups is not None and is_even
        self.functions |= {
            "get_global_linear_id": (self._flat(positions, "get_global_size"),),
            "get_local_linear_id": (self._flat(self.functions["get_local_id"], "get_local_size"),),
            "get_work_dim": (count,),
        }
        self.ids = self.functions["get_global_id"][:count]
        # An id's interval already says this, unless the size is itself a term.
        ends = zip(sizes, positions, strict=False)
        within = (terms.at_least(size, terms.add(position, 1)) for size, position in ends)
        self.path: Conditions = tuple(condition for condition in within if condition != 1)

    def with_sub_groups(self, size: int | None) -> dict[str, tuple[Term, ...]]:
        """All the functions. `size` is the sub-group size that the kernel requires, if any."""
        reason = "how the device forms sub-groups"
        widest, count = min(size or self.members, self.members), -(-self.members // (size or 1))
        ends = {
            "get_sub_group_id": (0, count - 1),
            "get_sub_group_local_id": (0, widest - 1),
            "get_sub_group_size": (
                widest if self.members % widest == 0 and self.is_fixed and size else 1,
                widest,
            ),
            "get_num_sub_groups": (count if self.is_fixed and size else 1, count),
        }
        if size and size <= self.members:
            ends["get_max_sub_group_size"] = size if self.is_fixed else 1, size
        leaves = {name: (self._terms.leaf("unknown", reason, *ends[name]),) for name in ends}
        return self.functions | leaves

    def _flat(self, ids: Sequence[Term], sizes: str) -> Term:
        flat: Term = 0
        for position, size in reversed([*zip(ids, self.functions[sizes], strict=True)]):
            flat = self._terms.add(self._terms.multiply(flat, size), position)
        return self._terms.wrap(flat, 64, signed=False)

    def _axis(self, dimension: int, size: Term, group: int | None, offset: Term) -> dict[str, Term]:
        terms = self._terms
        position = terms.leaf("index", f"get_global_id({dimension})", 0, high(size) - 1)
        enqueued = group or terms.leaf("choice", _UNCHOSEN, 1, high(size))
        if group is None and not (self._is_even and isinstance(size, int)):
            enqueued = terms.leaf("unknown", _UNCHOSEN, 1, high(size))
        width, count = enqueued, terms.divided("/", size, enqueued)
        if not self._is_even:
            # The last group may be smaller.
            rest = terms.divided("%", size, enqueued)
            is_last = terms.at_least(position, terms.subtract(size, rest))
            width = terms.select(is_last, rest, enqueued)
            count = terms.add(terms.divided("/", terms.add(size, -1), enqueued), 1)
        return {
            "get_global_id": terms.wrap(terms.add(position, offset), 64, signed=False),
            "get_global_size": size,
            "get_global_offset": offset,
            "get_local_id": terms.divided("%", position, enqueued),
            "get_local_size": width,
            "get_enqueued_local_size": enqueued,
            "get_group_id": terms.divided("/", position, enqueued),
            "get_num_groups": count,
        }
