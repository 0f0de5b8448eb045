"""Where each name leads. Other files define the same names, and must never be chosen."""

import pytest

from tests.site.support import destination, inactive, site_of, visit, word

FILES = {
    "a_decoy.cl": """\
#include "lib/h.h"
#define DATA_TYPE int
#define ACTIVATION(x) x
constant float epsilon = 1, undeclared = 2;
kernel void decoy(global int *out) { out[0] = SHARED(1); }
""",
    "lib/h.h": """\
#ifndef H
#define H
#define INNER(x) (x + 1)
#define SHARED(x) INNER(x)
#define SWAP(a, b) { int held = a; a = b; b = held; }
#define READ_IT() it
#define NEVER_CALLED(INNER) INNER + SHARED(CHANGING) + SHARED##x + OUTSIDE
#define USE_CHANGING CHANGING
typedef struct { int size; } Box;
enum { RED };
int pick(int x);
#endif
""",
    "k.cl": """\
#include "lib/h.h"
#include "lib/h.h"
#define CHANGING 1
#define OUTSIDE 5
int pick(int x) { return x + CHANGING + USE_CHANGING; }
#undef CHANGING
#define CHANGING 2
kernel void k(global DATA_TYPE *out, float epsilon)
{
    int it = CHANGING + USE_CHANGING, size = READ_IT();
    {
        int it = SHARED(RED);
        /* 🙂 */ SWAP(it, size) size = READ_IT();
    }
    Box box = {.size = it};
    out[0] = epsilon + pick(box.size + size) + ACTIVATION(undeclared) + \\
        get_global_id(0) + it;
#if defined(OUTSIDE) && !defined ABSENT && OUTSIDE > 9
    it = CHANGING;
#  if 1
    it = 0;
#  endif
#elif 1
    it = 1;
#else
    it = 2;
#endif
}
""",
    "k.cl.toml": '[defines]\nDATA_TYPE = ["float"]',
}


@pytest.fixture(scope="module", params=["plain", "bom and crlf"])
def site(request, tmp_path_factory):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()}
    return site_of(tmp_path_factory.mktemp("links"), FILES if request.param == "plain" else saved)


def test_names_in_a_kernel_file(page, site):
    wanted = {
        (1, '"lib/h.h"'): "lib-h.h:",
        (5, "CHANGING"): "k.cl:3",
        (6, "CHANGING"): "k.cl:3",
        (10, "CHANGING"): "k.cl:7",
        (8, "DATA_TYPE"): "k.cl:option-DATA_TYPE",
        (12, "SHARED"): "lib-h.h:4",
        (12, "RED"): "lib-h.h:10",
        (13, "it"): "k.cl:12",
        (13, "size"): "k.cl:10",
        (15, "Box"): "lib-h.h:9",
        (15, "size"): "lib-h.h:9",
        (15, "it"): "k.cl:10",
        (16, "epsilon"): "k.cl:8",
        (16, "pick"): "k.cl:5",
        (16, "size", 0): "lib-h.h:9",
        (16, "size", 1): "k.cl:10",
        (16, "ACTIVATION"): "k.cl:option-ACTIVATION",
        (16, "undeclared"): None,
        (17, "get_global_id"): None,
        (17, "it"): "k.cl:10",
        (18, "OUTSIDE", 0): "k.cl:4",
        (18, "OUTSIDE", 1): "k.cl:4",
        (19, "CHANGING"): None,
    }
    visit(page, site, "k.cl")
    assert {place: destination(page, *place) for place in wanted} == wanted
    assert inactive(page) == [19, 20, 21, 22, 26]


def test_names_in_a_header_depend_on_who_reads_it(page, site):
    wanted = {
        (4, "INNER"): "lib-h.h:3",
        (4, "x", 1): "lib-h.h:4",
        (5, "held", 1): "lib-h.h:5",
        # It stands for two variables, and the next for two macros.
        (6, "it"): None,
        (8, "CHANGING"): None,
        (7, "INNER", 1): "lib-h.h:7",
        (7, "SHARED", 0): "lib-h.h:4",
        (7, "SHARED", 1): None,
        (7, "CHANGING"): None,
        (7, "OUTSIDE"): "k.cl:4",
    }
    visit(page, site, "k.cl")
    word(page, 1, '"lib/h.h"').click()
    page.wait_for_selector("body[data-page='lib-h.h'][data-variant]")
    assert {place: destination(page, *place) for place in wanted} == wanted
    assert inactive(page) == []
    page.select_option("#context", "a_decoy.cl")
    page.wait_for_selector("body[data-variant^=a_decoy]")
    assert destination(page, 7, "OUTSIDE") is None
