# SPDX-License-Identifier: GPL-2.0-or-later
"""What matters comes first and once: in the warnings, in --waits and in --compare."""

import json
import re

from support.examples import APP, LIBRARY, VMLINUX
from support.reports import parse_health
from support.sessions import KERNEL_THREAD, NO_RULE, Image, Note, Session, Thread

THREAD = Thread("app", 10, APP)
MAIN, WORK = APP.function("main", 0x1000), APP.function("work", 0x2000)


def with_gaps(truncated, unnamed, lost):
    session = Session().add(10000 - truncated - unnamed, THREAD, MAIN, WORK)
    session.add(truncated, THREAD, WORK, end=NO_RULE).add(unnamed, THREAD, MAIN, LIBRARY.at(0x10))
    return session.note(Note.LOST, lost)


def topics(stderr):
    return re.findall("are truncated|no symbols|were lost", stderr)


def test_each_gap_is_told_once_and_the_worst_first(tool, tmp_path):
    first = tool("opreport", "-c", with_gaps(3000, 200, 1000).write(tmp_path / "a"))
    assert topics(first.stderr) == ["are truncated", "were lost", "no symbols"]
    second = tool("opreport", "-c", with_gaps(200, 6000, 1000).write(tmp_path / "b"))
    assert topics(second.stderr) == ["no symbols", "were lost", "are truncated"]


def test_small_gaps_are_left_to_the_health_report_and_to_exports(tool, tmp_path):
    session = with_gaps(50, 50, 1).write(tmp_path)
    assert tool("opreport", "-c", session).stderr == ""
    health = parse_health(tool("opreport", "--health", session).stdout)
    assert (health["stacks truncated"], health["samples lost"]) == (50, 1)
    warnings = json.loads(tool("opreport", "--format=json", session).stdout)["warnings"]
    assert topics("\n".join(warnings)) == ["are truncated", "were lost"]


def test_images_that_lack_names_for_one_reason_share_a_note(tool, tmp_path):
    session = Session()
    for number in range(5):
        session.add(10 - number, THREAD, Image(f"/lib/lib{number}.so").at(0x10))
    note, = tool("opreport", "-l", session.write(tmp_path)).stderr.splitlines()
    assert "100.0% of the samples are in code of lib0.so, lib1.so, lib2.so and others" in note


def frames(image, *names):
    return [image.function(name, 0x100 * (1 + sum(name.encode()) * len(name)), 0x10)
            for name in names]


def system_call(*names):
    return frames(VMLINUX, "el0t_64_sync", "el0t_64_sync_handler", "el0_svc", "do_el0_svc",
                  "el0_svc_common.constprop.0", "invoke_syscall", *names, "schedule", "__schedule")


LOCK = [*frames(LIBRARY, "pthread_mutex_lock"), *system_call("__arm64_sys_futex", "futex_wait")]
POLL = [*frames(LIBRARY, "__GI___poll"), *system_call("__arm64_sys_ppoll")]


def sections(text):
    """The stacks under each title."""
    return {part.split(" (")[0]: re.findall(r"^ +(.*)", part, re.MULTILINE)
            for part in text.split("\n\n")}


def test_waits_that_hold_a_thread_up_come_before_sleeps(tool, tmp_path):
    session = Session().add(1, THREAD, MAIN)
    for _ in range(20):
        session.wait(900, THREAD, MAIN, *POLL)
        session.wait(800, Thread("kworker", 5, kind=KERNEL_THREAD), *frames(VMLINUX, "kthread"))
    session.wait(7, THREAD, MAIN, WORK, *LOCK).wait(5, THREAD, MAIN, *POLL, ready_ms=4)
    text = tool("opreport", "--waits", session.write(tmp_path)).stdout
    holdups = ["main > work > pthread_mutex_lock > __arm64_sys_futex_[k] > futex_wait_[k]",
               "main > __GI___poll > __arm64_sys_ppoll_[k]"]
    assert sections(text) == {
        "Longest waits": holdups, "Waits by stack": holdups,
        "Longest sleeps and waits for work": [holdups[1]] * 3,
        "Sleeps and waits for work by stack": [holdups[1], "kthread_[k]"]}
    assert text.startswith("Longest waits (2 of 2)")


def test_a_long_stack_keeps_the_programs_function_and_the_system_call(tool, tmp_path):
    outer = frames(APP, *(f"outer_function_{'x' * depth}" for depth in range(30)))
    inner = frames(LIBRARY, *(f"helper_{'y' * depth}" for depth in range(30)))
    stack = [*outer, WORK, LOCK[0], *inner, *system_call("sys_futex", "a", "bb", "futex_wait")]
    session = Session().add(1, THREAD, MAIN).wait(7, THREAD, *stack).write(tmp_path)
    text = tool("opreport", "--waits", session, env={"COLUMNS": "80"}).stdout
    line, = sections(text)["Longest waits"]
    assert line.startswith("... > work > pthread_mutex_lock > ") and " > sys_futex_[k] > " in line
    assert max(map(len, re.findall(r"^ .*", text, re.MULTILINE))) <= 80
    whole = tool("opreport", "--waits", "--format=csv", session).stdout
    assert whole.count(";") == len(stack) - 1


def test_compare_puts_the_rows_that_may_be_noise_into_one_line(tool, tmp_path):
    for side, work in (("old", 4000), ("new", 1000)):
        session = Session().add(work, THREAD, WORK)
        for number in range(30):
            session.add(50 + (side == "new"), THREAD, LIBRARY.function(f"f{number}", number << 12))
        session.write(tmp_path / side)
    lines = tool("opreport", "--compare", "old", "new", "-n", cwd=tmp_path).stdout.splitlines()
    assert [line.split()[-1] for line in lines[:-1]] == ["[total]", "work"]
    assert lines[-1].startswith(
        "30 functions changed by no more than noise, from 1500000 to 1530000 in all")
    for every_row in (["-i", "*"], ["--format=csv"]):
        done = tool("opreport", "--compare", "old", "new", "-n", *every_row, cwd=tmp_path)
        assert len(done.stdout.splitlines()) == 32


def test_the_remarks_on_a_wait_fit_the_terminal(tool, tmp_path):
    session = Session().add(1, THREAD, MAIN).wait(900, THREAD, MAIN, *LOCK, ready_ms=4)
    text = tool("opreport", "--waits", session.write(tmp_path), env={"COLUMNS": "80"}).stdout
    assert "ready to run for the last 4.000 ms" in text and max(map(len, text.splitlines())) <= 80
