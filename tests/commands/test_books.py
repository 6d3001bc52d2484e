# SPDX-License-Identifier: GPL-2.0-or-later
"""What is sampled and what is [unsampled] add up to what was counted."""

import csv
import json
import os
import random
import re

import pytest

from support.reports import parse_folded
from support.sessions import NO_RULE, Event, Image, Note, Session, Thread
from support.steps import USER, run_steps

KINDS = ("thread", "process", "burst", "steady")
SEEDS = range(6)
USERS = {"root": "", "user": f"setpriv --reuid={USER} --regid={USER} --clear-groups"}
STEADY = "-e TIMER --frequency=8000 sh pretend ./lifetimes 100 steady:3000 thread:3000"
# The ticks that a host steals from the machine, and the percentage that the scheduler charges.
VIRTUAL = {
    "stolen": ("25 80", STEADY),
    "interrupted": ("0 50", STEADY),
    "orphan": ("100 100", "-e TIMER sh pretend sh -c '(./lifetimes 1 steady:500000 &) | cat'"),
    "ignored": ("100 100", "-e TIMER sh pretend env --ignore-signal=CHLD "
                           "./lifetimes 5 process:100000"),
}
ATTACHED = {"attached": "TIMER:5000000", "attached-user-mode": "TIMER:5000000:0:0:1",
            "attached-switches": "CONTEXT_SWITCHES"}
VIEWS = ("-l", "-c", "-d", "--inclusive", "--tree", "--format=json", "--format=callgrind", "-X")
PHASES = {
    "threads": "./lifetimes 2000 thread:300",
    "hidden": "./secret apple 500",
    "kernel": "dd if=/dev/zero of=/dev/null bs=1M count=20000",
}


def mix(seed):
    """Options and a command, for about half a second of work."""
    chance = random.Random(seed)
    parts = {kind: chance.choice((50, 300, 700, 3000))
             for kind in chance.sample(KINDS, chance.randint(2, 4))}
    event = ("TIMER", "PAGE_FAULTS")[seed % 3 == 2]
    return event, (f"-e {event} --frequency={chance.choice((200, 2000, 8000))} ./lifetimes "
                   f"{500000 // sum(parts.values())} "
                   + " ".join(f"{kind}:{us}" for kind, us in parts.items()))


def record(name, who, arguments, around=""):
    return f"""
        step {name} {around} {USERS[who]} operf -d sessions/{name} {arguments}
        stacks {name}_stacks --session-dir=sessions/{name}
        step {name}_health opreport --session-dir=sessions/{name} --health
        """


