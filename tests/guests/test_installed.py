# SPDX-License-Identifier: GPL-2.0-or-later
"""The two ways onto a board: one static file, and Debian packages."""

import shutil

import pytest
from foreign import tree
from foreign.kernel import KERNELS

from support import REPOSITORY
from support.building import make
from support.host import execute
from support.reports import parse_folded

pytestmark = pytest.mark.machines("armv7")
STATIC_SIZE_MAX = 3_000_000


@pytest.fixture(scope="module")
def static(guest):
    """The build for ARM11, which an ARMv7 runs too."""
    make("TARGET=armel", "static")
    return shutil.copy(REPOSITORY / "build/armel/opscope-static", guest.share / "opscope")


@pytest.fixture(scope="module")
def busybox_board(guest, static):
    """It is 2040 there, which a 32-bit time_t cannot hold."""
    guest.compile("counted_loop.c", "-static")
    guest.compile("to_2040.c", "-static")
    guest.run("""
        test -z "$(find /usr/lib -name 'libc.so*')"
        cp opscope counted_loop /tmp
        ./to_2040
        for source in module perf; do
            /tmp/opscope opcontrol --reset
            /tmp/opscope opcontrol --start --source=$source --event=CPU_CYCLES:1000000
            /tmp/counted_loop 300
            /tmp/opscope opcontrol --shutdown
            /tmp/opscope opreport --format=folded process:counted_loop >$source.folded
            /tmp/opscope opreport --health >$source.health
        done""", bare=True, icount=True, cpus=1, memory=128)
    return guest


def test_the_static_file_is_small(static):
    assert static.stat().st_size < STATIC_SIZE_MAX


def test_the_static_file_records_and_reports_with_busybox_alone(busybox_board, source):
    assert f"source: {source}\n" in busybox_board.read(f"{source}.health")
    assert parse_folded(busybox_board.read(f"{source}.folded")).percent("main", "counted_loop") > 80


def test_the_static_file_runs_on_an_arm1136(static, tool):
    def on_arm11(*words, **options):
        return execute("qemu-arm", "-cpu", "arm1136", static, *words, **options).stdout

    assert on_arm11("ophelp", "--cpu-type=arm1136", "DCACHE_MISS") == "11\n"
    report = ("opreport", "-c", f"--session-dir={REPOSITORY}/tests/fixtures/format-1/arm")
    assert on_arm11(*report) == tool(*report).stdout


def build_with_dkms(package, kernel, work):
    """As the package's postinst would on the board, where it takes minutes under emulation."""
    execute("dpkg-deb", "--extract", package, work)
    host = execute("dpkg", "--print-architecture").stdout.strip()
    dkms = tree.tree(host, ["dkms"], depends=False) / "usr/sbin/dkms"
    variables = dict(word.split("=") for word in kernel.make_variables)
    (work / "tree").mkdir()
    execute(dkms, "build", f"opscope/{package.name.split('_')[1]}", "--no-depmod",
            "-k", f"{kernel.release()}/armv7l", "--kernelsourcedir", kernel.headers(),
            "--dkmstree", work / "tree", "--sourcetree", work / "usr/src",
            "--directive", "sign_file=", env=variables)
    return next(work.glob("tree/opscope/*/*/*/module/opscope.ko"))


def test_the_packages_profile_a_program_through_the_module(guest, tmp_path):
    make("TARGET=armhf", "deb")
    packages = REPOSITORY / "build/armhf/deb"
    shutil.copy(next(packages.glob("opscope_*_armhf.deb")), guest.share / "opscope.deb")
    shutil.copy(build_with_dkms(next(packages.glob("opscope-dkms_*")), KERNELS["armv7-6.1"],
                                tmp_path), guest.share)
    guest.compile("counted_loop.c", "-static")
    done = guest.run("""
        modules=/lib/modules/$(uname -r)
        rm /usr/local/bin/* $modules/extra/opscope.ko
        dpkg --force-depends --force-bad-path --install opscope.deb >&2
        install -D opscope.ko $modules/updates/dkms/opscope.ko
        opcontrol --start --source=module --event=CPU_CYCLES:1000000 >&2
        ./counted_loop 300
        opcontrol --dump
        opreport --format=folded process:counted_loop
        dpkg --force-bad-path --remove opscope >&2
        test ! -e /var/lib/oprofile/lock""", packages=["dpkg"], icount=True, cpus=1)
    assert parse_folded(done.stdout).percent("main", "counted_loop") > 80
