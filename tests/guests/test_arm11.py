# SPDX-License-Identifier: GPL-2.0-or-later
"""The module and the static file on an ARM1176, whose data cache aliases.

QEMU's Raspberry Pi A+ has no virtio, so the rig cannot boot it: all that it runs is in the
initramfs, and its reports come back on the console. Its PMU counts nothing.
"""

import re
import shutil
import subprocess

import pytest
from foreign import tree
from foreign.kernel import KERNELS
from rig.job import KERNEL_TROUBLE

from support import REPOSITORY, WORKLOADS
from support.building import make
from support.host import execute
from support.reports import parse_folded, parse_health

pytestmark = pytest.mark.guest

KERNEL = KERNELS["armv6-6.1"]
# QEMU lacks the power controller, so the guest cannot switch itself off either.
KERNEL_ARGUMENTS = "console=ttyAMA0 loglevel=5 initcall_blacklist=bcm2835_pm_driver_init"
TIMEOUT_SECONDS = 600
INIT = """#!/busybox sh
/busybox mkdir /proc /sys /run
/busybox mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
step() { echo "== $1"; shift; "$@" 2>/errors || cat /errors; }
step cache sh -c 'dmesg | grep "data cache"'
step load insmod /opscope.ko
step record /opscope operf --source=module -e TIMER:500000 --max-overhead=100 /stack_cases ""
step folded /opscope opreport --format=folded
step health /opscope opreport --health
step unload rmmod opscope
step end sleep 1000000
"""


def pack_initramfs(work):
    root = work / "root"
    root.mkdir()
    make("TARGET=armel", "static")
    make("modules-armv6-6.1")
    shutil.copy(REPOSITORY / "build/armel/opscope-static", root / "opscope")
    shutil.copy(REPOSITORY / "build/modules/armv6-6.1/kernel/opscope.ko", root)
    shutil.copy(tree.tree("armel", ["busybox-static"], depends=False) / "bin/busybox", root)
    execute(f"{tree.TRIPLETS['armel']}-gcc", "-O2", "-static", "-D_GNU_SOURCE",
            "-DCASE_NS=30000000", "-o", root / "stack_cases", WORKLOADS / "stack_cases.c")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    execute("cpio", "--create", "--format=newc", "--owner=0:0", "-O", work / "initramfs", cwd=root,
            input="\n".join(file.name for file in root.iterdir()))
    return work / "initramfs"


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    initramfs = pack_initramfs(tmp_path_factory.mktemp("arm11"))
    board = next(KERNEL.image().parents[1].glob("usr/lib/linux-image*/bcm2835-rpi-a-plus.dtb"))
    text = ""
    with subprocess.Popen(
            ["timeout", str(TIMEOUT_SECONDS), "qemu-system-arm", "-M", "raspi1ap", "-nodefaults",
             "-display", "none", "-icount", "shift=0,sleep=off", "-serial", "stdio",
             "-kernel", KERNEL.image(), "-dtb", board, "-initrd", initramfs,
             "-append", KERNEL_ARGUMENTS],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace") as qemu:
        for line in qemu.stdout:
            text += line
            if line == "== end\n" or "end Kernel panic" in line:
                break
        qemu.terminate()
    assert text.endswith("== end\n") and not KERNEL_TROUBLE.search(text), text
    return text


@pytest.fixture(scope="module")
def steps(console):
    """What each step printed, less the kernel's lines. One that fails adds its errors."""
    ours = re.sub(r"^\[ *\d+\.\d+\] (?!CPU: ).*\n", "", console, flags=re.MULTILINE)
    _, *parts = re.split(r"^== (\w+)\n", ours, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2]))


def test_the_module_loads_records_and_unloads(steps):
    assert "VIPT aliasing data cache" in steps["cache"]
    assert steps["load"] == steps["record"] == steps["unload"] == ""
    health = parse_health(steps["health"])
    assert health["source"] == "module" and health["core types of TIMER"] == "arm1176 100.0%"
    assert health["samples kept"] == health["samples taken"] > 500


@pytest.mark.parametrize("case, callers", [
    ("thread", ("in_thread",)),
    ("fork", ("main", "case_fork")),
    ("signal", ("main", "case_signal", "interrupted", "handler")),
    ("deep", ("main", "case_deep", *["descend"] * 1200))], ids=["thread", "fork", "signal", "deep"])
def test_stacks_are_whole(steps, case, callers):
    stacks = parse_folded(steps["folded"]).thread(case).where(lambda stack: stack.leaf == "leaf")
    assert stacks.samples > 30
    assert stacks.percent(*callers, "work", "leaf") > 95 and stacks.percent("[truncated]") < 5


def test_a_system_call_has_kernel_and_user_callers(steps):
    stacks = parse_folded(steps["folded"]).thread("syscall")
    in_kernel = stacks.where(lambda stack: stack.leaf.endswith("_[k]"))
    assert in_kernel.samples > 10 and in_kernel.percent("main", "case_syscall") > 80
