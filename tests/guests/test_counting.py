# SPDX-License-Identifier: GPL-2.0-or-later
"""ocount, ophelp and doctor on an emulated PMU."""

import pytest

CORES = {"armv7": "ARM Cortex-A15", "armv7-noirq": "ARM Cortex-A15", "arm64": "ARM Cortex-A53",
         "arm64-compat": "ARM Cortex-A72", "arm64-pac": "ARM core 0x051 of implementer 0x00"}


@pytest.fixture(scope="module")
def board(guest):
    guest.compile("counted_loop.c")
    guest.run("""
        ocount -b --repeat=2 -e cycles:0:0:1,instructions:0:0:1 ./counted_loop 100 > counts
        ophelp -r > core
        ophelp -e cycles r1 r2 r3 r4 r5 r6 r7 2> too-many || true
        opscope doctor > doctor
        rm /lib/modules/*/extra/opscope.ko
        echo 2 > /proc/sys/kernel/kptr_restrict
        setpriv --reuid=user --regid=user --clear-groups opscope doctor > doctor-of-user
        """, icount=True, cpus=1)
    return guest


def test_ocount_is_within_one_percent_of_a_known_loop(board):
    counts = [int(line.split(",")[1]) for line in board.read("counts").split()]
    assert counts == pytest.approx([100e6, 100e6], rel=0.01)


def test_core_is_named(board):
    assert board.read("core").strip() == CORES[board.name]


def test_counters_are_measured(board):
    assert "Need 8 counters but only has 7." in board.read("too-many")
    assert ", 6 general counters" in board.read("doctor")


def test_doctor_tells_whether_the_interrupt_arrives(board):
    expected = "none" if board.name == "armv7-noirq" else "arrives"
    assert f"PMU interrupt: {expected}" in board.read("doctor")


def test_doctor_finds_the_module_and_the_kernel_s_options(board):
    for finding in ("module: installed", "CONFIG_PERF_EVENTS: set", "CONFIG_HIGH_RES_TIMERS: set"):
        assert f"ok   {finding}" in board.read("doctor")


def test_doctor_tells_a_user_what_stands_in_the_way(board):
    text = board.read("doctor-of-user")
    for finding in ("module: not installed", "perf_event_paranoid: 3", "kptr_restrict: 2"):
        assert text.partition(f"!!   {finding}")[2].split("\n")[1].startswith("     -> ")
    assert "Samples cannot land where interrupts are off" in text
