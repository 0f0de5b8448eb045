"""One input on both sides: which variant stands against which, and what differs between them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import chdir
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cltools.api.derived_variants import named_variants
from cltools.api.diff.edits import Edit, content, edits
from cltools.api.diff.old_tree import OldTree
from cltools.api.diff.selection import Pair
from cltools.api.frontend import Frontend
from cltools.discover.explorer import explore
from cltools.errors import UsageError
from cltools.grammar.declarations import Declarations
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.rules.bad_option import bad_option
from cltools.preprocess.surface import spelt_kernels, template_placeholder
from cltools.preprocess.tokens import TOKEN
from cltools.semantics.rules.missing_kernel import missing_kernels
from cltools.spec.defines import join_options
from cltools.spec.load import Flags, load_variants
from cltools.spec.variant import Variant

# A macro that stands for itself stays a name, so code that only moved is no different.
_NO_PLACES = "-D__LINE__=__LINE__ -D__FILE__=__FILE__"
_UNSEEN = "its code was edited, but no variant shows it"

Match = tuple[Variant | None, Variant | None]


class VariantDiff(Struct, frozen=True):
    variant: Variant
    status: Literal["same", "changed", "added", "removed", "not compared"]
    # Each with the kernels that it bears on.
    edits: tuple[tuple[Edit, tuple[str, ...]], ...] = ()
    # Those of a variant that only one side has.
    kernels: tuple[str, ...] = ()
    # Why it was not compared, or why being the same may say little.
    reason: str = ""


class Sides:
    def __init__(self, tree: OldTree, flags: Flags, use_cache: bool) -> None:
        self._tree = tree
        self._flags = flags
        self._old, self._new = Frontend(use_cache), Frontend(use_cache)

    def compare(self, pair: Pair) -> list[VariantDiff]:
        new = self._loaded(pair.new)
        try:
            with chdir(self._tree.here):
                old = self._loaded(pair.old)
                matches = list(self._matches(old, new))
                codes = [self._old.files.source(each.file).code for each in old[:1]]
        except UsageError as error:
            stand_ins = new or [Variant(id=os.path.basename(pair.old or ""), file=pair.old or "")]
            reason = f"at that revision, {error}"
            return [VariantDiff(each, "not compared", reason=reason) for each in stand_ins]
        diffs = [diff for match in matches for diff in self._compared(*match)]
        is_one_file = len({each.file for each in new}) == 1
        if codes and is_one_file and all(each.status == "same" for each in diffs):
            now = self._new.files.source(new[0].file).code
            if now != codes[0] and TOKEN.findall(now) != TOKEN.findall(codes[0]):
                return [replace(each, reason=_UNSEEN) for each in diffs]
        return diffs

    def _loaded(self, stem: str | None) -> list[Variant]:
        if stem is None:
            return []
        path = f"{stem}.toml" if os.path.isfile(f"{stem}.toml") else stem
        return list(map(self._tree.confined, load_variants([path], self._flags)))

    def _matches(self, old: list[Variant], new: list[Variant]) -> Iterator[Match]:
        """With no spec on one side, the old options are all that is known of the host."""
        if not (old and new) or (old[0].origin and new[0].origin):
            yield from _matched_rows(old, new)
        elif old[0].origin:
            yield from ((each, replace(each, file=new[0].file)) for each in old)
        else:
            # Today's settings apply, but not the rows of a spec that is new.
            today = new[0] if new[0].origin is None else replace(new[0], options=old[0].options)
            for each in self._derived(old[0]):
                found = [file for file in each.prepend if file not in old[0].prepend]
                moved = replace(
                    each,
                    id=today.id.partition(":")[0] + each.id.removeprefix(old[0].id),
                    file=today.file,
                    prepend=tuple(dict.fromkeys([*today.prepend, *found])),
                    include=(*today.include, *each.include[len(old[0].include) :]),
                    options=join_options(
                        today.options, each.options.removeprefix(old[0].options).strip()
                    ),
                    profile=today.profile,
                    extensions=today.extensions,
                )
                yield each, moved

    def _derived(self, bare: Variant) -> list[Variant]:
        if template_placeholder(self._old.files.source(bare.file)):
            return [bare]
        found = explore(self._old, bare, lambda trial: None)
        # Options under which the types are wrong still show how the text expands.
        every = tuple(replace(each, is_misguessed=False) for each in found.derived)
        return [each for each, _ in named_variants(replace(found, derived=every))] or [found.base]

    def _compared(self, old: Variant | None, new: Variant | None) -> Iterator[VariantDiff]:
        with chdir(self._tree.here):
            was = old and _expanded(self._old, old)
        now = new and _expanded(self._new, new)
        if old and was and not new:
            yield from _one_sided(old, was, "removed")
        elif new and now and not old:
            yield from _one_sided(new, now, "added")
        elif new and was and now:
            if content(was) != content(now):
                found = ((self._explained(e, new, now), tuple(k)) for e, k in edits(was, now))
                yield VariantDiff(new, "changed", tuple(found))
            elif now.complete:
                yield VariantDiff(new, "same")
            else:
                reason = f"it expands on neither side: {now.diagnostics[0].message}"
                yield VariantDiff(new, "not compared", reason=reason)

    def _explained(self, edit: Edit, variant: Variant, expansion: Expansion) -> Edit:
        if (edit.subject, edit.status) != ("kernel", "removed") or not expansion.complete:
            return edit
        program = self._new.program(expansion)
        for found in missing_kernels([edit.name], variant.file, program, expansion):
            return replace(edit, note="; ".join(filter(None, (found.message, found.help))))
        return edit


def _expanded(frontend: Frontend, variant: Variant) -> Expansion:
    placeless = replace(variant, options=join_options(_NO_PLACES, variant.options))
    try:
        return frontend.expand(placeless)[1]
    except UsageError as error:  # a file that it reads is gone, or is no longer text
        return Expansion((), (), (), (), frozenset(), (bad_option((str(error), ())),), False)


def _one_sided(
    variant: Variant, expansion: Expansion, status: Literal["added", "removed"]
) -> Iterator[VariantDiff]:
    """A header has no variants of its own: it shows in those of the files that include it."""
    kernels = Declarations(tuple(token.text for token in expansion.tokens)).kernels
    if variant.origin is None:
        own = [source for source in expansion.sources if source.path == variant.file]
        kernels += (name for source in own for name in spelt_kernels(source))
        if not kernels and not any("kernel" in source.code.lower() for source in own):
            return
    yield VariantDiff(variant, status, kernels=tuple(dict.fromkeys(kernels)))


def _matched_rows(old: Sequence[Variant], new: Sequence[Variant]) -> Iterator[Match]:
    """Rows match by their axes. If one came or went, they match by those that both sides have."""

    def key(variant: Variant, axes: frozenset[str]) -> object:
        is_row = (variant.origin or "").endswith(".toml")
        return tuple(variant.axes[axis] for axis in sorted(axes)) if is_row else variant.id

    shapes: dict[frozenset[str], list[Variant]] = {}
    for variant in old:
        shapes.setdefault(frozenset(variant.axes), []).append(variant)
    indexes: dict[object, dict[object, list[Variant]]] = {}
    matched: set[str] = set()
    for variant in new:
        own = frozenset(variant.axes)
        launched = {launch.kernel for launch in variant.launches}
        found: list[Variant] = []
        for shape in [own] if own in shapes else shapes:
            if (shape, shared := own & shape) not in indexes:
                index = indexes[shape, shared] = {}
                for each in shapes[shape]:
                    index.setdefault(key(each, shared), []).append(each)
            found += indexes[shape, shared].get(key(variant, shared), ())
        # Kernels with `defines` of their own have rows of their own.
        alike = [e for e in found if not e.launches or launched & {k.kernel for k in e.launches}]
        found = alike or (found if own in shapes or not launched else [])
        matched.update(each.id for each in found)
        yield from ((each, variant) for each in found) if found else [(None, variant)]
    yield from ((each, None) for each in old if each.id not in matched)
