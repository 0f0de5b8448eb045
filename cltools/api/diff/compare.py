"""Compare every variant that could differ, and put equal edits together."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.diff.edits import Edit
from cltools.api.diff.old_tree import OldTree
from cltools.api.diff.revision import Revision
from cltools.api.diff.selection import Pair, suspects
from cltools.api.processes import in_chunks
from cltools.spec.load import Flags
from cltools.spec.variant import Variant

if TYPE_CHECKING:
    from cltools.api.diff.sides import VariantDiff


class Change(Struct, frozen=True):
    """One edit, with the variants that have it and the kernels that it bears on in those."""

    edit: Edit
    variants: list["VariantDiff"]
    kernels: dict[str, None]


class Comparison(Struct, frozen=True):
    commit: str
    # Only those of the files that read something which changed.
    variants: tuple["VariantDiff", ...] = ()
    changes: tuple[Change, ...] = ()
    renamed: tuple[Pair, ...] = ()
    notes: tuple[str, ...] = ()

    def exit_status(self) -> int:
        statuses = {each.status for each in self.variants} - {"same"}
        return 2 if statuses == {"not compared"} else int(bool(statuses))


def compare(
    name: str, paths: Sequence[str], flags: Flags, *, use_cache: bool = True, processes: int = 1
) -> Comparison:
    """It changes the working folder while it reads the old side, so it is not for threads."""
    revision = Revision(name)
    pairs, consulted = suspects(revision, paths, flags, use_cache)
    notes = tuple(
        f"The submodule {os.path.relpath(path)} lacks its old commit, so it counts as it is today."
        for path in revision.unknown
    )
    if not pairs:
        return Comparison(revision.commit, notes=notes)
    with TemporaryDirectory(prefix="cltools-") as scratch:
        tree = OldTree(os.path.realpath(scratch), revision.root, os.getcwd())
        tree.fill(revision, [*consulted, *filter(None, (pair.old for pair in pairs))])
        work = partial(_compare_all, tree, flags, use_cache)
        variants = tuple(
            each for found in in_chunks(work, pairs, processes, 1, _lost) for each in found
        )
    renamed = tuple(pair for pair in pairs if pair.old and pair.new and pair.old != pair.new)
    return Comparison(revision.commit, variants, tuple(_changes(variants)), renamed, notes)


def _lost(pair: Pair, reason: str) -> list["VariantDiff"]:
    from cltools.api.diff.sides import VariantDiff

    file = pair.new or pair.old or ""
    return [VariantDiff(Variant(id=file, file=file), "not compared", reason=reason)]


def _compare_all(
    tree: OldTree, flags: Flags, use_cache: bool, pairs: Sequence[Pair]
) -> list[list["VariantDiff"]]:
    from cltools.api.diff.sides import Sides  # with nothing to compare, no stage is loaded

    sides = Sides(tree, flags, use_cache)
    return [list(_once_each(sides.compare(pair))) for pair in pairs]


def _once_each(diffs: Sequence["VariantDiff"]) -> Iterator["VariantDiff"]:
    """A row stands against several old ones if an axis went away."""
    by_id: dict[object, list[VariantDiff]] = {}
    for diff in diffs:
        by_id.setdefault((diff.variant.id, diff.status == "removed"), []).append(diff)
    for alike in by_id.values():
        worst = max(alike, key=lambda diff: (diff.status == "changed", diff.status != "same"))
        yield replace(worst, edits=tuple(edit for diff in alike for edit in diff.edits))


def _changes(variants: Sequence["VariantDiff"]) -> list[Change]:
    changes: dict[object, Change] = {}
    for each in variants:
        for edit, kernels in each.edits:
            change = changes.setdefault(edit.identity, Change(edit, [], {}))
            change.kernels.update(dict.fromkeys(kernels))
            if not change.variants or change.variants[-1] is not each:
                change.variants.append(each)
    # What breaks a host comes first.
    return sorted(
        changes.values(),
        key=lambda change: (
            (change.edit.subject, change.edit.status)
            not in (("error", "added"), ("kernel", "removed"))
        ),
    )
