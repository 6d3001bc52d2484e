# SPDX-License-Identifier: GPL-2.0-or-later
"""Recorded in a guest from stripped files, and analysed on this machine."""

import re
import shutil

import pytest

from support import REPOSITORY, WORKLOADS
from support.binaries import Binary, line_with
from support.host import execute
from support.kernel_code import saved_code, telling_words
from support.reports import annotated_instructions, parse_annotation, parse_folded
from support.session_bytes import unpacked_bytes, ways_to_write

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
        burn='echo 100 >/sys/module/opscope_busy/parameters/burn_ms'
        operf -d kernel sh -c "$burn"
        operf -d all --kernel-code=all --max-overhead=100 -e CPU_CYCLES:50000 \\
            sh -c 'for round in 1 2 3; do ls -lR /etc; done' >/dev/null
        operf -d none --kernel-code=none sh -c "$burn"
        grep -m1 -w _stext /proc/kallsyms | cut -d' ' -f1 >bases
        cat /sys/module/opscope_busy/sections/.text >>bases
        """, icount=True, cpus=1)
    tool("oparchive", "-o", "kernel_archive", "--session-dir=kernel", "lib-image:opscope_busy",
         cwd=top)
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


@pytest.mark.parametrize("session", ["--session-dir=kernel", "archive:kernel_archive"])
def test_a_modules_code_is_listed_without_its_file(guest, trees, tool, session):
    done = tool("opannotate", "-a", "-i", "opscope_busy_spin", session, cwd=trees)
    listed = [line.text for line in annotated_instructions(done.stdout).values()]
    module = Binary(next(trees.glob("kernel/*.ko")), guest.arch)
    built = list(module.instructions("--disassemble=opscope_busy_spin").values())
    # The kernel patches the start of each function for ftrace.
    assert [text.split()[0] for text in listed[:len(built)]][2:] == \
        [text.split()[0] for text in built][2:]
    assert any(re.fullmatch(r"b\.?ne\t\w+ <opscope_busy_spin\+0x\w+>", text) for text in listed)
    assert not done.stderr


def test_calls_in_kernel_code_name_the_functions_that_stacks_show(trees, tool):
    text = tool("opannotate", "-a", "--session-dir=all", "lib-image:/proc/kallsyms",
                cwd=trees).stdout
    bodies = dict(re.findall(r"^\w+ <(\S+)>:.*\n((?: .*\n)+)", text, re.M))
    stacks = parse_folded(tool("opreport", "--session-dir=all", "--format=folded",
                               cwd=trees).stdout)
    frames = [[frame[:-4] for frame in stack.frames if frame.endswith("_[k]")] for stack in stacks]
    calls = {call for names in frames for call in zip(names, names[1:]) if call[0] in bodies}
    named = [callee for caller, callee in calls if f"\t<{callee}>" in bodies[caller]]
    # The others go through a pointer, or by way of a tail call.
    assert len(named) > max(len(calls) / 2, 10)


@pytest.mark.parametrize("session", ["kernel", "all", "kernel_archive"])
def test_kernel_code_tells_no_address(guest, trees, session):
    kept = saved_code(trees / session)
    assert len(kept) > (30 if session == "all" else 0)
    assert not [word for code in kept for word in telling_words(code, guest.arch == "arm64")]
    written = unpacked_bytes(next((trees / session).rglob("samples")))
    for base in guest.read("bases").split():
        assert not [form for form in ways_to_write(int(base, 16)) if form in written]


def test_no_kernel_code_is_kept_on_request(trees, tool):
    assert not saved_code(trees / "none")
    done = tool("opannotate", "-a", "-i", "opscope_busy_spin", "--session-dir=none", cwd=trees)
    assert "(code not available)" in done.stdout and "--kernel-code=all" in done.stderr


def test_little_kernel_code_is_taken_for_data(trees, tool):
    text = tool("opannotate", "-a", "--session-dir=all", "lib-image:/proc/kallsyms",
                cwd=trees).stdout
    comparisons = re.findall(r"\t(?:cmp|tst)\t.*\n(.*)", text)
    assert len(comparisons) > 100 and not [line for line in comparisons if ".word" in line]
