import subprocess

import pytest

from cltools.language.literals import float_literal, integer_literal, string_literal

INTEGERS = {
    "010": (8, "int"),
    "0b11": (3, "int"),
    "1lU": (1, "ulong"),
    "0x80000000": (1 << 31, "uint"),
    "2147483648": (1 << 31, "long"),
    r"'\377'": (-1, "int"),
    r"'\377a'": (0xFF61, "int"),
    r"'a\377bcd'": (-0x9D9C9C, "int"),
    r"'\E'": (27, "int"),
    r"'\q'": (ord("q"), "int"),
    "L'é'": (0xE9, "int"),
    r"L'\xffffffff'": (-1, "int"),
}
STRINGS = {
    r'"a\n" "\x41\101"': ([97, 10, 65, 65, 0], "char"),
    r'"é\u00e9"': ([0xC3, 0xA9, 0xC3, 0xA9, 0], "char"),
    r'"\x100" L"é\U0001F600"': ([0x100, 0xE9, 0x1F600, 0], "int"),
}
MALFORMED = r"""08 1lL 1f 0x1.8 1.٥ '' 'é' '\u00e9' '\x' '\400' L'ab'
    "\x" "\x100" "\u12" "\u0041" "\ud800" "\UFFFFFFFF" """.split()  # noqa: RUF001, SIM905


@pytest.mark.parametrize("text", INTEGERS)
def test_an_integer_has_its_value_and_the_first_type_that_holds_it(text):
    assert integer_literal(text) == INTEGERS[text]


@pytest.mark.parametrize("text", STRINGS)
def test_adjacent_strings_are_one_array(text):
    assert string_literal(text.split()) == STRINGS[text]


@pytest.mark.parametrize("text", MALFORMED)
def test_a_malformed_literal_has_no_value(text):
    is_string = text[-1] == '"'
    assert not (
        string_literal([text]) if is_string else integer_literal(text) or float_literal(text)
    )


def test_clang_gives_the_same_values_and_refuses_the_same_literals(clang):
    facts = [
        *(f"{text} == {value} && _Generic({text}, {type}: 1)" for text, (value, type) in INTEGERS.items()),
        *(f"sizeof({text}) == sizeof({type}[{len(codes)}])" for text, (codes, type) in STRINGS.items()),
    ]  # fmt: skip
    lines = [
        f'_Static_assert({fact}, "");' for fact in (*facts, *map("sizeof({})".format, MALFORMED))
    ]
    command = [*clang, "-fsyntax-only", "-w", "-ferror-limit=0", "-"]
    log = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True).stderr
    refused = {int(line.split(":")[1]) for line in log.splitlines() if ": error:" in line}
    assert refused == set(range(len(facts) + 1, len(lines) + 1))
