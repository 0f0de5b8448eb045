"""Build a file with made-up options, and list what went wrong."""

import re
import sys
from collections import OrderedDict
from functools import cached_property
from itertools import chain
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from cltools.discover.defines import Defines, as_options
from cltools.discover.survey import TYPE_NAMES, Survey
from cltools.language.keywords import FLOAT_TYPES, INTEGER_TYPES
from cltools.preprocess.expansion import Expansion
from cltools.preprocess.files import Files
from cltools.preprocess.lexing import Piece
from cltools.preprocess.origins import calls_behind, pasted_pieces, position, written
from cltools.preprocess.tokens import FAILED_EXPANSION, PreprocessError, Token
from cltools.semantics.program import Program
from cltools.spec.defines import join_options
from cltools.spec.options import Options, parse_options
from cltools.spec.variant import Variant

# The work that one file may take, in tokens built. Starting a build counts too.
MOST_WORK = 8_000_000
_COST_OF_A_BUILD = 2_500
_COST_OF_A_DECISION = 10
_TRIALS_KEPT = 24

_VARYING = re.compile(rf"\b({'|'.join([*FLOAT_TYPES, *INTEGER_TYPES])})\d*\b|\d+")

# File, line and column.
Site = tuple[str, int, int]


def site_of(token: Token) -> Site:
    site = written(token)
    return site.source.path, *position(site)


class Compiler(Protocol):
    files: Files

    def expand(self, variant: Variant) -> tuple[Options, Expansion]: ...
    def program(self, expansion: Expansion) -> Program: ...


class Symptom(Struct, frozen=True):
    kind: Literal["refusal", "preprocess", "undeclared", "syntax", "type"]
    token: Token
    message: str
    # Into the trial's tokens. The preprocessor's own errors have none.
    index: int | None = None
    error: PreprocessError | None = None
    # The extension, `-cl-std` or pragma that is all it lacks, if so.
    lacking: str = ""

    @property
    def site(self) -> Site:
        return site_of(self.token)

    @property
    def key(self) -> tuple[Site, str]:
        """What stays the same when only values change."""
        if self.kind == "undeclared":
            return self.site, "" if self.token.via else self.message
        return self.site, _VARYING.sub("", self.message)


class Trial:
    def __init__(
        self, defines: Defines, expansion: Expansion, program: Program | None, survey: Survey
    ) -> None:
        self.survey = survey
        self.defines = defines
        self.expansion = expansion
        self.program = program
        self.kernels = frozenset(program.kernels if program else ())

    @cached_property
    def arms(self) -> set[Piece]:
        return self.expansion.arms_taken()

    @cached_property
    def functions(self) -> set[str]:
        """Names that are followed by `(` and come after a type, as where a function is declared."""
        texts = [token.text for token in self.expansion.tokens]
        triples = zip(texts, texts[1:], texts[2:], strict=False)
        return {name for before, name, after in triples if after == "(" and before in TYPE_NAMES}

    def has_code_from(self, site: Token) -> bool:
        """Whether that word of the source is among the tokens, or is a macro that made some."""
        tokens = self.expansion.tokens
        words = chain(tokens, (call.name for call in calls_behind(tokens)))
        pieces = (piece for token in tokens if token.parts for piece in pasted_pieces(token))
        return any(
            word.offset == site.offset and word.source is site.source
            for word in chain(words, pieces)
        )

    @cached_property
    def symptoms(self) -> dict[tuple[Site, str], Symptom]:
        """One of each sort for each place, with those that can cause the others first."""
        tokens = self.expansion.tokens
        found = [
            Symptom(
                "refusal" if is_refusal else "preprocess", error.token, error.message, None, error
            )
            for error in self.expansion.errors
            for is_refusal in [error.message.startswith("#error")]
        ]
        if self.program:
            first_uses = {use.name: use for use in reversed(self.program.undeclared)}
            found += (
                Symptom("undeclared", tokens[use.index], use.name, use.index)
                for use in sorted(first_uses.values(), key=lambda use: use.index)
            )
            found += (
                Symptom(kind, tokens[fault.index], fault.message, fault.index, None, fault.lacking)
                for kind in ("syntax", "type")
                for fault in self.program.faults
                if (fault.rule == "syntax-error") == (kind == "syntax")
                and tokens[fault.index].text != FAILED_EXPANSION
            )
        symptoms: dict[tuple[Site, str], Symptom] = {}
        for symptom in found:
            symptoms.setdefault(symptom.key, symptom)
        return symptoms


class OutOfWork(Exception):
    pass


class Lab:
    """Builds one file, until the work allowed for it is spent."""

    def __init__(self, compiler: Compiler, base: Variant, work: int) -> None:
        self.files = compiler.files
        self.base = base
        given = (head.partition("(")[0] for head, _ in parse_options(base.options).macros)
        self.survey = Survey(compiler.files, given)
        self.absent: dict[str, None] = {}
        # Files and folders that were searched, though no build read them.
        self.consulted: list[str] = []
        self.asked_host = False
        # Whether a search for options stopped before it had tried all that it might.
        self.gave_up = False
        self._compiler = compiler
        self._work = work
        self._recent: OrderedDict[str, Trial] = OrderedDict()

    def spend(self, work: int) -> None:
        self._work -= work
        if self._work < 0:
            raise OutOfWork

    def unlimited(self) -> "Lab":
        self._work = sys.maxsize
        return self

    def variant(self, defines: Defines) -> Variant:
        return replace(self.base, options=join_options(self.base.options, as_options(defines)))

    def trial(self, defines: Defines) -> Trial:
        variant = self.variant(defines)
        if variant.options not in self._recent:
            self.spend(_COST_OF_A_BUILD)
            _, expansion = self._compiler.expand(variant)
            self._work -= len(expansion.tokens) + _COST_OF_A_DECISION * len(expansion.decisions)
            self.absent |= dict.fromkeys(expansion.absent)
            self.survey.read(expansion.sources)
            program = self._compiler.program(expansion) if expansion.complete else None
            self._recent[variant.options] = Trial(defines, expansion, program, self.survey)
            if len(self._recent) > _TRIALS_KEPT:
                self._recent.popitem(last=False)
        self._recent.move_to_end(variant.options)
        return self._recent[variant.options]

    def is_live(self, token: Token, trial: Trial) -> bool:
        """Whether the trial compiles the line where the token is spelt."""
        return trial.arms.issuperset(self.survey.around(token.source, token.offset)[-1:])
