"""The value and type of number, character and string literals."""

import re

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]*)(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(
    r"(?:(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+|0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)p[+-]?\d+)"
    r"(?P<suffix>f16|[fhl]?)"
)
_FLOAT_TYPES = {"f": "float", "h": "half", "f16": "half", "l": "double", "": "double"}
_INTEGER_LIMITS = {"int": 1 << 31, "uint": 1 << 32, "long": 1 << 63, "ulong": 1 << 64}
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))")
_NAMED_ESCAPES = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def integer_literal(text: str) -> tuple[int, str] | None:
    """The value and the first type that holds it, or None if `text` is no integer literal."""
    if text[0] == "'":
        characters = string_bytes(text)
        return (int.from_bytes(characters[-4:], signed=True), "int") if characters else None
    match = _INTEGER.fullmatch(text.lower()) if len(text) < 100 else None
    if not match or "lL" in text or "Ll" in text:
        return None
    digits, suffix = match.groups()
    value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    for name, limit in _INTEGER_LIMITS.items():
        signed = name[0] != "u"
        if ("u" in suffix and signed) or ("l" in suffix and "int" in name):
            continue
        if name == "uint" and digits[0] != "0" and "u" not in suffix:
            continue  # a decimal that outgrows int goes straight to long
        if value < limit:
            return value, name
    return None


def float_literal(text: str) -> tuple[float, str] | None:
    match = _FLOAT.fullmatch(text.lower())
    if not match:
        return None
    digits = text[: match.start("suffix")].lower()
    try:
        value = float.fromhex(digits) if digits.startswith("0x") else float(digits)
    except OverflowError:
        value = float("inf")
    return value, _FLOAT_TYPES[match["suffix"]]


def string_bytes(text: str) -> bytes:
    """What lies between the quotes, with escapes resolved."""

    def resolve(escape: re.Match[bytes]) -> bytes:
        hexadecimal, octal, other = escape.groups()
        if other:
            return bytes([_NAMED_ESCAPES.get(other[0], other[0])])
        return bytes([(int(hexadecimal, 16) if hexadecimal else int(octal, 8)) & 0xFF])

    return _ESCAPE.sub(resolve, text[1:-1].encode(errors="replace"))
