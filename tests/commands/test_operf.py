# SPDX-License-Identifier: GPL-2.0-or-later
"""operf's targets, sessions, signals and exit status, on this machine."""

import os
import pty
import signal
from pathlib import Path

import pytest

from support import PROGRAMS
from support.steps import USER, run_steps

IN_EMPTY_DIR = 'PATH=$PWD:$PATH; mkdir "/run/là bas"; cd "/run/là bas"\n'


def steps_of(native, script):
    return run_steps(native, IN_EMPTY_DIR + script)


def test_a_command_is_recorded_with_its_children_and_nothing_else(native):
    steps = steps_of(native, """
        spin_in plum 300 &
        step record operf sh -c 'echo -l; spin_in apple 100; spin_in pear 100'
        stacks kept
        step log cat oprofile_data/samples/operf.log
    """)
    assert steps["record"].lines == ["-l"]
    assert steps["record"].err.startswith("operf: Profiler started\n")
    assert steps["record"].err.endswith(
        "\n\nProfiling done.\nTo see the profile, run: opreport --summary\n")
    assert steps["kept"].fruits == {"apple", "pear"}
    assert "-- OProfile/operf Statistics --" in steps["log"].lines


def test_the_closing_message_names_a_command_that_shows_the_profile(native):
    steps = steps_of(native, """
        step record operf -d "it's, a:b" spin_in apple 100
        step advised eval "$(sed -n 's/^To see the profile, run: //p' "$steps/record.err")"
    """)
    assert "apple" in steps["advised"].ok().out


def test_an_image_is_found_in_a_folder_whose_name_has_a_comma(native):
    steps = steps_of(native, """
        mkdir a,b; cd a,b; cp "$(command -v spin_in)" .
        operf --image=spin_in ./spin_in apple 100
        stacks kept
    """)
    assert steps["kept"].fruits == {"apple"}


def test_with_another_target_a_command_only_sets_the_duration(native):
    steps = steps_of(native, """
        spin_in plum 20000 &
        step system operf -s spin_in apple 200
        stacks both
        step process operf -p $! spin_in apple 200
        stacks one
        step counted ocount -b -s -e TIMER sleep 0.3
        kill $!
    """)
    assert steps["system"].status == steps["process"].status == 0
    assert (steps["both"].fruits, steps["one"].fruits) == ({"apple", "plum"}, {"plum"})
    assert int(steps["counted"].lines[0].split(",")[1]) >= 300_000_000  # sleep itself uses none


@pytest.mark.skipif(not Path("/proc/self/timens_offsets").exists(),
                    reason="this kernel has no time namespaces")
def test_a_shifted_clock_is_refused_in_the_recorder_but_not_in_the_command(native):
    steps = steps_of(native, """
        step inside unshare --fork --time --monotonic=-1 operf true
        step unshifted unshare --fork --time --boottime=100 operf true
        operf unshare --fork --time --monotonic=-1 spin_in apple 100
        stacks outside
    """)
    assert steps["inside"].status == 1 and "time namespace" in steps["inside"].err
    assert steps["unshifted"].status == 0
    assert steps["outside"].fruits == {"apple"}


def test_the_commands_exit_status_is_passed_on(native):
    steps = steps_of(native, """
        step seven operf sh -c 'exit 7'
        step killed operf sh -c 'kill -TERM $$'
    """)
    assert (steps["seven"].status, steps["killed"].status) == (7, 128 + signal.SIGTERM)
    assert "profiled app exited with the following status: 7\n" in steps["seven"].err


def test_the_command_inherits_nothing_of_operfs_own(native):
    look = "sh -c 'ls /proc/$$/fd; ulimit -n; nice; exec grep ^Sig[BI] /proc/self/status'"
    steps = steps_of(native, f"ulimit -Sn 200; step plain {look}; step recorded operf {look}")
    assert steps["recorded"].lines == steps["plain"].lines


def test_current_becomes_previous_unless_appended_to(native):
    steps = steps_of(native, """
        operf spin_in plum 50
        operf spin_in apple 50
        operf spin_in pear 50
        step append operf --append spin_in plum 50
        stacks current
        stacks previous session:previous
        step files ls -A oprofile_data/samples
    """)
    assert "adding to the session" in steps["append"].ok().err
    assert steps["current"].fruits == {"pear", "plum"}
    assert steps["previous"].fruits == {"apple"}
    assert steps["files"].lines[1:] == ["current", "operf.log", "previous"]


def test_options_parse_as_gnu_ones_and_callgraph_takes_no_word(native):
    steps = steps_of(native, """
        operf -gtc -e TIMER:500000,PAGE_FAULTS:100 --sess=whole --callgraph spin_in apple 100
        operf --event TIMER:500000 -dflat --callgraph=0 -- spin_in apple 100
        OPSCOPE_SESSION_DIR=one operf --callgraph=1 spin_in apple 100
        for name in whole flat one; do stacks $name --session-dir=$name; done
    """)
    depths = {name: {len(stack.frames) for stack in step.stacks if stack.leaf == "apple"}
              for name, step in steps.items()}
    assert (depths["flat"], depths["one"]) == ({1}, {2})
    assert min(depths["whole"]) > 2


