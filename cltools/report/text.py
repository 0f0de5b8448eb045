"""Text from sources and specs stays text: no control character of theirs reaches a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The same length as `text`, so that columns still line up."""
    return _CONTROL.sub("\ufffd", text.replace("\f", " "))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
