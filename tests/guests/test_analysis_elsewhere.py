# SPDX-License-Identifier: GPL-2.0-or-later
"""Recorded in a guest from stripped files, and analysed on this machine."""

import re
import shutil

import pytest

from support import REPOSITORY, WORKLOADS
from support.binaries import Binary, line_with
from support.host import execute
from support.reports import annotated_instructions, parse_annotation

pytestmark = pytest.mark.machines("armv7", "arm64")

SOURCE_DIR = "/usr/src/debug/hot"
HOT = line_with("hot_line.c", "the hot line")


@pytest.fixture(scope="module")
def trees(guest, tool):
    """As Yocto leaves them: rootfs/ with stripped files, and dbg/ with debug files and sources."""
    top, moved = guest.share, f"-fdebug-prefix-map={WORKLOADS}={SOURCE_DIR}"
    (top / f"dbg{SOURCE_DIR}").mkdir(parents=True)
    shutil.copy2(WORKLOADS / "hot_line.c", top / f"dbg{SOURCE_DIR}")
    library = guest.compile("hot_line.c", "-DLIBRARY", "-shared", "-fPIC", moved,
                            output="libhot.so")
    program = guest.compile("hot_line.c", "-DCLIENT", "-L.", "-lhot", moved)
    for path, place in ((library, "usr/lib"), (program, "usr/bin")):
        full = Binary(path, guest.arch)
        debug = full.copy(top / "dbg" / place / ".debug" / path.name, "--only-keep-debug")
        full.copy(top / "rootfs" / place / path.name, "--strip-all",
                  f"--add-gnu-debuglink={debug.path}")
        path.unlink()
    guest.run("""
        cp rootfs/usr/lib/*.so /usr/lib; cp rootfs/usr/bin/* /usr/bin; mkdir data kernel
        operf -d data hot_line 200
        oparchive -o from_board --session-dir=data
        opannotate -a -t 50 --session-dir=data >on_board.txt
        modprobe opscope_busy
        cp "$(modinfo -n opscope_busy)" kernel
        operf -d kernel sh -c 'echo 100 >/sys/module/opscope_busy/parameters/burn_ms'
        """, icount=True, cpus=1)
    tool("oparchive", "-o", "from_host", "--session-dir=data", "--root=rootfs", "--debug-dir=dbg",
         cwd=top)
    return top


@pytest.fixture(params=[["--session-dir=data", "--root=rootfs", "--debug-dir=dbg"],
                        ["archive:from_board", "--debug-dir=dbg"], ["archive:from_host"]],
                ids=["trees", "archive-from-board", "archive-from-host"])
def analyse(request, trees, tool):
    return lambda *command: tool(*command, *request.param, cwd=trees).stdout


def hottest(lines):
    return max(lines, key=lambda line: line.samples)


def test_the_static_function_has_its_name(analyse):
    assert analyse("opreport", "-ln").splitlines()[0].split()[-2:] == ["libhot.so", "scramble"]


def test_the_known_line_is_hottest(analyse):
    lines = parse_annotation(analyse("opannotate", "-s"))
    assert lines.index(hottest(lines)) + 1 == HOT and "the hot line" in hottest(lines).text
    assert hottest(lines).samples[0] > 0.9 * sum(sum(line.samples) for line in lines)


def assert_loop_is_hot(text):
    """Under --icount, the multiply-add, the subtraction and the branch take a cycle each."""
    shares = {line.text.split()[0]: line.samples[0]
              for line in annotated_instructions(text).values() if line.samples}
    multiply_add = shares.get("mla", 0) + shares.get("madd", 0)
    assert multiply_add / sum(shares.values()) == pytest.approx(1 / 3, abs=0.15)


def test_its_instruction_has_its_share(analyse):
    assert_loop_is_hot(analyse("opannotate", "-a", "-i", "scramble"))


def test_the_board_itself_lists_the_stripped_function(guest, trees):
    text = guest.read("on_board.txt")
    assert re.search(r"^\w+ <libhot.so\+0x\w+>:", text, re.M)
    assert_loop_is_hot(text)


def test_gprof_of_that_architecture_reads_the_library(guest, trees, analyse):
    analyse("opgprof", "/usr/lib/libhot.so")
    text = execute(guest.tool_prefix + "gprof", "-b", "dbg/usr/lib/.debug/libhot.so", cwd=trees)
    assert re.search(r"name *\n.* scramble\n", text.stdout)


def test_a_modules_samples_get_its_source_lines(trees, tool):
    text = tool("opannotate", "-s", "--session-dir=kernel", "-p", "kernel",
                "-d", REPOSITORY / "tests/modules", "lib-image:opscope_busy", cwd=trees).stdout
    assert re.search(r"i < SPINS|barrier\(\)", hottest(parse_annotation(text)).text)
