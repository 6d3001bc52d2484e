# SPDX-License-Identifier: GPL-2.0-or-later
"""opcontrol's actions, settings and messages, on this machine."""

import os
import re

import pytest

from support.steps import run_steps

DAEMONRC = "/root/.oprofile/daemonrc"
DIR = "/var/lib/oprofile"


@pytest.fixture(scope="module")
def life(native):
    """One daemon, through every action."""
    return run_steps(native, f"""
        step init opcontrol --init
        step start_daemon opcontrol --start-daemon --no-vmlinux --source=perf
        step lock cat {DIR}/lock
        step name cat /proc/$(cat {DIR}/lock)/comm
        step paused opcontrol --status
        ./spin_in plum 50

        step start opcontrol --start --event=TIMER:1000000
        step start_again opcontrol -s
        ./spin_in apple 100
        step dump opcontrol --dump
        step dump_flag cat {DIR}/complete_dump
        stacks dumped
        step change opcontrol --event=TIMER:2000000
        step running opcontrol --status
        step stop opcontrol --stop
        step stop_again opcontrol -t
        ./spin_in plum 50

        step resume opcontrol --start
        step resumed opcontrol --status
        ./spin_in pear 100
        step save opcontrol --save='première prise'
        step save_again opcontrol --save='première prise'
        ./spin_in plum 100
        opcontrol --dump
        stacks saved 'session:première prise'
        stacks after_save

        step reset opcontrol --reset
        ./spin_in apple 100
        step shutdown opcontrol -h
        stacks after_reset
        step left ls {DIR} {DIR}/samples /run/opscope
        step log cat {DIR}/samples/oprofiled.log
        step gone opcontrol --status
        step deinit opcontrol --deinit
    """)


def test_start_daemon_leaves_a_paused_oprofiled_whose_pid_is_in_the_lock(life):
    assert life["start_daemon"].lines[1:] == [f"Using log file {DIR}/samples/oprofiled.log",
                                              "Daemon started."]
    assert life["start_daemon"].out.startswith("Using default event: ")
    assert life["name"].lines == ["oprofiled"]
    assert life["paused"].out.startswith(f"Daemon paused: pid {life['lock'].out}\n")


def test_init_without_a_module_says_that_perf_event_is_used(life):
    assert "perf_event" in life["init"].ok().err


def test_dump_returns_with_the_samples_since_start_readable(life):
    assert life["start"].lines == life["start_again"].lines == ["Profiler running."]
    assert "adding" not in life["start"].err + life["start_again"].err
    assert life["dump"].lines == []
    assert life["dump_flag"].out == "1\n"
    assert life["dumped"].fruits == {"apple"}


def test_a_change_while_recording_waits_for_the_next_start(life):
    assert life["change"].lines[0] == ("The profiling daemon is currently active, "
                                       "so changes to the configuration")
    assert "Event 0: TIMER:1000000:0:1:1" in life["running"].lines
    assert "Event 0: TIMER:2000000:0:1:1" in life["resumed"].lines


def test_stop_speaks_only_if_sampling_was_on(life):
    assert life["stop"].lines == ["Stopping profiling."]
    assert life["stop_again"].lines == []


def test_start_says_that_it_adds_to_a_session(life):
    assert f"adding to the session in {DIR}/samples/current" in life["resume"].ok().err


def test_save_keeps_both_runs_and_recording_goes_on_in_a_new_session(life):
    assert life["save"].lines == ["Signalling daemon... done"]
    assert life["saved"].fruits == {"apple", "pear"}
    assert life["after_save"].fruits == {"plum"}


def test_save_refuses_a_name_that_is_taken(life):
    assert life["save_again"].status == 1
    assert life["save_again"].err.startswith(
        f"session {DIR}/samples/première prise already exists\n")


def test_reset_empties_only_the_current_session_and_recording_goes_on(life):
    assert life["reset"].lines == ["Signalling daemon... done"]
    assert life["after_reset"].fruits == {"apple"}
    assert "première prise" in life["left"].lines


def test_shutdown_leaves_no_daemon_lock_or_socket(life):
    assert life["shutdown"].lines == ["Stopping profiling.", "Killing daemon."]
    assert life["gone"].lines[0] == "Daemon not running"
    assert life["left"].lines.count("lock") == 1  # opcontrol's own, under /run
    assert ".socket" not in life["left"].out
    assert life["deinit"].lines == []


