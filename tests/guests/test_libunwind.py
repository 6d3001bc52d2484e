# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the Check suite that compares our walks with libunwind's on AArch64.

On 32-bit ARM libunwind finds no tables in Debian's libraries, so there is nothing to agree with.
"""

import pytest

from support import REPOSITORY
from support.host import execute

pytestmark = pytest.mark.machines("arm64")


def test_walks_agree_with_libunwind(machine):
    execute("make", "-C", REPOSITORY, "TARGET=arm64", "build/arm64/obj/libopscope.a")
    root = REPOSITORY / execute(REPOSITORY / "tools/debian-tree", "arm64", "check", "libdw-dev",
                                "libunwind-dev", "liblzma-dev", "libzstd-dev").stdout.strip()
    libraries = root / "usr/lib/aarch64-linux-gnu"
    machine.compile("../unit/libunwind_test.c", f"--sysroot={root}", f"-L{libraries}",
                    f"-Wl,-rpath-link,{libraries}", *REPOSITORY.glob("tests/unit/support/*.c"),
                    REPOSITORY / "build/arm64/obj/libopscope.a", "-ldw", "-lelf", "-llzma",
                    "-lzstd", "-lunwind-generic", "-lunwind",
                    "-l:libcheck_pic.a", "-l:libsubunit.a", "-lm")
    done = machine.run("CK_DEFAULT_TIMEOUT=120 ./libunwind_test", cpus=1)
    assert "Checks: 1, Failures: 0, Errors: 0" in done.stdout
