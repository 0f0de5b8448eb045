from cltools.preprocess.layout import expansion_text
from cltools.preprocess.tokens import TOKEN
from tests.support import expansion_of


def lines(folder, source, raw=False):
    return expansion_text(expansion_of(folder, source), raw).splitlines()


def test_spacing_is_even_whatever_the_macros_left(tmp_path):
    source = "#define LOAD vload4\nif( a ) b = LOAD\n( 0 ,p [ 1 ] ) ;"
    assert lines(tmp_path, source) == ["if (a) b = vload4(0, p[1]);"]


def test_a_long_statement_breaks_where_it_binds_loosest(tmp_path):
    term = "weight(row, column) * pixel(row, column)"
    source = f"sum = {term} + {term} + {term};"
    assert lines(tmp_path, source) == [f"sum = {term} + {term} +", f"    {term};"]
    assert len(lines(tmp_path, source, raw=True)) == 1


def test_a_long_heading_stands_apart_from_its_block(tmp_path):
    source = f"void f({', '.join(f'uint stride_{n}' for n in range(30))}) {{ g(); }}"
    first, *rest, statement, _ = broken = lines(tmp_path, source)
    assert max(map(len, broken)) <= 100
    assert first.endswith(",")
    assert {line[:12] for line in rest} == {"        uint"}
    assert statement == "    g();"
    assert TOKEN.findall(" ".join(broken)) == TOKEN.findall(source)


def test_printed_text_has_a_statement_per_line_and_keeps_pragmas(tmp_path):
    source = '#define U _Pragma("unroll")\nvoid f() { int a[] = {1, 2}; U for (;;) { g(); } }'
    assert lines(tmp_path, source) == [
        "void f() {",
        "    int a[] = {1, 2};",
        "#pragma unroll",
        "    for (;;) {",
        "        g();",
        "    }",
        "}",
    ]
