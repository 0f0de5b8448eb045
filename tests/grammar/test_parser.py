import lark
import pytest

from cltools import cache
from cltools.grammar import table, tree
from cltools.grammar.parser import Parser
from cltools.preprocess.tokens import TOKEN


@pytest.fixture(scope="module")
def parser():
    return Parser()


def nodes(parser, text):
    return [item.node for item in parser.parse(tuple(TOKEN.findall(text)), 120)]


def bracketed(node):
    match node:
        case tree.Binary():
            return f"({bracketed(node.left)} {node.operator} {bracketed(node.right)})"
        case tree.Assign():
            return f"({bracketed(node.target)} {node.operator}= {bracketed(node.value)})"
        case tree.Conditional():
            return "({} ? {} : {})".format(*map(bracketed, (node.test, node.then, node.otherwise)))
    return node.text


@pytest.mark.parametrize(
    "grouped",
    [
        "((a - b) - c)",
        "((a + (b * c)) << d)",
        "(a || ((b & (c == d)) && e))",
        "(a = (b += (c ? d : (e ? f : g))))",
    ],
)
def test_operators_group_as_in_c(parser, grouped):
    [statement] = nodes(parser, grouped.replace("(", "").replace(")", "") + ";")
    assert bracketed(statement.expression) == grouped


def test_a_typedef_holds_from_the_next_token_until_its_scope_ends_or_it_is_hidden(parser):
    block, after = nodes(parser, "{ typedef int T; T * a; { int T; T * a; } T * b; } T * a;")
    _, declared, inner, again = (item.node for item in block.items)
    kinds = [type(node) for node in (declared, inner.items[1].node, again, after)]
    assert kinds == [tree.Declaration, tree.Evaluate, tree.Declaration, tree.Evaluate]


def test_a_parameter_hides_a_typedef_in_its_function_only(parser):
    _, function, after = nodes(parser, "typedef int T; void f(int T) { T * a; } T * b;")
    assert isinstance(function.body.items[0].node, tree.Evaluate)
    assert isinstance(after, tree.Declaration)


@pytest.mark.parametrize(
    "text", ["T v = 0;", "global T *v;", "T *v = w;", "const T v[2] = {(T)0};"]
)
def test_an_unknown_type_still_declares_its_variable(parser, text):
    [node] = nodes(parser, text)
    assert (node.specifiers.named[0].text, node.declarators[0].name) == ("T", "v")


def test_parsing_resumes_after_a_broken_item(parser):
    broken, loop, fine = nodes(parser, "a = (b + ; for (i = 0; i < 3; i++) { c = ; d; } e;")
    assert (broken.at, broken.message) == (5, "unexpected `;`")
    assert [type(item.node) for item in loop.body.items] == [tree.Unparsed, tree.Evaluate]
    assert fine.expression.text == "e"


def test_equal_statements_are_one_tree_wherever_they_stand(parser):
    [first] = nodes(parser, "void f() { x[i] = 1; }")
    [second] = nodes(parser, "kernel void g(int n) { n++; x[i] = 1; }")
    assert first.body.items[0].node is second.body.items[1].node


def test_the_shipped_table_is_that_of_the_grammar():
    """If not, run `python -m cltools.grammar.table`."""
    assert table.unsealed(table.SHIPPED.read_bytes(), table.SHIPPED_BY)


@pytest.fixture
def another_lark(tmp_path, monkeypatch):
    monkeypatch.setenv("CLTOOLS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(lark, "__version__", "1.99.0")
    table.load_parser.cache_clear()
    yield
    table.load_parser.cache_clear()


def test_a_damaged_table_in_the_cache_is_rebuilt(another_lark):
    Parser()
    [stored] = (path for path in cache.folder().rglob("*") if "grammar" in path.name)
    stored.write_bytes(stored.read_bytes()[:-100])
    table.load_parser.cache_clear()
    assert isinstance(nodes(Parser(), "int a;")[0], tree.Declaration)


def test_no_cache_leaves_the_folder_alone(tmp_path, another_lark):
    Parser(use_cache=False)
    assert not list(tmp_path.iterdir())
