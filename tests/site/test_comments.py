import pytest

from cltools.preprocess.tokens import Source
from cltools.site.comments import brief, comment_above


def comment(text):
    return comment_above(Source("k.cl", f"{text}\nkernel void k() {{}}"), text.count("\n") + 2)


def test_doxygen_commands_become_blocks():
    blocks = comment(
        """//! @cond Hidden
/** Scale a row. It is
 * done in place.
 *
 * @note Pass -DN=4, and see @p gain.
 * -# first
 * @code
 *   a < b;
 *
 *   @note not a note
 * @endcode
 * @param[in, out] row  The row,
 *                      all of it
 * \\param gain
 */
//! @endcond
#if defined(N)"""
    )
    assert [(each.kind, each.name, each.direction, each.text) for each in blocks] == [
        ("text", "", "", "Scale a row. It is done in place."),
        ("Note", "", "", "Pass -DN=4, and see @p gain. \n-# first"),
        ("code", "", "", "a < b;\n\n@note not a note"),
        ("param", "row", "in, out", "The row, all of it"),
        ("param", "gain", "", ""),
    ]
    assert [text for text, is_code in blocks[1].spans if is_code] == ["-DN=4", "gain"]
    assert brief(blocks) == "Scale a row."


@pytest.mark.parametrize(
    "text",
    ["/// Adds.", "//! @brief Adds.", "/*! Adds. */", "/**\n  Adds.\n**/", "int x;\n// Adds."],
)
def test_each_style_of_comment_is_read(text):
    assert [each.text for each in comment(text)] == ["Adds."]


@pytest.mark.parametrize(
    "text",
    [
        "/* Copyright 2020, under some licence */\n",
        "/** @file k.cl */",
        "/** Of the function. */\nvoid f() {}",
        "/** Of the macro. */\n#define M 1",
        "#if A\n/** Of the other arm. */\n#endif /* A */",
        "int x; /* of x */",
        "",
    ],
)
def test_a_comment_about_something_else_is_not_the_kernels(text):
    assert comment(text) == []


@pytest.mark.parametrize("filler", ["=", " ", "* "])
def test_a_long_line_of_punctuation_is_read_in_one_pass(filler):
    [block] = comment(f"/* Adds {filler * 200_000} up. */\n")
    assert block.text.startswith("Adds") and block.text.endswith("up.")
    assert comment(f"// {filler * 200_000} Adds.")