def test_the_log_has_the_statistics_of_each_run(life):
    log = life["log"].ok().out
    assert log.count("\n-- OProfile Statistics --\n") == 4
    assert all(int(n) > 0 for n in re.findall(r"^Nr. non-backtrace samples: (\d+)$", log, re.M))


def test_settings_are_saved_in_oprofiles_order_each_replacing_only_its_own_key(native):
    steps = run_steps(native, f"""
        opcontrol --setup --separate=library,kernel, --no-vmlinux --image=spin_in --callgraph=7
        opcontrol -e=timer:250000 -e PAGE_FAULTS:10:0:0 --buffer-size 4096 --buffer-watershed=512
        opcontrol --vmlinux=/bin/sh --kernel-range=c0008000,c0400000 --cpu-buffer-size=2048
        opcontrol --session-dir="/run/l'été à Nîmes" --source=perf --max-size=20M
        opcontrol --max-overhead=2.5 --stack-limit=64K -p thread,kernel
        step file cat {DAEMONRC}
        step sourced sh -c '. {DAEMONRC}; echo "$SESSION_DIR"'
        step status opcontrol --status
        opcontrol --event=default --image=all --separate=none --callgraph --no-vmlinux
        step undone opcontrol --status
    """)
    assert steps["file"].lines == [
        r"SESSION_DIR='/run/l'\''été à Nîmes'", "CHOSEN_EVENTS_0=TIMER:250000:0:1:1",
        "CHOSEN_EVENTS_1=PAGE_FAULTS:10:0:0:1", "NR_CHOSEN=2", "SEPARATE_LIB=1",
        "SEPARATE_KERNEL=1", "SEPARATE_THREAD=1", "SEPARATE_CPU=0", "VMLINUX=/bin/sh",
        f"IMAGE_FILTER={native.share}/spin_in", "BUF_SIZE=4096", "BUF_WATERSHED=512",
        "CPU_BUF_SIZE=2048", "CALLGRAPH=7", "KERNEL_RANGE=c0008000,c0400000", "SOURCE=perf",
        "MAX_OVERHEAD=2.5", "MAX_SIZE=20M", "STACK_LIMIT=64K"]
    assert steps["sourced"].lines == ["/run/l'été à Nîmes"]
    assert steps["status"].lines == [
        "Daemon not running", "Session-dir: /run/l'été à Nîmes", "Event 0: TIMER:250000:0:1:1",
        "Event 1: PAGE_FAULTS:10:0:0:1", "Separate options: library kernel thread",
        "vmlinux file: /bin/sh", f"Image filter: {native.share}/spin_in", "Call-graph depth: 7",
        "Buffer size: 4096", "CPU buffer watershed: 512", "CPU buffer size: 2048",
        "Max overhead: 2.5", "Max size: 20M", "Stack limit: 64K", "Source: perf"]
    assert steps["undone"].lines[2:6] == ["Separate options: none", "vmlinux file: none",
                                          "Image filter: none", "Call-graph depth: unlimited"]


def test_an_event_with_a_count_replaces_a_saved_frequency(native):
    steps = run_steps(native, """
        opcontrol --frequency=99
        opcontrol --event=TIMER
        step by_rate opcontrol --status
        opcontrol --event=TIMER:500000
        step by_count opcontrol --status
    """)
    assert "Frequency: 99" in steps["by_rate"].lines
    assert "Frequency" not in steps["by_count"].ok().out


def test_start_with_new_settings_applies_them_to_a_running_recording(native):
    steps = run_steps(native, """
        opcontrol --start --callgraph=0
        ./spin_in apple 100
        opcontrol --start --callgraph
        ./spin_in pear 100
        opcontrol --stop
        stacks both
    """)
    stacks = steps["both"].stacks.thread("spin_in")
    assert stacks.percent("apple") > 0 and stacks.percent("pear") > 0
    assert {stack.leaf for stack in stacks if stack.has("__libc_start_main")} >= {"pear"}
    assert not stacks.where(lambda stack: stack.leaf == "apple" and len(stack.frames) > 1)


def test_duration_ends_one_recording_and_a_mark_is_kept(native):
    steps = run_steps(native, f"""
        opcontrol --start --duration=100ms
        await is_paused
        step late opcontrol --mark=late
        opcontrol --start --mark=warm-up
        step mark opcontrol --mark='cache froid'
        sleep 0.3
        step status opcontrol --status
        step file cat {DAEMONRC}
    """)
    assert (steps["late"].status, steps["mark"].status) == (1, 0)
    assert steps["late"].err.startswith("there is no recording to mark\n")
    assert steps["status"].out.startswith("Daemon running")
    assert "DURATION" not in steps["file"].out


