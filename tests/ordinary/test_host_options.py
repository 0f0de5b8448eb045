"""Options as hosts write them."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("-D A=1 -D B", "1 1"),
        ('-DA="(1 + 2)" -D"B=unsigned int"', "( 1 + 2 ) unsigned int"),
        (r"-DA=\"text\" -DB=", '"text"'),
        ("-DF(x,y)=x-y -DA=F(2,-1)", "2 - - 1 B"),
        ("-DA=1\t-DA=-2\r\n-DB=-0.5f", "- 2 - 0.5f"),
        ("-cl-fast-relaxed-math -cl-intel-greater-than-4GB-buffer-required -O3 -DA", "1 B"),
        ("-cl-nv-verbose -cl-no-mad-enable -cl-opt-enable -cl-ext=-cl_khr_fp16 -DA", "1 B"),
        (
            "-cl-no-signed-zeroes -cl-no-stdinc -cl-arm-non-uniform-work-group-size -cl-intel-no-spill -DA",
            "1 B",
        ),
        ("-Dgröße=2 -Da$b=3 -DA=größe -DB=a$b", "2 3"),
        ("-DA=4-DBL_DIG", "4 - DBL_DIG B"),
        ("-isystem lib -include a.h", "7 B"),
        ("-isystemlib -I . -includea.h", "7 B"),
        ("-include lib/a.h -DA=1", "7 B"),
    ],
)
def test_these_are_read(folder, cltools, options, wanted):
    Path("lib").mkdir()
    Path("lib/a.h").write_text("#undef A\n#define A 7\n")
    Path("k.cl").write_text("A B")
    assert cltools("expand", "--raw", "k.cl", "--options", options) == (0, f"{wanted}\n")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("-DROWS=4-DBIASED", "`-DROWS=4-DBIASED` is two options run together"),
        ("-DROWS=4 -cl-mad-enable-cl-finite-math-only", "two options run together"),
        ("-DROWS=4 -include nowhere.h", 'cannot find the header "nowhere.h"'),
        ("-DROWS=4 -isystem", "not followed by a path"),
        ("-cl-fast-relaxed-maths", "did you mean `-cl-fast-relaxed-math`?"),
        ("--cl-mad-enable", "did you mean `-cl-mad-enable`?"),
        ("-cl_mad_enable", "did you mean `-cl-mad-enable`?"),
        ("-cl-unsafe-math-optimisations", "did you mean `-cl-unsafe-math-optimizations`?"),
    ],
)
def test_these_are_refused(folder, cltools, options, problem):
    Path("k.cl").write_text("#ifdef BIASED\n#endif\nkernel void k() {}")
    status, text = cltools("check", "k.cl", "--options", options)
    assert (status, problem in text) == (1, True)


@pytest.mark.parametrize("source", ["template <class T> T f(T x);", ""])
def test_cpp_for_opencl_is_counted_as_not_checked(folder, cltools, source):
    Path("k.cl").write_text(source + "kernel void k() {}")
    status, text = cltools("check", "k.cl", "--options=-cl-std=CLC++2021")
    assert (status, "built as C++ for OpenCL" in text, "error[" in text) == (2, True, False)


def test_a_spec_finds_the_files_of_its_options_from_its_own_folder(folder, cltools):
    Path("sub/lib").mkdir(parents=True)
    Path("sub/lib/a.h").write_text("a")
    Path("sub/first.h").write_text("#include <a.h>")
    Path("sub/k.cl").write_text("k")
    Path("sub/k.cl.toml").write_text('options = "-isystem lib -include first.h"')
    assert cltools("expand", "--raw", "sub") == (0, "a k\n")
