import json
import subprocess
from pathlib import Path

import pytest

from tests.conftest import oracle

PROFILE = Path(__file__).with_name("profile-v1.json")
HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half *x) { x[0] *= x[1]; }\n"
PROJECT = {
    "a b/h.h": "#define TWICE(x) (2 * (x))\n",
    "first.cl": "typedef T number;\n",
    "src/k.cl": """#include "h.h"
        #if !defined(cl_vendor_extra) || defined(cl_khr_fp16) || defined(__IMAGE_SUPPORT__)
        #error not this device
        #endif
        kernel void k(global number *x) { x[get_global_id(0)] = TWICE(x[0]) << SHIFT(1); }""",
    "src/k.cl.toml": """include = ["../a b"]
        prepend = ["../first.cl"]
        options = "-cl-nv-verbose"
        [defines]
        T = ["unsigned int", "float"]
        "SHIFT(n)" = "(n + 1)" """,
}


def compiles(clang, flags, file):
    command = [clang[0], *flags.splitlines(), "-fsyntax-only", str(Path(file).absolute())]
    return subprocess.run(command, cwd="/", capture_output=True, text=True)


def test_a_profile_of_version_1_opens(write, call):
    write({"k.cl": HALF})
    assert call("check", "k.cl").status == 0
    done = call("check", "k.cl", "--profile", PROFILE)
    assert done.status == 1
    assert "cl_khr_fp16" in done.out


def test_clang_builds_the_chosen_variant_with_its_flags(write, call, clang):
    write(PROJECT)
    export = "variants", "src/k.cl", "--format=compile-flags", "--profile", PROFILE
    first, second = call(*export), call(*export, "--variant=T=float")
    assert "the first of 2" in first.err
    built = compiles(clang, first.out, "src/k.cl")
    assert (built.returncode, built.stderr) == (0, "")
    assert "invalid operands" in compiles(clang, second.out, "src/k.cl").stderr


@pytest.mark.parametrize("standard", ["CL1.2", "CL2.0", "CL3.0"])
def test_clang_takes_the_default_profile_in_each_standard(write, call, clang, standard):
    write({"k.cl": HALF})
    flags = call("variants", "k.cl", "--format=compile-flags", f"--options=-cl-std={standard}").out
    built = compiles(clang, flags, "k.cl")
    assert (built.returncode, built.stderr) == (0, "")


def test_clang_refuses_what_the_profile_lacks(write, call, clang):
    write({"k.cl": HALF})
    flags = call("variants", "k.cl", "--format=compile-flags", "--profile", PROFILE).out
    assert "cl_khr_fp16" in compiles(clang, flags, "k.cl").stderr


@pytest.mark.parametrize("name", ["compile_flags.txt", "compile_commands.json"])
def test_clangd_reads_both_files(write, call, name):
    write(PROJECT)
    form = Path(name).stem.replace("_", "-")
    for variant, is_sound in (("T=unsigned int", True), ("T=float", False)):
        words = f"--format={form}", f"--profile={PROFILE}", f"--variant={variant}"
        write({name: call("variants", "src/k.cl", *words).out})
        command = [oracle("clangd-15"), "--check=src/k.cl", "--check-lines=1"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode == 0) == is_sound, done.stderr


def test_options_that_are_not_about_the_language_do_not_reach_clang(write, call):
    write({"k.cl": HALF})
    options = "--options=-Xclang -load -fplugin=a.so -cl-fast-relaxed-math"
    [entry] = json.loads(call("variants", "k.cl", "--format=compile-commands", options).out)
    assert {"-load", "-fplugin=a.so"}.isdisjoint(entry["arguments"])
    assert "-cl-fast-relaxed-math" in entry["arguments"]


def test_explore_lists_derived_variants_that_check_again(write, call):
    write({"k.cl": "kernel void k(global int *x) {\n#ifdef FAST\n*x = N;\n#endif\n}\n"})
    listed = call("variants", "k.cl", "--explore").out.splitlines()
    assert ["-DFAST" in line for line in listed] == [False, True]
    write({"k.variants.json": call("variants", "k.cl", "--explore", "--format=json").out})
    assert call("check", "k.variants.json").status == 0


def test_a_header_that_an_option_includes_reaches_clang_and_a_new_spec(write, call, clang):
    write({"a/k.cl": "kernel void k(global number *x) {}", "first.h": "typedef int number;"})
    assert call("init", "a/k.cl", "--options=-include first.h").status == 0
    flags = call("variants", "a", "--format=compile-flags").out
    assert compiles(clang, flags, "a/k.cl").returncode == 0