def test_daemons_of_two_session_dirs_are_kept_apart(native):
    steps = run_steps(native, """
        export OPSCOPE_SESSION_DIR="/run/dossier à moi"
        trap 'opcontrol --session-dir=/run/second --shutdown; opcontrol --shutdown' EXIT
        ln -s /run/second /run/alias
        opcontrol --start
        step second opcontrol --start --session-dir=/run/second
        ./spin_in apple 100
        opcontrol --shutdown --session-dir=/run/alias/
        ./spin_in pear 100
        step neither opcontrol --stop --session-dir=/run/third
        step first opcontrol --status
        opcontrol --stop
        stacks first_stacks
        stacks second_stacks --session-dir=/run/second
    """)
    assert "--session-dir=/run/dossier à moi" in steps["second"].ok().err
    assert steps["neither"].ok().err.startswith("Daemon not running\n")
    assert "--session-dir=/run/dossier à moi" in steps["neither"].err
    assert steps["first"].out.startswith("Daemon running")
    assert steps["first_stacks"].fruits == {"apple", "pear"}
    assert steps["second_stacks"].fruits == {"apple"}


def test_with_a_read_only_home_settings_go_under_run(native):
    steps = run_steps(native, f"""
        opcontrol --separate=cpu
        mount -o remount,ro /root/.oprofile
        step start opcontrol --start --callgraph=2
        step status opcontrol --status
        step shipped cat {DAEMONRC}
    """)
    assert "/run/opscope/daemonrc" in steps["start"].ok().err
    assert {"Separate options: cpu", "Call-graph depth: 2"} <= set(steps["status"].lines)
    assert "CALLGRAPH=unlimited" in steps["shipped"].lines


def test_on_tmpfs_a_session_gets_half_the_space_unless_told_otherwise(native):
    steps = run_steps(native, f"""
        mount -o remount,size=4m {DIR}
        step capped opcontrol --start
        step free opcontrol --start --max-size=none
    """)
    assert "only the newest 2048 KiB are kept" in steps["capped"].ok().err
    assert "newest" not in steps["free"].ok().err


NOT_NUMBER = "Argument for {}, {}, is not a valid number."
TOO_MANY = " ".join(f"--event=r{code:x}:100000" for code in range(1, 30))
REFUSALS = {
    "--bogus=1": 'Unknown option "--bogus". See opcontrol --help',
    "--res": 'Unknown option "--res". See opcontrol --help',
    "start": 'Unknown option "start". See opcontrol --help',
    "--event": "No value given for option --event",
    "--image=": "No value given for option --image",
    "--save --reset": "No value given for option --save",
    "--callgraph=deep": NOT_NUMBER.format("--callgraph", "deep"),
    "--buffer-size=-1": NOT_NUMBER.format("--buffer-size", "-1"),
    "--max-overhead=0": "Argument for --max-overhead, 0, is too small.",
    "--max-overhead=101": "Argument for --max-overhead, 101, is too large.",
    f"--buffer-size={10**20}": f"Argument for --buffer-size, {10**20}, is too large.",
    "--start --duration=9999d": "Argument for --duration, 9999d, is too large.",
    "--max-size=1,5M": NOT_NUMBER.format("--max-size", "1,5M"),
    "--stack-limit=2M": "Argument for --stack-limit, 2M, is too large.",
    "--start --duration=soon": NOT_NUMBER.format("--duration", "soon"),
    "--source=magic": "Argument for --source, magic, is not valid argument.",
    "--save=a/b": "Argument for --save, a/b, is not valid argument.",
    "--separate=lib,all2": "invalid --separate= argument: all2",
    "--buffer-size=100 --buffer-watershed=100": "The buffer watershed, 100, is not below",
    "--start --stop": 'Option "--stop" not valid with other options.',
    "--dump --callgraph=1": 'Option "--setup" not valid with "--dump".',
    "--setup": "No options specified for --setup.",
    "--verbose --stop": "Option --verbose may only be used with --start or --start-daemon",
    "--duration=1": "Option --duration may only be used with --start",
    "--vmlinux=/no/such": 'The specified vmlinux file "/no/such" doesn\'t exist.',
    "--start --callgraph=1 --event=NO_SUCH:1000": 'No such event "NO_SUCH"',
    "--start --event=TIMER:1000000 --event=TIMER:2000000": "All events must be distinct.",
    f"--start {TOO_MANY}": "Too many events: 29",
    "--start --source=module": "Kernel doesn't support oprofile",
    "--start --session-dir=/dev/null/x": "cannot use the directory /dev/null/x",
    "--session-dir=/dev/null": "cannot use the directory /dev/null",
    "--dump": "Unable to complete dump of oprofile data: is the oprofile daemon running?",
    "--mark=now": "Daemon not running",
}


