"""The constants, macros and feature tests that a program starts with."""

import subprocess

import pytest

from cltools.language import constants
from cltools.language.dialect import Dialect
from cltools.language.feature_tests import FEATURE_TESTS
from cltools.language.profile import compiler_macros
from tests.support import expansion_of


def refused(clang, folder, conditions, options=""):
    """The conditions that clang finds false, and those that cltools does."""
    source = "".join(f"#if !({each})\n#error {each}\n#endif\n" for each in conditions)
    command = [*clang, "-fsyntax-only", *options.split(), "-"]
    log = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    theirs = [line.partition("error: ")[2] for line in log.splitlines() if "error: " in line]
    return theirs, [error.message for error in expansion_of(folder, source, options).errors]


@pytest.mark.parametrize("standard", [120, 200])
def test_constants_are_defined_where_clang_has_them_and_with_its_values(clang, tmp_path, standard):
    values = {name: value for name, (_, value) in constants.INTEGER_CONSTANTS.items()}
    values |= constants.INTEGER_CONSTANTS_SINCE_2_0
    names = constants.standard_macros(standard)
    conditions = [
        *(f"defined({name}) == {int(name in names)}" for name in constants.standard_macros(200)),
        *(f"{name} == {values[name]}" for name in names & values.keys()),
    ]
    assert refused(clang, tmp_path, conditions, f"-cl-std=CL{standard / 100}") == ([], [])


def test_clang_has_every_feature_that_cltools_claims(clang, tmp_path):
    claims = [f"{test}({name})" for test, names in FEATURE_TESTS.items() for name in names]
    others = ["__has_attribute(__packed__)", *(f"defined({test})" for test in FEATURE_TESTS)]
    assert refused(clang, tmp_path, claims + others) == ([], [])


@pytest.mark.parametrize("flags", [[], ["-cl-finite-math-only"], ["-cl-fast-relaxed-math"]])
def test_the_macros_of_c_compilers_are_spelt_as_clang_spells_them(clang, tmp_path, flags):
    source = " ".join(compiler_macros(["__ENDIAN_LITTLE__"], flags))
    command = [*clang, *flags, "-E", "-P", "-cl-no-stdinc", "-"]
    theirs = subprocess.run(command, input=source, capture_output=True, text=True).stdout
    ours = expansion_of(tmp_path, source, " ".join(flags)).tokens
    assert [token.text for token in ours] == theirs.split()


@pytest.mark.parametrize(
    ("standard", "macros"), [("3.0", "300 CL_VERSION_3_1"), ("3.1", "310 310")]
)
def test_only_opencl_c_3_1_names_its_version(tmp_path, standard, macros):
    source = "__OPENCL_C_VERSION__ CL_VERSION_3_1"
    tokens = expansion_of(tmp_path, source, f"-cl-std=CL{standard}").tokens
    assert [token.text for token in tokens] == macros.split()


def test_the_extensions_promoted_to_3_1_need_no_macro():
    assert Dialect(310).has("cl_khr_subgroup_shuffle")
    assert not Dialect(300).has("cl_khr_subgroup_shuffle")
    assert not Dialect(310).has("cl_khr_subgroup_ballot")
