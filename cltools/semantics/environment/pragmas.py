"""The pragmas that bear on typing: the one that enables `half`, and those that unroll a loop."""

import re
import sys

from cltools.grammar.items import ATTRIBUTE_KEYWORDS, Texts
from cltools.preprocess.expansion import Expansion
from cltools.semantics.program import Fault

_EXTENSION = re.compile(
    r"#pragma\s+OPENCL\s+EXTENSION\s+(cl_khr_fp16|all)\s*:\s*(enable|disable)\b"
)
_UNROLL = re.compile(r"#pragma\s+((?:no)?unroll)\b")
_LOOPS = frozenset({"for", "while", "do", *ATTRIBUTE_KEYWORDS})
_SURELY_POSITIVE = re.compile(r"\(*[1-9]\d{0,8}\)*")


class Pragmas:
    """Pragmas are not among an item's tokens, so one that holds any of `marks` is not reused."""

    def __init__(self, expansion: Expansion, texts: Texts) -> None:
        self.faults: list[Fault] = []
        # The operands that have to be typed where they stand, by the index of their loop.
        self.counts: dict[int, Texts] = {}
        for index, operand in expansion.unrolls:
            count = tuple([token.text for token in operand])
            if not _SURELY_POSITIVE.fullmatch("".join(count)):
                self.counts[index] = count
        switches = self._read(expansion, texts)
        # Each is the index of the first token after the place that it marks.
        self.marks = sorted([*switches, *(index + 1 for index in self.counts), sys.maxsize])
        # Whether `half` is enabled just before each mark.
        self.is_half_enabled = [False]
        for mark in self.marks:
            self.is_half_enabled.append(switches.get(mark, self.is_half_enabled[-1]))

    def _read(self, expansion: Expansion, texts: Texts) -> dict[int, bool]:
        switches = {}
        unrolled = -1
        for index, pragma in expansion.pragmas:
            if match := _UNROLL.match(pragma):
                if index == len(texts) or texts[index] not in _LOOPS:
                    self._refuse(index, texts, f"`#pragma {match[1]}` must come just before a loop")
                elif index == unrolled:
                    self._refuse(index, texts, "this loop has two unroll pragmas")
                unrolled = index
            elif (match := _EXTENSION.match(pragma)) and match.groups() != ("all", "enable"):
                switches[index] = match[2] == "enable" and expansion.dialect.has("cl_khr_fp16")
        return switches

    def _refuse(self, index: int, texts: Texts, message: str) -> None:
        if texts:
            index = min(index, len(texts) - 1)
            self.faults.append(Fault(index, "syntax-error", message, index, index + 1))
