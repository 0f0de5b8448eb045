"""The slips that kernel authors make, applied at random to sound code."""

import re

from cltools.preprocess.tokens import TOKEN

SCALARS = ["float", "half", "double", "int", "uint", "long", "ulong", "short", "uchar", "char"]
WIDTHS = ["", "2", "3", "4", "8", "16"]
SPACES = ["global", "local", "constant", "private", ""]
OPERATORS = ["+", "-", "*", "/", "%", "&", "|", "<<", "<", "==", "&&", "=", "+=", ",", ".", "->"]
NUMBERS = ["0", "1", "-1", "1u", "2L", "1.0f", "0.5", "1.0h", "3", "17"]
WORDS = ["const", "volatile", "static", "restrict", "unsigned", "inline", "read_only"]
TYPE = rf"\b({'|'.join(SCALARS)})(2|3|4|8|16)?\b"
NAME = r"\b[A-Za-z_]\w*"


def _other(pattern):
    """Whatever else the pattern matches nearby, which is likely to be in scope."""

    def replacement(chance, match):
        near = match.string[max(match.start() - 400, 0) : match.end() + 100]
        return chance.choice([each[0] for each in re.finditer(pattern, near)])

    return replacement


# name: what it looks for, and what it puts there
EDITS = {
    "rename a use": (NAME, lambda chance, match: match[0] + "_x"),
    "use another name": (NAME, _other(NAME)),
    "change a width": (r"(?<=[a-z])(2|3|4|8|16)\b", lambda chance, match: chance.choice(WIDTHS)),
    "make a vector": (TYPE, lambda chance, match: match[1] + chance.choice(WIDTHS)),
    "change a type": (TYPE, lambda chance, match: chance.choice(SCALARS) + (match[2] or "")),
    "change a space": (r"\b(__)?(global|local|constant)\b", lambda chance, match: chance.choice(SPACES)),
    "add a space": (TYPE, lambda chance, match: f"{chance.choice(SPACES)} {match[0]}"),
    "add const": (TYPE, lambda chance, match: f"const {match[0]}"),
    "add a word": (TYPE, lambda chance, match: f"{chance.choice(WORDS)} {match[0]}"),
    "drop a cast": (rf"\(\s*{TYPE}\s*\)", lambda chance, match: ""),
    "change a number": (r"\b\d[\w.]*", lambda chance, match: chance.choice(NUMBERS)),
    "use a number": (NAME, lambda chance, match: chance.choice(NUMBERS)),
    "change an operator": (r"[-+*/%&|<>=]=?", lambda chance, match: chance.choice(OPERATORS)),
    "add an operator": (NAME, lambda chance, match: chance.choice("*&-!~") + match[0]),
    "drop a token": (TOKEN.pattern, lambda chance, match: ""),
    "add a token": (TOKEN.pattern, lambda chance, match: f" {_other(TOKEN.pattern)(chance, match)} {match[0]}"),
    "drop a line": (r"(?m)^.*;$", lambda chance, match: ""),
    "repeat a line": (r"(?m)^.*;$", lambda chance, match: match[0] * 2),
}  # fmt: skip


def edited(chance, code):
    """The code with one slip, and the slip in words. It favours the end, where the kernels are."""
    while True:
        name, (pattern, replacement) = chance.choice(list(EDITS.items()))
        if matches := list(re.finditer(pattern, code)):
            match = matches[int(chance.triangular(0, len(matches), len(matches)))]
            head = code[: match.start()] + replacement(chance, match)
            line = head.rpartition("\n")[2] + "‸" + code[match.end() :].partition("\n")[0]
            return head + code[match.end() :], f"{name} (was `{match[0][:30]}`): {line.strip()}"


def reconfigured(chance, defines):
    """The `-D` options with one dropped or changed, and the change in words."""
    name = chance.choice(list(defines))
    values = SCALARS if defines[name] in SCALARS else [*NUMBERS, *WIDTHS[1:], ""]
    value = chance.choice([None, chance.choice(values)])
    changed = {key: each for key, each in (defines | {name: value}).items() if each is not None}
    return changed, f"drop -D{name}" if value is None else f"-D{name}={value}"