@pytest.fixture(scope="module")
def steps(native):
    with open("/proc/sys/kernel/perf_event_paranoid") as setting:
        if int(setting.read()) > 2:
            pytest.skip("kernel.perf_event_paranoid lets no ordinary user record")
    native.compile("lifetimes.c", "-pthread")
    native.compile("kernel_faults.c")
    native.compile("undercharge.c", "-shared", "-fPIC")
    script = """
        mkdir -m 777 /run/books /run/books/sessions /run/books/bin
        cp -a "$(dirname "$(command -v operf)")"/. /run/books/bin
        cp lifetimes spin_in kernel_faults undercharge /run/books
        cd /run/books
        PATH=$PWD/bin:$PATH
        install -m 711 spin_in secret
        install -m 4755 -o 4322 spin_in set-uid
        echo '"$@"; echo "cpu 100000 0 0 0 0 0 0 $((1 + STOLEN))" >stat' >pretend
        on_a_host() {
            echo 'cpu 0 0 0 0 0 0 0 1' >stat
            chmod 666 stat
            stolen=$1 charged=$2; shift 2
            unshare -m sh -c 'mount --bind stat /proc/stat && exec env "$@"' - \\
                STOLEN=$stolen CHARGED=$charged LD_PRELOAD=$PWD/undercharge "$@"
        }
        """
    for who in USERS:
        for seed in SEEDS:
            script += record(f"mix{seed}-{who}", who, mix(seed)[1])
        script += record(f"short-{who}", who,
                         "./lifetimes 1500 " + " ".join(f"{kind}:300" for kind in KINDS))
        script += record(f"hidden-{who}", who, "sh -c './secret apple 500; ./spin_in pear 500'")
        script += record(f"faults-{who}", who, "-e PAGE_FAULTS ./kernel_faults")
        script += "".join(
            record(f"{name}-{who}", who, arguments, f"on_a_host {host}")
            for name, (host, arguments) in VIRTUAL.items())
    script += record("set-uid", "user", "sh -c './set-uid apple 500; ./spin_in pear 500'")
    script += record("switches", "user", "-e CONTEXT_SWITCHES ./lifetimes 500 burst:10")
    script += record("long", "user", "sh -c 'timeout 11 dd if=/dev/zero of=/dev/null bs=1M; true'")
    script += record("faults-of-child", "user", "-e PAGE_FAULTS sh -c './kernel_faults; true'")
    script += record("faults-beside-secret", "user",
                     "-e PAGE_FAULTS sh -c './secret apple 500; ./kernel_faults'")
    script += record("ignored-switches", "user",
                     "-e CONTEXT_SWITCHES env --ignore-signal=CHLD ./lifetimes 5 process:100000")
    script += record("alone", "user", "./secret apple 500")
    for run in range(4):
        script += record(f"one-thread{run}", "user",
                         "-e TIMER:500000:0:0:1 dd if=/dev/zero of=/dev/null bs=1 count=400000")
    script += record("flood", "user", "-e PAGE_FAULTS:1 --max-overhead=100 --cpu-buffer-size=1024 "
                                      "./lifetimes 1000 process:1")
    script += """
        as_user sh -c 'echo $$ >sessions/pid; exec ./lifetimes 100000 thread:3000' &
        await test -s sessions/pid
        """
    for name, event in ATTACHED.items():
        script += record(name, "user", f"-e {event} --pid $(cat sessions/pid) --duration 2")
    script += "kill $(cat sessions/pid)\n"
    for name, work in PHASES.items():
        command = f"sh -c 'sleep 1; {work}; sleep 1'"
        script += record(name, "user", f"-e TIMER {command}") + f"""
            as_user sh -c "echo \\$\\$ >sessions/{name}.pid
                           until test -d sessions/{name}-attached; do sleep 0.1; done
                           exec {command}" &
            await test -s sessions/{name}.pid
            """ + record(f"{name}-attached", "user", f"-e TIMER --pid $(cat sessions/{name}.pid)")
        for session in (name, f"{name}-attached"):
            script += (f"step {session}_activity opreport --session-dir=sessions/{session} "
                       "--activity=50\n"
                       f"stacks {session}_late --session-dir=sessions/{session} time:900-\n")
    for view in (*VIEWS, "--format=csv"):
        script += f"step view{view} opreport --session-dir=sessions/hidden-user {view}\n"
    script += """
        opreport --session-dir=sessions/hidden-user --format=pprof | zcat >pprof
        step view-pprof tr -c '[:print:]' ' ' <pprof
        """
    return run_steps(native, script, timeout=600)


def weight(health, event):
    return int(health[f"event {event}"].split()[2])


@pytest.mark.parametrize("who", USERS)
@pytest.mark.parametrize("seed", SEEDS)
def test_sampled_and_unsampled_come_to_the_independent_total(steps, seed, who):
    event, _ = mix(seed)
    truth = steps[f"mix{seed}-{who}"].health[event]
    found = weight(steps[f"mix{seed}-{who}_health"].health, event)
    assert found == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize("who", USERS)
def test_time_that_a_hypervisor_stole_is_not_in_the_total(steps, who):
    found = weight(steps[f"stolen-{who}_health"].health, "TIMER")
    assert found == pytest.approx(steps[f"stolen-{who}"].health["TIMER"], rel=0.02)


@pytest.mark.parametrize("who", USERS)
def test_uncharged_time_that_nobody_stole_stays_in_the_total(steps, who):
    found = weight(steps[f"interrupted-{who}_health"].health, "TIMER")
    assert found > 1.85 * steps[f"interrupted-{who}"].health["TIMER"]


