"""Each kernel runs over 16 work-items in groups of 4. `x` is 16 floats, and `data` 16 ints."""

import pytest

from tests.support import checked

HEAD = """
typedef struct { global uchar *base; int stride; } View;
View view(global float *x) { View v = {(global uchar *)x, 4}; return v; }
global float *at(View *v, int i) { return (global float *)(v->base + i * v->stride); }
int capped(int i) { if (i > 15) return 15; return i; }
kernel void k(global float *x, global int *data, int n) { int i = get_global_id(0);
"""
PROVED = [
    "if (i < 15) x[i + 1] = 0;",
    "if (i == 15) return; x[i + 1] = 0;",
    "float y = i > 0 && x[i - 1] > 0 ? x[i - 1] : 0;",
    "x[capped(i + 5)] = 0;",
    "View v = view(x); *at(&v, i) = 0;",
    "vstore3(vload3(i / 4, x), i % 5, x);",
    "for (int j = i; j < n; j += 3) x[j] = 0;",
    "for (int j = 0; j < i; j++) x[i - j - 1] = 0;",
    "int j = 0; while (j < i) j += 2; if (j) x[j - 1] = 0;",
    "for (global float *p = x; p != x + 16; p++) *p = 0;",
    "for (int j = 0; j < 1000; j++) { if (j >= n) break; x[j] = 0; }",
    "local int t[4]; int l = get_local_id(0); for (int s = 2; s; s >>= 1) if (l < s) t[l] += t[l + s];",  # noqa: E501
    "int o[2]; for (int j = 0; j < 2; j++) o[j] = j * 15; x[o[i & 1]] = 0;",
    "x[clamp(data[i], 0, 15)] = 0;",
    "if ((uint)data[i] < 16) x[data[i]] = 0;",
    "x[(i % 4) * (i / 4)] = 0;",
    "((global float4 *)(x + 14))->y = 0;",
    "switch (i) { case 15: break; default: x[i + 1] = 0; }",
]
# code: bytes before, bytes past
VIOLATED = {
    "x[i + 1] = 0;": (0, 4),
    "x[2 * i - 3] = 0;": (12, 48),
    "if (i <= 15) x[i + 1] = 0;": (0, 4),
    "View v = view(x); v.stride = 8; *at(&v, i) = 0;": (0, 60),
    "vstore4((float4)0, 0, x + i);": (0, 12),
    "float4 v = vload_half4(i, (global half *)x);": (0, 64),
    "for (int j = 0; j <= n; j++) x[j] = 0;": (0, 4),
    "int j = 0; for (; j < i; j++); x[j + 1] = 0;": (0, 4),
    "int j = 20; do x[j] = 0; while (j < 0);": (0, 20),
    "global float *p = x; for (int a = 0; a < 5; a++) for (int b = 0; b < 4; b++) *p++ = 0;": (0, 16),  # noqa: E501
    "uint u = i - 1; x[u] = 0;": (0, 4 * 2**32 - 64),
    "x[(char)(i * 16) / 16] = 0;": (32, 0),
    "float t[3]; t[i % 4] = 0;": (0, 4),
    "atomic_inc(data + i + 2);": (0, 8),
    "if (data[i] > 0) x[i + 1] = 0;": (0, 4),
}  # fmt: skip
# code: part of the reason
UNPROVED = {
    "x[data[i]] = 0;": "loaded from `data`",
    "data[i] = 0; if ((uint)data[0] < 16) x[data[0]] = 0;": "this launch writes",
    "for (int j = 0; j < data[0]; j++) x[j] = 0;": "loaded from `data`",
    "int j = 0; while (data[j & 15]) x[j++] = 0;": "a loop changes",
    "x[(int)(i * 0.5f)] = 0;": "floating-point",
    "x[i * (15 - i) / 4] = 0;": "product",
    "global float *p = i & 1 ? x : (global float *)data; p[16] = 0;": "points into",
    "int j = 0, k = 0; int *p = i & 1 ? &j : &k; *p = 99; x[j] = 0;": "not tracked",
    "local float t[4]; async_work_group_copy(t, x, 99, 0);": "not modelled",
    "again: x[i] = 0; if (i++ < 20) goto again;": "`goto`",
    "switch (i) { case 0: if (n) { case 1: x[99] = 0; } }": "`case`",
}


def verdict(folder, code, data=None, **launch):
    args = {"x": {"bytes": 64}, "data": {"bytes": 64, **(data or {})}, "n": 16}
    launch = {"kernel": "k", "global": [16], "local": [4], "args": args} | launch
    report = checked(folder, f"{HEAD}{code}\n}}", launches=[launch])
    return report.variants[0].accesses, report.diagnostics


@pytest.mark.parametrize("code", PROVED)
def test_safe_accesses_are_proved(tmp_path, code):
    counts, found = verdict(tmp_path, code)
    assert found == ()
    assert counts.proved > 0


@pytest.mark.parametrize("code", VIOLATED)
def test_an_overrun_is_measured_to_the_byte(tmp_path, code):
    counts, [found] = verdict(tmp_path, code)
    assert (found.rule, counts.violated) == ("out-of-bounds", 1)
    assert (found.bytes_before, found.bytes_past) == VIOLATED[code]


@pytest.mark.parametrize("code", UNPROVED)
def test_what_cannot_be_decided_is_said_with_its_reason(tmp_path, code):
    counts, found = verdict(tmp_path, code)
    assert {each.rule for each in found} == {"unproved-access"}
    assert counts.unproved > 0
    assert any(UNPROVED[code] in each.label for each in found)


def test_the_witness_gives_the_work_item_and_the_loop_counter(tmp_path):
    _, [found] = verdict(tmp_path, "for (int j = 0; j < 300; j += 3) if (i < 9) x[i + j] = 0;")
    assert found.witness == {"global_id(0)": 8, "j": 297, "byte_offset": 1220}
    assert (found.buffer, found.access, found.line) == ("x", "write", 7)


def test_stated_contents_settle_an_indirect_access(tmp_path):
    code = "x[data[i]] = 0;"
    assert verdict(tmp_path, code, {"range": [0, 15]})[1] == ()
    _, [found] = verdict(tmp_path, code, {"values": [0] * 15 + [17]})
    assert (found.bytes_past, found.witness["global_id(0)"]) == (8, 15)


def test_stated_contents_are_not_trusted_once_the_launch_writes_them(tmp_path):
    counts, _ = verdict(tmp_path, "x[data[i]] = 0; data[15 - i] = 99;", {"range": [0, 15]})
    assert counts.unproved == 1


def test_local_ids_are_unknown_when_the_driver_chooses_the_groups(tmp_path):
    _, [found] = verdict(tmp_path, "local int t[4]; t[get_local_id(0)] = 0;", local=None)
    assert "give `local`" in found.label


def test_a_huge_launch_is_decided_exactly(tmp_path):
    _, [found] = verdict(tmp_path, "if (i % 7 == 3) x[i] = 0;", **{"global": [10**9]})
    assert found.witness["global_id(0)"] == 999_999_997
