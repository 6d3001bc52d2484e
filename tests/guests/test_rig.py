# SPDX-License-Identifier: GPL-2.0-or-later
"""tests/vm/run itself: every other guest test is only as honest as it is."""

import pytest

from support import REPOSITORY, machines
from support.host import execute

pytestmark = pytest.mark.guest
RUN = REPOSITORY / "tests/vm/run"
ARGUMENTS = ["", "two words", "it's \"$HOME\" `id` *", "line\nbreak", "--", "é\udcff"]
LINES = 20000


def boot(script, *options):
    return execute(RUN, "arm64", "--cpus", 1, *options, "--", "sh", "-c", script, check=False)


@pytest.fixture(scope="module")
def small_board(tmp_path_factory):
    share = tmp_path_factory.mktemp("with, comma")
    (share / "in").write_text("select 6 * 7;")
    disk = share / "disk"
    disk.write_bytes(bytes(1 << 20))
    script = f"""
        cd /share
        printf '%s\\0' "$@" >arguments
        sqlite3 :memory: <in >sqlite
        touch /root/file 2>read-only
        stat -f -c %T /var >var
        setpriv --reuid=user --regid=user --clear-groups id -un >user
        cat /proc/cmdline >cmdline
        nproc >cpus
        grep MemTotal /proc/meminfo >memory
        printf mark >/dev/scratch
        sleep 1000 &
        seq {LINES}; printf 'no newline'
        echo first >&2; echo second >/dev/stderr
        exit 42"""
    done = execute(RUN, "armv7", "--cpus", 1, "--memory", 128, "--read-only-root",
                   "--packages", "sqlite3", "--share", share, "--disk", disk,
                   "--append", "slub_debug", "--", "sh", "-c", script, "sh", *ARGUMENTS,
                   check=False)
    assert (share / "arguments").exists(), done.stderr
    return done, lambda name: (share / name).read_text(errors="surrogateescape")


def test_exit_status_and_both_streams_arrive_whole_and_apart(small_board):
    done, _ = small_board
    assert done.stderr == "first\nsecond\n"
    assert done.stdout == "".join(f"{n + 1}\n" for n in range(LINES)) + "no newline"
    assert done.returncode == 42


def test_arguments_arrive_intact(small_board):
    _, read = small_board
    assert read("arguments").split("\0")[:-1] == ARGUMENTS


def test_a_package_works_on_the_share_in_a_small_guest(small_board):
    _, read = small_board
    assert read("sqlite") == "42\n"
    assert read("cpus") == "1\n"
    assert int(read("memory").split()[1]) < 128 * 1024


def test_read_only_root_has_var_on_tmpfs(small_board):
    _, read = small_board
    assert "Read-only file system" in read("read-only")
    assert read("var") == "tmpfs\n"


def test_user_kernel_arguments_and_scratch_disk_are_there(small_board):
    _, read = small_board
    assert read("user") == "user\n"
    assert "slub_debug" in read("cmdline").split()
    assert read("disk").startswith("mark\0")


@pytest.mark.machines(*machines.GUESTS, *machines.SPECIAL_GUESTS)
def test_each_guest_is_the_machine_that_it_is_said_to_be(guest):
    done = guest.run("""
        uname -m; uname -r | cut -d. -f1,2; getconf LONG_BIT; getconf PAGESIZE
        ls /sys/bus/event_source/devices | grep -c ^armv
        grep -c arm-pmu /proc/interrupts || true
        grep -qw paca /proc/cpuinfo && echo pac
        grep -qw lpae /proc/version && echo lpae
        grep -qw PREEMPT_RT /proc/version && echo rt
        mount -o remount,ro /""")
    assert done.stdout.split() == {
        "armv7": "armv7l 6.1 32 4096 1 1",
        "armv7-noirq": "armv7l 6.12 32 4096 1 0",
        "arm64": "aarch64 6.1 64 4096 1 1",
        "arm64-pac": "aarch64 6.12 64 16384 1 1 pac",
        "arm64-compat": "aarch64 6.12 32 4096 1 1",
        "arm64-two-pmus": "aarch64 6.1 64 4096 2 2",
        "arm64-n1": "aarch64 6.12 64 4096 1 1",
        "armv7-cpu0-pmu": "armv7l 6.1 32 4096 1 1",
        "arm64-rt": "aarch64 6.12 64 4096 1 1 rt",
        "armv7-rt": "armv7l 6.1 32 4096 1 1 rt",
        "armv7-lpae": "armv7l 6.12 32 4096 1 1 lpae",
    }[guest.name].split()


@pytest.mark.parametrize("script, status, message", [
    ("modprobe warn_on_load", 125, "WARNING: CPU"),
    ("echo c >/proc/sysrq-trigger", 125, "Kernel panic"),
    ("busybox poweroff -f", 125, "before the command ended"),
], ids=["warning", "panic", "power-off"])
def test_a_kernel_in_trouble_is_a_failure(script, status, message):
    done = boot(script)
    assert done.returncode == status
    assert message in done.stderr


def test_a_hang_is_a_failure():
    done = boot("sleep 1000", "--timeout", 5)
    assert done.returncode == 124
    assert "still ran after 5 s" in done.stderr


def test_an_unknown_package_is_named():
    done = boot("true", "--packages", "no-such-package")
    assert done.returncode == 125
    assert "no-such-package" in done.stderr
