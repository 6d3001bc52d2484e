# SPDX-License-Identifier: GPL-2.0-or-later
"""Samples that wait to be unwound give the stacks that they would have given at once."""

import pytest

from support.reports import parse_folded, parse_health

PLUGINS = ("apple", "pear")
# On one CPU, which the program keeps busy.
RECORDINGS = {
    "operf": "taskset 1 operf -d /run/s ./plugins ./apple ./pear",
    "segments": "taskset 1 operf -d /run/s --max-size=64K --max-overhead=90 "
                "--frequency=5000 ./plugins ./apple ./pear",
    "overflow": "taskset 1 operf -d /run/s --max-overhead=90 --frequency=5000 "
                "./plugins ./apple ./pear",
    "dump": """
        taskset 1 opcontrol --start --session-dir=/run/s --image=$PWD/plugins
        taskset 1 sh -c 'while :; do :; done' &
        ./plugins ./apple ./pear
        opcontrol --dump
        kill -STOP $(cat /run/s/lock); kill $!
        trap 'kill -CONT $(cat /run/s/lock); opcontrol --shutdown' EXIT
        """,
}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_stacks_are_as_when_sampled_though_their_files_have_gone(native, recording):
    stack_bytes = 40_000 if recording == "overflow" else 16
    native.compile("plugins.c", "-ldl", f"-DSTACK_BYTES={stack_bytes}")
    for name in PLUGINS:
        native.compile("plugins.c", "-shared", "-fPIC", f"-DPLUGIN=in_{name}", output=name)
    native.run(f"""{RECORDINGS[recording]}
        opreport --session-dir=/run/s --format=folded >folded
        opreport --session-dir=/run/s --health >health""")
    stacks, health = parse_folded(native.read("folded")), parse_health(native.read("health"))

    for name in PLUGINS:
        spinning = stacks.thread(f"./{name}").where(lambda stack: stack.has("spin"))
        assert spinning.percent("_start", "main", "enter", f"in_{name}", "spin") == 100
    if recording == "operf":
        assert "unwinding after the end" in health
    assert health["samples taken"] == health["samples kept"] + health["samples lost"]


def test_without_a_budget_nothing_waits(native):
    native.compile("plugins.c", "-ldl")
    native.compile("plugins.c", "-shared", "-fPIC", "-DPLUGIN=in_apple", output="apple")
    health = native.run("taskset 1 operf -d /run/s --max-overhead=100 ./plugins ./apple\n"
                        "opreport --session-dir=/run/s --health").stdout
    assert "daemon time" in health and "unwinding" not in health
