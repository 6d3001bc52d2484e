# SPDX-License-Identifier: GPL-2.0-or-later
"""Tracepoints and the kernel's other events, counted and sampled, against known numbers."""

import csv

import pytest

from support.reports import parse_folded

pytestmark = pytest.mark.machines("armv7", "arm64")

SIGNALS = "signal:signal_generate"
# Each event, with the function that causes it.
KNOWN = {SIGNALS: "send_signal",
         "syscalls:sys_enter_kill": "send_signal",
         "major-faults": "read_cold_page",
         "cpu-migrations": "change_cpu"}
# They fire under the scheduler's locks, in interrupts, while idle, and in the module's own work.
AWKWARD = ("sched:sched_switch", "sched:sched_waking", "sched:sched_stat_runtime", "ipi:ipi_raise",
           "ipi:ipi_entry", "irq:irq_handler_entry", "timer:hrtimer_expire_entry", "power:cpu_idle",
           "kmem:mm_page_free", "raw_syscalls:sys_enter")


@pytest.fixture(scope="module")
def board(guest):
    guest.compile("kernel_events.c")
    guest.run(f"""
        as_user() {{ setpriv --reuid=user --regid=user --clear-groups "$@"; }}
        ocount -b -e {SIGNALS},SYSCALLS:SYS_ENTER_KILL ./kernel_events 25 signals >counts
        opscope stat -x, -e {SIGNALS}:k ./kernel_events 25 signals >>counts
        for source in module perf; do
            operf --source=$source -d $source --max-overhead=100 -e {":1,".join(KNOWN)}:1 \\
                ./kernel_events 5 signals faults moves
            operf --source=$source -d $source-storm -e {SIGNALS} ./kernel_events 5000 signals
        done
        operf --source=module -s -d awkward -e TIMER,{",".join(AWKWARD)} ./kernel_events 5 moves

        echo 1 >/proc/sys/kernel/perf_event_paranoid  # the daemon then gives up CAP_SYS_ADMIN
        opcontrol --session-dir=/tmp/daemon --event={SIGNALS}:1 --max-overhead=100
        cp /root/.oprofile/daemonrc .
        opcontrol --start
        ./kernel_events 5 signals
        opcontrol --shutdown
        cp -r /tmp/daemon .

        ! as_user ocount -e {SIGNALS} true 2>unmounted
        mount -t tracefs tracefs /sys/kernel/tracing
        ! as_user ocount -e {SIGNALS} true 2>closed
        mount -o remount,mode=750,gid=$(id -g user) /sys/kernel/tracing
        as_user ocount -b -e {SIGNALS} ./kernel_events 25 signals >>counts
        echo 2 >/proc/sys/kernel/perf_event_paranoid
        ! as_user ocount -e {SIGNALS} true 2>paranoid
        ! as_user operf -d /tmp/refused -e {SIGNALS} true 2>>paranoid""")
    return guest


@pytest.fixture
def report(board, tool):
    def run(name, *words):
        return tool("opreport", f"--session-dir={board.share / name}", *words).stdout
    return run


def split(stacks, cause):
    return [stacks.where(lambda s, f=f: s.has("_start", "main", f, cause)).samples
            for f in ("often", "seldom")]


def test_tracepoints_are_counted_exactly(board):
    rows = [line.split(",")[:2] for line in board.read("counts").split()]
    assert rows == [[SIGNALS, "101"], ["syscalls:sys_enter_kill", "101"],
                    [SIGNALS + ":0x0:1:0", "101"], [SIGNALS, "101"]]


@pytest.mark.parametrize("event", KNOWN)
def test_each_event_of_a_few_is_a_sample_with_its_callers(report, source, event):
    stacks = parse_folded(report(source, "--format=folded", f"event:{event}"))
    assert split(stacks, KNOWN[event]) == [15, 5]


def test_kernel_callers_of_a_tracepoint_are_right_or_left_out(board, report, source):
    stacks = parse_folded(report(source, "--format=folded", f"event:{SIGNALS}"))
    assert stacks.percent("send_signal")
    for stack in stacks.where(lambda stack: stack.has("often", "send_signal")):
        kernel = [frame for frame in stack.frames if frame.endswith("_[k]")]
        assert len(set(kernel)) == len(kernel) and "/no-vmlinux_[k]" not in kernel
        if (board.name, source) != ("armv7", "perf"):
            assert stack.has("do_send_sig_info_[k]", "__send_signal_locked_[k]")


def test_storm_is_thinned_out_and_keeps_its_total(report, source):
    rows = list(csv.DictReader(report(f"{source}-storm", "-l", "--format=csv").splitlines()))
    # Less than 1% gets no row of its own. The exit's signal to the parent may be sampled too.
    assert sum(float(row["events"]) for row in rows) == pytest.approx(20001, rel=0.011)


def test_module_samples_tracepoints_in_awkward_places(report):
    for event in ("sched:sched_switch", "sched:sched_waking", "raw_syscalls:sys_enter"):
        assert parse_folded(report("awkward", "--format=folded", f"event:{event}")).samples


def test_daemon_takes_a_tracepoint_from_daemonrc(board, report):
    assert f"{SIGNALS}:1:0:1:1" in board.read("daemonrc")
    stacks = parse_folded(report("daemon", "--format=folded", f"event:{SIGNALS}"))
    assert split(stacks, "send_signal") == [15, 5]


def test_user_is_told_what_stands_in_the_way(board):
    assert "tracefs is not mounted" in board.read("unmounted")
    assert "cannot read tracefs: Permission denied" in board.read("closed")
    assert board.read("paranoid").count("kernel.perf_event_paranoid is 2") == 2
