import pytest

from cltools.preprocess.tokens import Source
from cltools.site.highlight import anchor_numbers, html_lines


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("#include <a.h>", ['<span class="p">#include </span><a class="s">&lt;a.h&gt;</a>']),
        ("int n = 1e+3;", ['<a class="t">int</a> <a>n</a> = <span class="n">1e+3</span>;']),
        ("/* a\n<b> */", ['<span class="c">/* a</span>', '<span class="c">&lt;b&gt; */</span>']),
        ("// a \\\nb", ['<span class="c">// a \\</span>', '<span class="c">b</span>']),
        ('"/*" "open\nx', ['<span class="s">"/*"</span> <span class="s">"open</span>', "<a>x</a>"]),
    ],
)
def test_each_kind_of_token_has_its_style(source, html):
    assert html_lines(Source("k.cl", source)) == html


def test_anchors_are_numbered_in_the_order_of_the_text():
    source = Source("k.cl", '#include "a.h"\n#if A /* no */\n\tb "c" d')
    assert anchor_numbers(source) == {(1, 10): 0, (2, 5): 1, (3, 2): 2, (3, 8): 3}