@pytest.mark.parametrize("who", USERS)
@pytest.mark.parametrize("name, kind", [("orphan", "steady"), ("ignored", "process")])
def test_a_child_that_nobody_waits_for_is_not_taken_for_stolen_time(steps, name, kind, who):
    found = weight(steps[f"{name}-{who}_health"].health, "TIMER")
    assert found > 0.98 * steps[f"{name}-{who}"].health[kind]


def test_page_faults_in_kernel_mode_have_a_row_for_a_user(steps):
    truth, stacks = steps["faults-user"].health, steps["faults-user_stacks"].stacks
    found = weight(steps["faults-user_health"].health, "PAGE_FAULTS")
    assert found == pytest.approx(truth["PAGE_FAULTS"], rel=0.02)
    assert stacks.percent("[unsampled]", "(kernel mode)") == pytest.approx(75, abs=2)
    assert steps["faults-root_stacks"].stacks.percent("(kernel mode)") == 0


def test_a_thread_that_runs_for_long_keeps_its_time_in_kernel_mode(steps):
    if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 18):
        pytest.skip("needs Linux 6.18, which tells each thread's count")
    stacks = steps["long_stacks"].stacks
    assert stacks.thread("dd").samples > 0.95 * stacks.samples


def test_a_child_s_faults_in_kernel_mode_are_not_charged_to_its_parent(steps):
    stacks = steps["faults-of-child_stacks"].stacks
    in_kernel = stacks.where(lambda stack: stack.has("(kernel mode)"))
    assert {stack.thread for stack in in_kernel} == {"[unknown]"}


def test_no_faults_are_invented_for_a_program_that_a_user_may_not_read(steps):
    found = weight(steps["faults-beside-secret_health"].health, "PAGE_FAULTS")
    assert found == pytest.approx(steps["faults-beside-secret"].health["PAGE_FAULTS"], rel=0.05)


def test_the_switches_of_children_that_nobody_waits_for_are_said_to_be_unknown(steps):
    assert "nobody waited for some" in steps["ignored-switches_stacks"].err


def test_a_users_context_switches_are_not_said_to_have_never_fired(steps):
    found = weight(steps["switches_health"].health, "CONTEXT_SWITCHES")
    assert found == pytest.approx(steps["switches"].health["CONTEXT_SWITCHES"], rel=0.02)
    assert steps["switches_stacks"].stacks.percent("[unsampled]", "(kernel mode)") > 99
    assert "happen in kernel mode" in steps["attached-switches_stacks"].err
    assert "never fired" not in steps["attached-switches_stacks"].err


def test_a_surplus_is_taken_off_every_row_also_where_weights_are_small(tool, tmp_path):
    app = Image("/bin/app")
    session = Session(Event("PAGE_FAULTS", count=1))
    session.add(300, Thread("app", 1, app), app.function("most", 0x100))
    session.add(100, Thread("app", 1, app), app.function("rest", 0x200))
    option = session.note(Note.SURPLUS, 50000, event=0).write(tmp_path)
    stacks = parse_folded(tool("opreport", "--format=folded", option).stdout)
    assert (stacks.samples, stacks.percent("most")) == (380, 75)


def test_the_share_of_truncated_stacks_is_that_of_their_root(tool, tmp_path):
    app = Image("/bin/app")
    session = Session().add(80, Thread("app", 1, app), app.function("light", 0x100), weight=1000)
    session.add(20, Thread("app", 1, app), app.function("heavy", 0x200), weight=4000, end=NO_RULE)
    done = tool("opreport", "--format=folded", session.write(tmp_path))
    assert parse_folded(done.stdout).percent("[truncated]") == 50
    assert "20 of 100 stacks (50.00%) are truncated" in done.stderr


