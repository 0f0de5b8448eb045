"""The work-item functions of one launch, as terms over its global ids."""

from math import prod

from cltools.bounds.terms import Term, Terms
from cltools.spec.launch import Launch

DIMENSIONS = 3
_UNCHOSEN = "the work-group size, which this launch leaves to the driver (give `local`)"


def work_item_functions(terms: Terms, launch: Launch) -> dict[str, tuple[Term, ...]]:
    """Each function's value by dimension, or its one value if it takes none."""
    sizes = launch.global_size or ()
    groups = launch.local_size or (None,) * len(sizes)
    unused = [(1, 1)] * (DIMENSIONS - len(sizes))
    axes = [
        _axis(terms, n, *pair) for n, pair in enumerate([*zip(sizes, groups, strict=True), *unused])
    ]
    functions = {name: tuple(axis[name] for axis in axes) for name in axes[0]}
    for scope in ("global", "local"):
        flat: Term = 0
        for axis in reversed(axes):
            flat = terms.add(
                terms.multiply(flat, axis[f"get_{scope}_size"]), axis[f"get_{scope}_id"]
            )
        functions[f"get_{scope}_linear_id"] = (terms.wrap(flat, 64, signed=False),)
    members = prod(launch.local_size or sizes)
    reason = "the sub-group size, which the device chooses"
    functions["get_sub_group_id"] = (terms.leaf("unknown", reason, 0, members - 1),)
    functions["get_sub_group_local_id"] = (terms.leaf("unknown", reason, 0, members - 1),)
    functions["get_work_dim"] = (len(sizes),)
    return functions


def _axis(terms: Terms, dimension: int, size: int, group: int | None) -> dict[str, Term]:
    position = terms.leaf("index", f"get_global_id({dimension})", 0, size - 1)
    width: Term
    if group is None:
        within, which = (terms.leaf("unknown", _UNCHOSEN, 0, size - 1) for _ in range(2))
        width, count = (terms.leaf("unknown", _UNCHOSEN, 1, size) for _ in range(2))
        enqueued = width
    else:
        within, which = terms.modulo(position, group), terms.floor_divide(position, group)
        enqueued, count = group, -(-size // group)
        # Where uneven groups are allowed, the last one is smaller.
        width = terms.select(terms.at_least(position, size - size % group), size % group, group)
    return {
        "get_global_id": position,
        "get_global_size": size,
        "get_global_offset": 0,
        "get_local_id": within,
        "get_local_size": width,
        "get_enqueued_local_size": enqueued,
        "get_group_id": which,
        "get_num_groups": count,
    }
