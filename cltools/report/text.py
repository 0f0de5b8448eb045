"""Text from sources and specs stays text: no control character of theirs reaches a terminal."""

import re

# Control characters, marks that reorder text, and what neither UTF-8 nor XML can hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)

# Text, and the name that rich gives its style.
Span = tuple[str, str]


def printable(text: str) -> str:
    """The same length as `text`, so that columns still line up."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\f", " "))


def one_line(text: str) -> str:
    """A file's name may hold a line break, and must not start a line of its own with it."""
    return printable(text.replace("\n", " "))


def json_text(value: object) -> str:
    """All ASCII, so that it is the same in every locale, and safe on a terminal."""
    import json

    import msgspec

    return json.dumps(value, default=msgspec.to_builtins, separators=(",", ":"))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or f'{noun}s'}"
