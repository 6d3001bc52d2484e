# SPDX-License-Identifier: GPL-2.0-or-later
"""--mark and --duration, of opcontrol and operf."""

import json

import pytest

from support.steps import run_steps

TEXT = "cache \"froid\" à <b>; =1"


@pytest.fixture(scope="module")
def steps(native):
    return run_steps(native, f"""
        describe() {{ step $1 opreport --format=json; }}
        opcontrol --start --mark=begin --image=spin_in
        ./spin_in apple 100
        opcontrol --mark='{TEXT}'
        ./spin_in pear 100
        opcontrol --stop
        describe marked
        step chart opreport --activity
        cp -r /var/lib/oprofile marked

        ./spin_in plum 100000 &
        opcontrol --reset
        opcontrol --start --duration=500ms
        await is_paused
        step opcontrol opreport --health
        opcontrol --shutdown
        operf -s --duration=500ms --image=spin_in; step system opreport --health
        operf -p $! --duration=0.5; step process opreport --health
        step lives kill $!
        operf --duration=500ms --mark=only ./spin_in plum 100000; step command opreport --health
        describe operf_marked
        step sooner operf --duration=1h sh -c 'exit 3'
    """)


def marks(step):
    return {mark["text"]: mark["time_ms"] for mark in json.loads(step.ok().out)["marks"]}


def test_a_mark_parts_the_work_before_it_from_the_work_after(native, steps, tool):
    times = marks(steps["marked"])
    assert list(times) == ["begin", TEXT]
    for span, inside, outside in ((f"0-{times[TEXT]}", "apple", "pear"),
                                  (f"{times[TEXT]}-600000", "pear", "apple")):
        report = tool("opreport", f"--session-dir={native.share}/marked", "-l", f"time:{span}")
        assert inside in report.stdout and outside not in report.stdout


def test_the_activity_chart_shows_a_mark(steps):
    assert TEXT in steps["chart"].ok().out


def test_operf_marks_the_start_of_its_run(steps):
    assert list(marks(steps["operf_marked"])) == ["only"]


@pytest.mark.parametrize("name", ["opcontrol", "system", "process", "command"])
def test_duration_ends_the_recording_with_its_samples_written(steps, name):
    health = steps[name].health
    assert 0.5 <= float(health["duration"].split()[0]) < 10
    assert health["samples kept"] > 0 and "runs unfinished" not in health


def test_duration_leaves_a_process_alone_and_does_not_outwait_a_command(steps):
    steps["lives"].ok()
    assert steps["sooner"].status == 3
