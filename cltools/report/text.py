"""Text from sources and specs stays text: no control character of theirs reaches a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The same length as `text`, so that columns still line up."""
    return _CONTROL.sub("\ufffd", text.replace("\f", " "))


def json_text(value: object) -> str:
    """JSON itself leaves some control characters bare."""
    import msgspec

    try:
        text = msgspec.json.encode(value).decode()
    except UnicodeEncodeError:  # a path whose bytes are not UTF-8
        import json

        return json.dumps(msgspec.to_builtins(value))
    return _CONTROL.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