def test_recording_a_pid_ends_with_that_process(native):
    steps = steps_of(native, """
        mkfifo go
        sh -c 'read word <go; exec spin_in apple 100' &
        step record operf --pid $! &
        await grep -q 'Press Ctl-c' "$steps/record.err"
        echo >go; wait
        stacks kept
    """)
    steps["record"].ok()
    assert steps["kept"].fruits == {"apple"}


def test_system_wide_ends_at_sigint_and_keeps_others_out_of_its_dir(native):
    steps = steps_of(native, f"""
        SUDO_UID={USER} operf -s 2>err &
        await grep -q "kill -SIGINT $!" err
        spin_in apple 100
        step rival operf true
        step daemon opcontrol --start --session-dir=oprofile_data
        kill -INT $!
        step exit wait $!
        stacks kept
        step modes stat -c '%a %u' oprofile_data oprofile_data/samples/current/*.seg
    """)
    steps["exit"].ok()
    assert steps["kept"].fruits == {"apple"}
    for name in ("rival", "daemon"):
        assert steps[name].status == 1 and "is already recording" in steps[name].err
    assert steps["modes"].lines == [f"755 {USER}", f"600 {USER}"]


def test_a_signal_for_operf_ends_the_command_and_keeps_the_samples(native):
    steps = steps_of(native, """
        operf sh -c 'spin_in apple 100; touch ready; exec sleep 600' &
        await test -e ready
        kill -INT $!
        step exit wait $!
        stacks kept
    """)
    assert steps["exit"].status > 128
    assert steps["kept"].fruits == {"apple"}


def test_duration_ends_any_target(native):
    steps = steps_of(native, """
        step command operf --duration=100ms sleep 600
        step system operf -s --duration=0.1 --mark=start
        step process operf -p $$ --duration=0.1
    """)
    assert [step.status for step in steps.values()] == [0, 0, 0]
    assert "SIGTERM" in steps["command"].err


def skip_unless_users_may_record():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("perf_event_paranoid lets only root record")


def test_ctrl_c_reaches_the_command_once_and_its_handler_runs_to_the_end(tmp_path):
    if os.geteuid():
        skip_unless_users_may_record()
    script = "trap 'n=$((n+1))' INT; echo ready; read line; sleep 0.2; exit $((40+n))"
    pid, terminal = pty.fork()
    if not pid:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(PROGRAMS / "operf", ["operf", "-d", str(tmp_path), "sh", "-c", script])
    with open(terminal, "r+b", buffering=0) as screen:
        while screen.readline().strip() != b"ready":
            pass
        screen.write(b"\x03\n")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 41


def test_a_user_records_a_command_but_is_told_how_to_record_the_system(native):
    skip_unless_users_may_record()
    steps = steps_of(native, f"""
        chown {USER} .
        cp "$(command -v spin_in)" "$(command -v operf)" .
        step own as_user ./operf ./spin_in apple 100
        stacks kept
        step system as_user ./operf -s --duration=0.1
        step foreign as_user ./operf --pid=$$ --duration=0.1
        step level cat /proc/sys/kernel/perf_event_paranoid
    """)
    steps["own"].ok()
    assert steps["kept"].fruits == {"apple"}
    assert steps["foreign"].status == 1 and "another user's" in steps["foreign"].err
    if int(steps["level"].out) > 0:
        assert steps["system"].status == 1 and "perf_event_paranoid" in steps["system"].err


def test_a_full_disk_lets_the_command_finish_and_fails_operf(native):
    steps = steps_of(native, """
        mkdir small && mount -t tmpfs -o size=256k small small
        step record operf -d small --frequency=10000 --max-overhead=100 --max-size=none \
            sh -c 'cat /dev/zero >small/filler; spin_in apple 1500; echo finished'
    """)
    assert (steps["record"].status, steps["record"].out) == (2, "finished\n")
    assert "No space left on device\nhint: " in steps["record"].err


REFUSALS = {
    "": (1, "nothing to record"),
    "-s -p 1": (1, "more than one thing to record"),
    "--bogus touch ran": (1, "--bogus: unknown"),
    "--sep touch ran": (1, "ambiguous"),
    "-e": (1, "missing argument"),
    "-e NO_SUCH:1000 touch ran": (1, "NO_SUCH"),
    "-p 0": (1, "is too small"),
    "-p 2147483647": (1, "there is no process 2147483647"),
    "-k /no/such touch ran": (1, "doesn't exist"),
    "--source=module touch ran": (1, "opscope.ko"),
    "no-such-command": (127, 'cannot run "no-such-command"'),
    "/etc/passwd": (126, "Permission denied"),
    "./orphan": (127, "interpreter"),
}


@pytest.fixture(scope="module")
def refusals(native):
    return steps_of(native, """
        operf true && operf spin_in apple 10
        echo '#!/no/such/shell' >orphan && chmod +x orphan
        state() { find . -type f -exec cksum {} + | sort; }
        step before state
    """ + "".join(f"step {number} operf {arguments}; step state{number} state\n"
                  for number, arguments in enumerate(REFUSALS)))


@pytest.mark.parametrize("number, arguments", enumerate(REFUSALS))
def test_a_run_that_cannot_start_says_why_and_keeps_both_sessions(refusals, number, arguments):
    status, text = REFUSALS[arguments]
    step = refusals[str(number)]
    assert step.status == status
    assert text in step.err and step.err.count("operf error: ") == 1 and "\nhint: " in step.err
    assert refusals[f"state{number}"] == refusals["before"]
