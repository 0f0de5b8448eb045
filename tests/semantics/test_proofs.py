"""What the bounds pass makes of code whose meaning the typing pass has to get right."""

import pytest

from tests.support import findings

ALIGNED = "typedef int T __attribute__((aligned(16)));"
# `x` holds 4 ints, and `n` is 9.
VERDICTS = {
    # clang multiplies in 128 bits, so the shift leaves more than the top two of 64.
    "x[((ulong)n * 0x9E3779B97F4A7C15ULL) >> 62] = 0;": "unproved-access",
    "x[((ulong)n * 0x9E3779B97F4A7C15UL) >> 62] = 0;": None,
    "for (int i = 0; i < 2LL; i += 1LL) x[i * 3LL] = 0;": None,
    # An index or an `int` takes only the low bits, which are the same at either width.
    "x[get_global_id(0) * 4ULL + 3] = 0;": None,
    "x[get_global_id(0) * 4ULL + 4] = 0;": "out-of-bounds",
    "int i = (long)n * 2LL - 19; x[i] = 0;": "out-of-bounds",
    "x[((long)n - 8LL) << 1] = 0;": None,
    # So is any result that is too small to overflow.
    "x[(ulong)n * 3ULL / 8] = 0;": None,
    "x[(ulong)n * 4ULL >> 3] = 0;": "out-of-bounds",
    "(x + 2)[(long)n * 2LL - 19] = 0;": None,
    "x[((long)n - 8LL) << 65] = 0;": "unproved-access",
    "x[(((ulong)n << 60) * 16ULL) / 2 & 7] = 0;": "unproved-access",
    "x[(bool)(((ulong)n << 60) * 16ULL) * 4] = 0;": "unproved-access",
    "x[((uint)n - 10ULL) >> 62] = 0;": "unproved-access",
    "x[~0ULL >> 62] = 0;": "unproved-access",
    "x[(1LL << 31) >> 30] = n * 3LL;": None,
    # clang gives each of these 16 bytes or more.
    "x[sizeof(1.0L) / 4] = 0;": "unproved-access",
    "__auto_type a = n * 0.5l; x[sizeof a / 4] = 0;": "unproved-access",
    f"{ALIGNED} T t; x[__alignof__(__typeof__(t)) / 4] = 0;": "unproved-access",
    f"{ALIGNED} x[__alignof__(__typeof__((T)n)) / 4] = 0;": "unproved-access",
    f"{ALIGNED} struct {{ T t; }} s; x[__alignof__(__typeof__(s.t)) / 4] = 0;": "unproved-access",
    "enum __attribute__((aligned(16))) { A } e; x[__alignof__(__typeof__(e)) / 4] = 0;": (
        "unproved-access"
    ),
    f"{ALIGNED} x[__alignof__(__typeof__(T)) / 4] = 0;": "out-of-bounds",
    "__auto_type a = n; __typeof__(a) b = a - 6; x[b] = 0;": None,
    "int i = 0; __builtin_assume(++i); x[i - 1] = 0;": "out-of-bounds",
    "x[({ n; ; })] = 0;": "out-of-bounds",
    "int a[3] = {[2] = 3, [0] = 9}; x[a[2]] = 0;": None,
    "int i = 0; __builtin_add_overflow(n, 1, &i); x[i] = 0;": "unproved-access",
    "__builtin_add_overflow(n, 1, x + 4);": "out-of-bounds",
    "int i = 0; __builtin_memcpy(&i, &n, 4); x[i] = 0;": "unproved-access",
    "__builtin_memset(x, 0, 17);": "unproved-access",
    "__builtin_nontemporal_store(__builtin_nontemporal_load(x), x + 3);": None,
    "__builtin_nontemporal_store(0, x + 4);": "out-of-bounds",
}


@pytest.mark.parametrize("code", VERDICTS)
def test_an_access_gets_its_verdict(tmp_path, code):
    launch = {"kernel": "k", "global": [1], "args": {"x": {"bytes": 16}, "n": 9}}
    found = findings(tmp_path, f"kernel void k(global int *x, int n) {{ {code} }}", "", [launch])
    assert {each.rule for each in found} == {VERDICTS[code]} - {None}
