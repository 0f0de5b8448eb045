"""What a program tells the stages that infer macro values and link names."""

import pytest

from cltools.semantics.analysis import Analyser
from tests.support import expansion_of

ROLES = {
    "T a;": "type",
    "*x = (T)1 + 2;": "type",
    "*x = sizeof(T *);": "type",
    "x[T] = 0;": "value",
    "int a[2 * T];": "constant",
    "switch (*x) { case T:; }": "constant",
    '_Pragma("unroll T") for (;;);': "constant",
    "*x = T(1);": "function",
    "int2 v; v.T = 1;": "member",
}


def typed(folder, source, **keywords):
    expansion = expansion_of(folder, source)
    texts = [token.text for token in expansion.tokens]
    return Analyser(use_cache=False).program(expansion, **keywords), texts


@pytest.mark.parametrize("code", ROLES)
def test_an_undeclared_name_has_its_role(tmp_path, code):
    program, _ = typed(tmp_path, f"void f(global int *x) {{ {code} }}")
    assert [(use.name, use.role) for use in program.undeclared] == [("T", ROLES[code])]


def test_a_fault_has_its_range_and_its_variables(tmp_path):
    program, texts = typed(tmp_path, "void f(float a, int b, int c) { { c = 1 + (a % b); } }")
    [fault] = program.faults
    assert (texts[fault.start : fault.end], fault.names) == (["a", "%", "b"], ("a", "b"))


@pytest.mark.parametrize(
    ("code", "kind", "member"),
    [
        ("void f(int x) { x(); }", "not-callable", ""),
        ("void f(int x) { int x; }", "redeclared", ""),
        ("void f(int); void f(float);", "redeclared", ""),
        ("struct S { int a; }; struct S { int a; };", "redeclared", ""),
        ("void f(int x) { x.width; }", "bad-member", "width"),
        ("void f(int x) { x->width; }", "bad-member", "width"),
        ("void f(float x) { ~x; }", "other", ""),
    ],
)
def test_a_fault_has_its_kind(tmp_path, code, kind, member):
    [fault] = typed(tmp_path, code)[0].faults
    assert (fault.kind, fault.member) == (kind, member)


def test_each_name_leads_to_its_declaration(tmp_path):
    source = """
        typedef struct P { union { int a; }; } T; typedef T U; enum { ONE };
        __attribute__((overloadable)) int g(int); __attribute__((overloadable)) int g(float);
        kernel void k(global U *p) { const int n = ONE; { struct P n = {.a = 1}; p->a = g(n.a); } g(n); }
        __attribute__((overloadable)) int g(int v) { return v; }
    """
    program, texts = typed(tmp_path, source, record_names=True)

    def links(name):
        """For each place that the name is written, which of them declares it."""
        places = [index for index, text in enumerate(texts) if text == name]
        return [places.index(program.names[index].index) for index in places]

    expected = {"P": [0, 0], "T": [0, 0], "U": [0, 0], "a": [0] * 4, "ONE": [0, 0]}
    expected |= {"n": [0, 1, 1, 0], "g": [4, 1, 4, 4, 4], "p": [0, 0]}
    assert {name: links(name) for name in expected} == expected
    kinds = [
        program.names[texts.index(name)].kind for name in ("k", "g", "p", "n", "T", "a", "ONE")
    ]
    assert kinds == ["kernel", "function", "parameter", "variable", "type", "field", "enumerator"]
    assert typed(tmp_path, source)[0].names == {}
