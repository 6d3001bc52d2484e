# SPDX-License-Identifier: GPL-2.0-or-later
"""Little of a steady stack is copied, and what is left out is never guessed."""

import pytest

from support.steps import run_steps

pytestmark = pytest.mark.machines("armv7", "arm64", "arm64-compat")

OLD = ("large", "old_task", "first", "second", "third", "fourth", "old_spin")
NEW = ("large", "new_task", "cover", "new_spin")
LARGE_FRAME = 16384


@pytest.fixture(scope="module")
def all_steps(guest):
    """With no budget no sample waits, so a recipe is in force when each phase ends."""
    guest.compile("steady_callers.c")
    return run_steps(guest, """
        for case in module-twins module-leftover perf-twins perf-leftover; do
            operf --source=${case%-*} --max-overhead=100 -e CPU_CYCLES:200000 -d /tmp/$case \
                ./steady_callers ${case#*-}
            stacks $case --session-dir=/tmp/$case
            step ${case}_health opreport --session-dir=/tmp/$case --health
        done
        """, icount=True, cpus=1)


@pytest.fixture
def steps(all_steps, source):
    return {name.removeprefix(f"{source}-"): step for name, step in all_steps.items()}


def ending_in(steps, case, leaf):
    return steps[case].stacks.where(lambda stack: stack.leaf == leaf)


def test_most_of_a_steady_stack_is_not_copied(steps):
    assert steps["twins_health"].health["mean stack bytes copied"] < 0.75 * LARGE_FRAME


def test_callers_that_differ_in_one_outer_word_are_told_apart(steps):
    spins = ending_in(steps, "twins", "old_spin")
    assert {stack.frames[-len(OLD) - 3:] for stack in spins} == {
        ("main", twin, "old_under_large", *OLD) for twin in ("left", "right")}
    assert spins.percent("left") == pytest.approx(75, abs=0.5)


def test_frames_that_are_left_over_in_an_array_are_not_taken_for_callers(steps):
    for chain in (OLD, NEW):
        spins = ending_in(steps, "leftover", chain[-1])
        assert {stack.frames[-len(chain) - 1:] for stack in spins} == {("main", *chain)}
        assert spins.percent("[truncated]") == 0
