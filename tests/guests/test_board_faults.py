# SPDX-License-Identifier: GPL-2.0-or-later
"""What only a guest can be put through: a power cut, a failing disk, a step of the clock."""

import subprocess

import pytest

from support import REPOSITORY
from support.host import execute
from support.known_work import build_known_work
from support.steps import run_steps

pytestmark = pytest.mark.machines("armv7")

# Without commit=, the journal would save within 5 s what the daemon had not.
MOUNT = "mkdir /run/disk; mount -o commit=600,errors=remount-ro /dev/scratch /run/disk"
# Without kernel samples the daemon need not read kallsyms, which takes the emulator seconds.
LIGHT = "--event=TIMER:2000000:0:0:1 --image=/share/spin_in,/run/known_work"
DIR = "/run/disk/session"


def cut_power_after_dump(guest, disk):
    """Returns what the guest reported, from memory, after its --dump."""
    guest.compile("spin_in.c", "-funwind-tables")
    command = [REPOSITORY / "tests/vm/run", guest.name, "--share", guest.share, "--disk", disk,
               "--cpus=1", "--", "sh", "-ec", f"""
        {MOUNT}
        opcontrol --start --session-dir={DIR} {LIGHT} >&2
        /share/spin_in apple 300
        opcontrol --dump
        opreport --session-dir={DIR} --format=folded thread:spin_in
        echo dumped
        exec sleep 600"""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as rig:
        try:
            return [line.rstrip("\n") for line in iter(rig.stdout.readline, "dumped\n")
                    if line or pytest.fail("the guest ended before its --dump")]
        finally:
            rig.terminate()  # it kills QEMU outright


@pytest.fixture(scope="module")
def disk(guest):
    path = guest.share / "disk.img"
    execute("/usr/sbin/mke2fs", "-q", "-t", "ext4", path, "16M")
    return path


@pytest.fixture(scope="module")
def before_the_cut(guest, disk):
    return cut_power_after_dump(guest, disk)


@pytest.fixture(scope="module")
def steps(guest, disk, before_the_cut):
    build_known_work(guest)
    return run_steps(guest, f"""
        {MOUNT}
        export OPSCOPE_SESSION_DIR={DIR}
        stacks survived thread:spin_in
        step restart opcontrol --start {LIGHT}
        ./spin_in pear 300
        opcontrol --dump
        stacks both

        echo test >/sys/fs/ext4/$(readlink /dev/scratch)/trigger_fs_error
        ./spin_in plum 100
        step read_only opcontrol --dump
        step paused is_paused
        stacks readable
        opcontrol --shutdown

        export OPSCOPE_SESSION_DIR=/run/clock
        opcontrol --start
        cp known_work liblinked.so /run; mkfifo /run/go
        ./spin_in apple 300
        /run/known_work waiting 300 <>/run/go >/run/ready &
        await grep -q ready /run/ready
        opcontrol --dump
        sleep 3
        date -s '-1 second' >/dev/null
        echo >/run/go; wait
        date -s '1999-12-31 23:00' >/dev/null
        ./spin_in pear 300
        date -s '2037-01-01 12:00' >/dev/null
        ./spin_in plum 300
        opcontrol --stop
        stacks stepped
        step stepped_health opreport --health
        step uptime cat /proc/uptime

        opcontrol --reset
        opcontrol --start --event=TIMER:500000:0:0:1 --cpu-buffer-size=1 --max-overhead=100
        kill -STOP $(cat /run/clock/lock)
        ./spin_in apple 1000
        kill -CONT $(cat /run/clock/lock)
        opcontrol --stop
        step starved opreport --health

        opcontrol --start --cpu-buffer-size=0
        step in_use rmmod opscope
        pid=$(cat /run/clock/lock); kill -9 $pid; await has_ended $pid
        step released rmmod opscope
    """, disk=disk, cpus=1)


def test_a_power_cut_keeps_all_that_dump_had_confirmed(steps, before_the_cut):
    assert steps["survived"].fruits == {"apple"}
    assert steps["survived"].lines == before_the_cut


def test_start_recovers_from_a_power_cut_by_itself(steps):
    assert "adding to the session" in steps["restart"].ok().err
    assert steps["both"].fruits == {"apple", "pear"}


def test_a_disk_that_turns_read_only_stops_the_recording_and_stays_readable(steps):
    assert steps["read_only"].status == 1
    assert "the recording stopped early: " in steps["read_only"].err
    assert "\nhint: " in steps["read_only"].err
    steps["paused"].ok()
    assert steps["readable"].fruits >= {"apple", "pear"}


def test_steps_of_the_wall_clock_change_nothing(steps):
    assert steps["stepped"].fruits == {"apple", "pear", "plum"}
    assert steps["stepped"].stacks.thread("waiting").percent("main", "waiting", "linked_work") > 0
    seconds = float(steps["stepped_health"].health["duration"].split()[0])
    assert 3.9 < seconds < float(steps["uptime"].out.split()[0])


def test_the_module_counts_what_a_stopped_daemon_missed(steps):
    health = steps["starved"].health
    assert health["source"] == "module" and health["samples lost"] > 0
    assert health["samples kept"] + health["samples lost"] == health["samples taken"]


def test_the_module_stays_while_recording_and_a_killed_daemon_releases_it(steps):
    assert "in use" in steps["in_use"].err
    steps["released"].ok()
