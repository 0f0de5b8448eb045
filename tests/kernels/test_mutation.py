"""The specs notice small faults. CLTOOLS_TEST_MUTANTS=all tries every one, and a number that many."""

import os
import random
from collections import Counter

from tests.kernels.mutants import mutants_of
from tests.kernels.mutation import BUILD_ERRORS, EQUIVALENT, SURVIVED, fates


def test_every_mutant_that_changes_behaviour_is_caught(library, mutants, cpu, tmp_path):
    wanted = os.environ.get("CLTOOLS_TEST_MUTANTS", "40")
    if wanted != "all":
        # An equivalent mutant costs a run of all its variants, and an endless loop a whole timeout.
        quick = [m for m in mutants if m.name not in EQUIVALENT and ": for (" not in m.name]
        mutants = {each: mutants[each] for each in random.Random(0).sample(quick, int(wanted))}
    found = dict(fates(mutants, library, tmp_path, cpu.platform))
    assert found.keys() == mutants.keys()
    assert [each.name for each, fate in found.items() if fate in BUILD_ERRORS] == []
    survivors = {each.name for each, fate in found.items() if fate == SURVIVED}
    assert survivors == {each.name for each in mutants} & EQUIVALENT.keys()


def test_a_mutant_that_changes_nothing_survives(library, mutants, cpu, tmp_path):
    harmless = next(each for each in mutants if each.name in EQUIVALENT)
    found = fates({harmless: mutants[harmless][:3]}, library, tmp_path, cpu.platform)
    assert list(found) == [(harmless, SURVIVED)]


def test_each_excuse_is_for_exactly_one_live_mutant(mutants):
    names = Counter(each.name for each in mutants)
    assert {name: names[name] for name in EQUIVALENT} == dict.fromkeys(EQUIVALENT, 1)


def test_a_mutant_belongs_to_the_variants_that_reach_it(mutants):
    [wide] = [each for each in mutants if "left = pairs.{even => odd}" in each.name]
    walks = {(each.names["STRIDE_X"], each.names["VEC_SIZE"]) for each in mutants[wide]}
    assert walks == {(2, 2), (2, 8)}
    # Every file that includes lanes.h compiles `store_partial`, but these never call it.
    [partial] = [each for each in mutants if "lanes.h: to[{lane => (lane + 1)}]" in each.name]
    assert not any("nchw" in each.id for each in mutants[partial])


def test_no_line_of_the_library_is_out_of_every_variants_reach(mutants):
    everything = [each for file in {each.file for each in mutants} for each in mutants_of(file)]
    dead = [each.name for each in everything if each not in mutants]
    assert [name for name in dead if ": #if " not in name and ": #elif " not in name] == []