@pytest.fixture(scope="module")
def refusals(native):
    return run_steps(native, f"""
        opcontrol --start --callgraph=5 && opcontrol --shutdown
        state() {{ cat {DAEMONRC}; find {DIR} -type f -exec cksum {{}} +; opcontrol --status; }}
        step before state
    """ + "".join(f"step {number} opcontrol {arguments}; step state{number} state\n"
                  for number, arguments in enumerate(REFUSALS)))


@pytest.mark.parametrize("number, arguments", enumerate(REFUSALS), ids=lambda v: str(v)[:40])
def test_bad_input_gets_one_message_and_changes_nothing(refusals, number, arguments):
    step = refusals[str(number)]
    first, *rest = step.err.splitlines()
    assert (step.status, step.out) == (1, "")
    assert first.startswith(REFUSALS[arguments])
    assert len(rest) <= 1 and all(line.startswith("hint: ") for line in rest)
    assert refusals[f"state{number}"] == refusals["before"]


def test_a_saved_vmlinux_that_has_gone_stops_nothing(native):
    steps = run_steps(native, """
        cp /bin/sh /run/vmlinux; opcontrol --vmlinux=/run/vmlinux; rm /run/vmlinux
        opcontrol --callgraph=2
        step start opcontrol --start
    """)
    assert "/run/vmlinux: No such file or directory" in steps["start"].ok().err


def test_what_needs_no_daemon_succeeds_without_one(native):
    steps = run_steps(native, """
        for action in stop shutdown reset save=x; do step ${action%=*} opcontrol --$action; done
    """)
    assert steps["stop"].ok().err == steps["shutdown"].ok().err == "Daemon not running\n"
    assert steps["reset"].ok().err == ""
    assert steps["save"].ok().err == f"{DIR}/samples/current doesn't exist: nothing to save\n"


def test_a_bad_daemonrc_line_is_named_and_the_file_is_left_alone(native):
    steps = run_steps(native, f"""
        printf 'CALLGRAPH=3\\nrm -rf\\n' >{DAEMONRC}
        step start opcontrol --start --callgraph=1
        step file cat {DAEMONRC}
        step made ls {DIR}
    """)
    assert steps["start"].status == 1
    assert steps["start"].err.startswith(f'{DAEMONRC}, line 2: "rm -rf" is not of the form')
    assert steps["file"].out == "CALLGRAPH=3\nrm -rf\n"
    assert steps["made"].lines == []


def test_a_report_with_no_samples_says_how_to_get_some(native):
    step = run_steps(native, "opcontrol --start-daemon; step report opreport")["report"]
    assert (step.status, step.out) == (1, "")
    assert "opreport error: No sample" in step.err and "\nhint: " in step.err


def test_each_cpu_gets_its_own_samples(native):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    steps = run_steps(native, f"""
        opcontrol --start --image=spin_in
        taskset -c {cpus[0]} ./spin_in apple 100 &
        taskset -c {cpus[1]} ./spin_in pear 100; wait
        opcontrol --stop
        stacks first cpu:{cpus[0]}
        stacks second cpu:{cpus[1]}
    """)
    assert (steps["first"].fruits, steps["second"].fruits) == ({"apple"}, {"pear"})


def test_help_goes_to_stderr_and_events_are_listed_as_by_ophelp(tool):
    for arguments in ((), ("--help",), ("-?",)):
        done = tool("opcontrol", *arguments)
        assert done.stdout == "" and "--shutdown" in done.stderr and "Examples:" in done.stderr
    assert tool("opcontrol", "-v").stdout.startswith("opcontrol: oprofile ")
    assert tool("opcontrol", "--list-events").stdout == tool("ophelp").stdout


def test_a_misspelt_key_is_warned_of_but_none_that_oprofile_wrote(native):
    done = native.run(f"""mkdir -p $(dirname {DAEMONRC})
        printf 'XENIMAGE=none\\nCALGRAPH=3\\n' >{DAEMONRC}; opcontrol --status""")
    assert "line 2: CALGRAPH is no known key, and has no effect; the nearest is CALLGRAPH." \
        in done.stderr
    assert "XENIMAGE" not in done.stderr
