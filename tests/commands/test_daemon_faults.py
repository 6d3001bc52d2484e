# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon is killed, stopped, raced and starved of disk: nothing written is lost or hidden."""

from support.reports import parse_folded
from support.steps import run_steps

DIR = "/var/lib/oprofile"


def test_after_kill_9_all_but_two_seconds_are_kept_and_start_recovers(native):
    steps = run_steps(native, f"""
        opcontrol --start
        ./spin_in apple 100
        sleep 2
        pid=$(cat {DIR}/lock); kill -9 $pid; await has_ended $pid
        stacks survived
        step dump opcontrol --dump
        step start opcontrol --start
        ./spin_in pear 100
        opcontrol --stop
        stacks both
    """)
    assert steps["survived"].fruits == {"apple"}
    assert steps["dump"].status == 1
    assert "Detected stale lock file. Removing.\n" in steps["start"].ok().err
    assert steps["both"].fruits == {"apple", "pear"}


def test_a_stale_lock_that_names_a_living_stranger_does_it_no_harm(native):
    steps = run_steps(native, f"""
        sleep 60 &
        printf $! >{DIR}/lock
        step shutdown opcontrol --shutdown
        step ended has_ended $!
    """)
    assert steps["shutdown"].ok().err == ("Detected stale lock file. Removing.\n"
                                          "Daemon not running\n")
    assert steps["ended"].status == 1


def test_sigterm_ends_the_daemon_with_its_samples_written(native):
    steps = run_steps(native, f"""
        oprofiled --foreground &
        await is_paused
        opcontrol --start
        kill -HUP $!
        ./spin_in apple 100
        kill $!
        step exit wait $!
        step lock test -e {DIR}/lock
        stacks kept
    """)
    assert (steps["exit"].status, steps["lock"].status) == (0, 1)
    assert steps["kept"].fruits == {"apple"}


def test_racing_starts_make_one_daemon_and_keep_every_setting(native):
    settings = ["--callgraph=4", "--max-overhead=50", "--separate=cpu", "--stack-limit=32K"] * 2
    steps = run_steps(native, "".join(
        f"step start{n} opcontrol --start {setting} &\n" for n, setting in enumerate(settings)
    ) + "wait; step status opcontrol --status")
    assert sum("Daemon started." in steps[f"start{n}"].lines for n in range(len(settings))) == 1
    assert {"Call-graph depth: 4", "Max overhead: 50", "Separate options: cpu",
            "Stack limit: 32K"} <= set(steps["status"].lines)


def test_racing_actions_leave_a_daemon_that_works(native):
    actions = ["start", "reset", "stop", "save=s$n", "shutdown", "status"]
    steps = run_steps(native, "".join(
        f"(for n in 1 2 3 4 5; do step race{i}_$n opcontrol --{action}; done) &\n"
        for i, action in enumerate(actions)
    ) + """
        wait
        opcontrol --reset && opcontrol --start
        ./spin_in apple 100
        opcontrol --shutdown
        stacks kept
    """)
    assert [step.err for step in steps.values() if step.status] == []
    assert steps["kept"].fruits == {"apple"}


def test_a_full_disk_stops_the_recording_says_so_and_keeps_the_rest(native):
    steps = run_steps(native, f"""
        mount -o remount,size=1m {DIR}
        opcontrol --start --max-size=none --frequency=10000 --max-overhead=100
        ./spin_in apple 100
        opcontrol --dump
        cat /dev/zero >{DIR}/filler || true
        is_full() {{ ./spin_in pear 200; is_paused; }}
        await is_full
        step status opcontrol --status
        step stop opcontrol --stop
        stacks kept
        step shutdown opcontrol --shutdown
        step reset opcontrol --reset
        rm {DIR}/filler
        step start opcontrol --start
    """)
    assert "No space left on device" in steps["status"].ok().err
    assert steps["stop"].status == 1
    assert "the recording stopped early" in steps["stop"].err
    assert "No space left on device\nhint: " in steps["stop"].err
    assert "apple" in steps["kept"].fruits
    assert [steps[name].status for name in ("shutdown", "reset", "start")] == [0, 0, 0]


def test_a_read_only_session_dir_is_refused_with_a_remedy_and_stays_readable(native):
    steps = run_steps(native, f"""
        opcontrol --start && ./spin_in apple 100 && opcontrol --shutdown
        mount -o remount,ro {DIR}
        step start opcontrol --start
        step status opcontrol --status
        stacks kept
    """)
    assert steps["start"].status == 1
    assert "Read-only file system\nhint: " in steps["start"].err
    assert steps["status"].lines[0] == "Daemon not running"
    assert steps["kept"].fruits == {"apple"}


def test_samples_that_a_stopped_daemon_missed_are_counted_as_lost(native):
    steps = run_steps(native, f"""
        opcontrol --start --event=TIMER:500000 --cpu-buffer-size=1 --max-overhead=100
        kill -STOP $(cat {DIR}/lock)
        await grep -q 'State:.T' /proc/$(cat {DIR}/lock)/status
        ./spin_in apple 1000
        step dump opcontrol --dump
        kill -CONT $(cat {DIR}/lock)
        step stop opcontrol --stop
        step health opreport --health
    """)
    assert steps["dump"].status == 1 and "kill -CONT" in steps["dump"].err
    health = steps["health"].health
    assert health["samples lost"] > health["samples kept"] / 10
    # The second of spinning alone took 2000.
    assert health["samples kept"] + health["samples lost"] == health["samples taken"] > 1500
    assert f"{health['samples lost']} of {health['samples taken']} samples were lost" in (
        steps["stop"].ok().err)


def test_reports_run_cleanly_while_the_daemon_writes(native):
    steps = run_steps(native, """
        opcontrol --start && ./spin_in apple 50 && opcontrol --dump
        ./spin_in pear 500 &
        (for n in $(seq 30); do opcontrol --dump; done) &
        for n in $(seq 10 29); do step report$n opreport --health; done
        wait
    """)
    kept = [step.health["samples kept"] for _, step in sorted(steps.items())]
    assert kept == sorted(kept) and 0 < kept[0] < kept[-1]
    assert not [step.err for step in steps.values() if "damaged" in step.err]


def test_a_session_dir_deleted_under_the_daemon_is_told_of_and_made_again(native):
    steps = run_steps(native, f"""
        opcontrol --start
        rm -rf {DIR}/*
        step stop opcontrol --stop
        opcontrol --start
        ./spin_in apple 100
        opcontrol --stop
        step lock cat {DIR}/lock
        stacks kept
    """)
    assert steps["stop"].status == 1 and "was deleted" in steps["stop"].err
    assert steps["lock"].out.isdigit()
    assert steps["kept"].fruits == {"apple"}


def test_a_cut_or_flipped_session_gives_what_is_intact_and_a_warning(native, tool):
    run_steps(native, """
        opcontrol --start --session-dir=damaged
        ./spin_in apple 100
        opcontrol --dump
        ./spin_in pear 100
        opcontrol --shutdown
    """)
    path = native.share / "damaged/samples/current/00000001.seg"
    intact = path.read_bytes()
    for damaged, warning in ((intact[:-1], "cut short"),
                             (intact[:-1] + bytes([intact[-1] ^ 1]), "damaged")):
        path.write_bytes(damaged)
        done = tool("opreport", f"--session-dir={native.share}/damaged", "--format=folded")
        assert warning in done.stderr
        assert parse_folded(done.stdout).percent("apple") > 0
