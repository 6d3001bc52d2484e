# SPDX-License-Identifier: GPL-2.0-or-later
"""opscope rules, on frames whose layout is known."""

import re
import shutil

import pytest

from support import WORKLOADS
from support.binaries import Binary, build
from support.host import execute


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "frames"
    execute("arm-linux-gnueabihf-gcc", "-nostdlib", "-static", "-o", path,
            WORKLOADS / "frames_arm.S")
    return path


@pytest.mark.parametrize("options, label, rule", (
    ((), "plain", "cfa=sp+0 ra=lr via=code"),
    ((), "plain_body", "cfa=sp+8 ra=cfa-4 via=code"),
    (("--return",), "large_return", "cfa=sp+4132 ra=cfa-4 via=exidx"),
    (("--return", "--method=code"), "large_return", "cfa=sp+4132 ra=cfa-4 via=code"),
))
def test_prints_a_line_for_each_address(tool, program, options, label, rule):
    symbols = {line.split()[2]: line.split()[0]
               for line in execute("nm", program).stdout.splitlines()}
    done = tool("opscope", "rules", *options, program, input=f"0x{symbols[label]}\r\n\nffff0\n")
    assert done.stdout == f"0x{symbols[label]} {rule}\nffff0 unknown\n"


@pytest.mark.parametrize("options, text, message", (
    ((), "main\n", "'main' is not an address"),
    (("--method=guess",), "", "use auto or code"),
    (("another",), "", "name one ELF file"),
))
def test_bad_input_is_named(tool, program, options, text, message):
    done = tool("opscope", "rules", *options, program, input=text, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_aarch64_lazy_binder_is_right_at_every_instruction(tool, tmp_path):
    """The PLT has pushed 16 bytes, which CFI of this shape does not count."""
    execute("aarch64-linux-gnu-gcc", "-xassembler", "-", "-nostdlib", "-shared", "-o", "binder",
            "-Wl,-Ttext=0x1000", cwd=tmp_path, input="""
            .cfi_startproc
            nop; .cfi_rel_offset lr, 8
            sub sp, sp, 32; .cfi_adjust_cfa_offset 32
            add sp, sp, 32; .cfi_adjust_cfa_offset -32
            ldp x17, lr, [sp], 16; .cfi_adjust_cfa_offset -16
            br x16
            .cfi_endproc
            """)
    done = tool("opscope", "rules", tmp_path / "binder", input="1000\n1004\n1008\n100c\n1010\n")
    assert [" ".join(line.split()[1:3]) for line in done.stdout.splitlines()] == [
        "cfa=sp+16 ra=cfa-8", "cfa=sp+16 ra=cfa-8", "cfa=sp+48 ra=cfa-8", "cfa=sp+16 ra=cfa-8",
        "cfa=sp+0 ra=lr"]


@pytest.mark.parametrize("arch, flag", [
    ("arm64", "-mbranch-protection=none"), ("arm64", "-mbranch-protection=standard"),
    ("arm", "-mthumb"), ("arm", "-marm")])
def test_no_ops_for_patching_start_their_function_in_a_stripped_file(tool, tmp_path, arch, flag):
    full = build("phases.c", tmp_path / "full", "-D_GNU_SOURCE", "-fpatchable-function-entry=4",
                 flag, arch=arch)
    stripped = full.copy(tmp_path / "stripped", "--strip-all")
    thumb = flag == "-mthumb"
    for name in ("read_input", "parse_tokens", "draw_picture", "keep_pace", "run_phase", "main"):
        function = full.functions()[name]
        offsets = (0, 4, 6 if thumb else 12, 32)
        answers = tool("opscope", "rules", "--function", stripped.path, input="".join(
            f"{function.start + offset + thumb:x}\n" for offset in offsets)).stdout.splitlines()
        assert len(answers) == len(offsets)
        assert all(f"function={function.start:#x}-" in answer for answer in answers), name
        assert all("cfa=sp+0 ra=lr" in answer for answer in answers[:-1]), name


def function_starts(tool, binary, addresses):
    answers = tool("opscope", "rules", "--function", binary.path,
                   input="".join(f"{address:x}\n" for address in addresses)).stdout
    return [int(start, 16) for start in re.findall(r"function=(\w+)-", answers)]


def test_no_ops_are_found_through_a_list_that_is_left_to_relocations(tool, tmp_path):
    if not shutil.which("ld.lld"):
        pytest.skip("needs ld.lld")
    (tmp_path / "ld.lld").symlink_to(shutil.which("ld.lld"))
    full = build("phases.c", tmp_path / "full", "-D_GNU_SOURCE", "-fpatchable-function-entry=4",
                 f"-B{tmp_path}", "-fuse-ld=lld", "-pie", arch="arm64")
    start = full.functions()["parse_tokens"].start
    stripped = full.copy(tmp_path / "stripped", "--strip-all")
    assert function_starts(tool, stripped, (start, start + 12, start + 32)) == [start] * 3


@pytest.mark.parametrize("arch", ["arm", "arm64"])
def test_no_ops_without_a_list_are_not_of_the_function_before(tool, tmp_path, arch):
    full = build("phases.c", tmp_path / "full", "-D_GNU_SOURCE", "-fpatchable-function-entry=4",
                 "-fno-align-functions", arch=arch)
    start, thumb = full.functions()["parse_tokens"].start, arch == "arm"
    stripped = full.copy(tmp_path / "stripped", "--strip-all", "-R", "__patchable_function_entries")
    assert function_starts(tool, stripped, (start + thumb, start + 4 + thumb)) == [start] * 2


@pytest.mark.parametrize("mode", ["-mthumb", "-marm"])
def test_clangs_functions_that_cannot_return_have_bounds_of_their_own(tool, tmp_path, mode):
    execute("clang", "--target=arm-linux-gnueabihf", mode, "-O2", "-fno-unwind-tables",
            "-fno-asynchronous-unwind-tables", "-Wl,--build-id", "-o", tmp_path / "app",
            WORKLOADS / "no_return.c")
    program = Binary(tmp_path / "app", "arm")
    stripped, functions = program.copy(tmp_path / "stripped", "--strip-all"), program.functions()
    for name in ("may_abort", "count_up", "die", "count_down", "add_pid", "toggle"):
        start, size = functions[name].start, functions[name].size
        done = tool("opscope", "rules", "--function", stripped.path,
                    input=f"{start + 4 + (mode == '-mthumb'):x}\n")
        assert done.stdout.endswith(f" function={start:#x}-{start + size:#x}\n"), name