@pytest.mark.parametrize("how", ["", "-attached"])
@pytest.mark.parametrize("name", PHASES)
def test_unsampled_time_is_dated_when_it_ran(steps, name, how):
    stacks = steps[f"{name}{how}_stacks"].stacks
    assert stacks.percent("[unsampled]") > 50
    assert steps[f"{name}{how}_late"].stacks.samples > 0.9 * stacks.samples
    busy = {int(time): float(percent) for time, percent in re.findall(
        r"^ *(\d+) +\d+ +([\d.]+)% \|", steps[f"{name}{how}_activity"].ok().out, re.MULTILINE)}
    # One thread runs at a time, and only between the two sleeps.
    assert max(busy.values()) < 200
    assert sum(busy[time] for time in busy if time < 700) < 0.1 * sum(busy.values())
    assert sum(busy[time] for time in busy if time >= 900) > 0.9 * sum(busy.values())


@pytest.mark.parametrize("kind", KINDS)
def test_root_gives_short_work_its_true_share(steps, kind):
    truth, stacks = steps["short-root"].health, steps["short-root_stacks"].stacks
    share = 100 * stacks.thread(kind).samples / stacks.samples
    assert share == pytest.approx(100 * truth[kind] / truth["TIMER"], abs=5)


def test_a_user_finds_short_work_as_unsampled_with_its_cause(steps):
    truth, stacks = steps["short-user"].health, steps["short-user_stacks"].stacks
    assert stacks.thread("thread").samples < 0.01 * stacks.samples
    short = stacks.percent("[unsampled]", "(short-lived threads)")
    assert short > 100 * (truth["thread"] + truth["process"]) / truth["TIMER"] - 5
    assert "of TIMER is [unsampled]" in steps["short-user_stacks"].err


@pytest.mark.parametrize("name", ["attached", "attached-user-mode"])
def test_short_threads_of_a_running_process_are_not_lost_or_called_kernel_mode(steps, name):
    assert steps[f"{name}_stacks"].stacks.percent("[unsampled]", "(short-lived threads)") > 50


@pytest.mark.parametrize("run", range(4))
def test_the_schedulers_rough_split_of_the_modes_makes_no_short_threads(steps, run):
    assert steps[f"one-thread{run}_stacks"].stacks.percent("(short-lived threads)") == 0


def test_a_program_that_a_user_may_not_read_leaves_its_neighbour_its_true_share(steps):
    stacks = steps["hidden-user_stacks"].stacks
    assert stacks.percent("pear") == pytest.approx(50, abs=3)
    assert stacks.percent("[unsampled]", "(set-uid or exiting)") == pytest.approx(50, abs=3)
    assert steps["hidden-root_stacks"].stacks.percent("apple") == pytest.approx(50, abs=3)


def test_so_does_a_set_uid_program(steps):
    stacks = steps["set-uid_stacks"].stacks
    assert stacks.percent("[unsampled]", "(set-uid or exiting)") == pytest.approx(50, abs=3)


def test_a_running_process_that_starts_such_a_program_has_its_time(steps):
    """The shell had a child at the start, so only looks at the program itself can tell."""
    assert 350e6 < weight(steps["hidden-attached_health"].health, "TIMER") < 600e6


def test_such_a_program_alone_is_not_said_to_have_never_fired(steps):
    assert steps["alone_stacks"].stacks.percent("[unsampled]") > 99
    assert "execute-only" in steps["alone_stacks"].err
    assert "never fired" not in steps["alone_stacks"].err


def test_lost_samples_are_told_by_their_weight(steps):
    step = steps["flood_health"]
    assert step.health["samples lost"] > 0
    share = step.health["unsampled PAGE_FAULTS (lost samples)"].split(";")[0].split()[1]
    assert f"sample buffer overflows {share}" in step.err


@pytest.mark.parametrize("view", [*VIEWS, "-pprof"])
def test_every_view_has_the_row(steps, view):
    assert "[unsampled] (set-uid or exiting)" in steps[f"view{view}"].ok().out


def test_the_row_has_a_weight_and_no_samples_taken(steps):
    rows = list(csv.DictReader(steps["view--format=csv"].lines))
    hidden = next(row for row in rows if row["image"] == "[unsampled] (set-uid or exiting)")
    assert (hidden["raw_samples"], round(float(hidden["percent"]), -1)) == ("0", 50)
    health = json.loads(steps["view--format=json"].out)["health"]
    assert health["samples_taken"] == health["samples_kept"] + health["samples_lost"]
