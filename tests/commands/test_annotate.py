# SPDX-License-Identifier: GPL-2.0-or-later
"""opannotate on made-up samples in real binaries, beside objdump and addr2line."""

import os
import random
import re
import shutil

import pytest

from support import WORKLOADS
from support.binaries import PREFIXES, build, line_with, nameless, session_of
from support.host import execute
from support.reports import annotated_instructions, parse_annotation
from support.sessions import ANONYMOUS, Event, Image, Session, Thread

HOT, CALL, INLINED = (line_with("hot_line.c", mark)
                      for mark in ("the hot line", "the call", "the inlined line"))
SOURCE = (WORKLOADS / "hot_line.c").read_text().splitlines()


class Case:
    """hot_line, built from a copy in src/, with 70, 20 and 10 samples on three lines."""

    def __init__(self, top, *flags, arch="native", compiler="gcc"):
        self.top, self.source = top, top / "src/hot_line.c"
        self.source.parent.mkdir()
        shutil.copy(WORKLOADS / "hot_line.c", self.source)
        self.binary = build(self.source, top / "app", *flags, arch=arch, compiler=compiler)
        functions = self.binary.functions()
        self.hot = self.binary.frame_on_line(functions["scramble"], HOT)
        self.call = self.binary.frame_on_line(functions["churn"], CALL)
        self.inlined = self.binary.frame_on_line(functions["churn"], INLINED)
        self.session = session_of(top, {self.hot: 70, self.call: 20, self.inlined: 10})


def samples_by_line(text):
    return {number: line.samples for number, line in enumerate(parse_annotation(text), 1)
            if line.samples}


EXPECTED = {HOT: (70,), CALL: (20,), INLINED: (10,)}


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Case(tmp_path_factory.mktemp("case"))


@pytest.mark.parametrize("arch, flags", [
    ("native", []), ("arm64", []), ("arm", ["-mthumb"]), ("arm", ["-marm"]),
    ("native", ["-gdwarf-2"]), ("arm", ["-gdwarf-4"]), ("native", ["-gz"]),
    ("native", ["-gz=zlib-gnu"]), ("native", ["-Wl,--compress-debug-sections=zstd"]),
    ("native", ["-O0"])])
def test_source_lines_get_their_samples(tool, tmp_path, arch, flags):
    done = tool("opannotate", "-s", Case(tmp_path, *flags, arch=arch).session)
    assert samples_by_line(done.stdout) == EXPECTED
    assert not done.stderr


@pytest.mark.parametrize("arch", ["arm", "arm64"])
@pytest.mark.parametrize("layout, count", [
    ("-fno-function-sections", 2), ("-ffunction-sections", 2), ("-fno-function-sections", 40)])
def test_no_ops_for_patching_belong_to_the_function_that_they_start(tool, tmp_path, arch, layout,
                                                                    count):
    functions = build("hot_line.c", tmp_path / "app", f"-fpatchable-function-entry={count}", layout,
                      arch=arch).functions()
    session = session_of(tmp_path, {functions["scramble"]: 3, functions["churn"]: 2})
    scramble = line_with("hot_line.c", "int scramble(")
    churn = SOURCE.index("unsigned int churn(long milliseconds)") + 1
    lines = samples_by_line(tool("opannotate", "-s", session).stdout)
    assert lines == {scramble: (3,), churn: (2,)}
    assert re.search(rf"hot_line.c:{churn} +churn\n", tool("opreport", "-lg", session).stdout)


def test_assembly_between_functions_takes_no_line_from_the_one_before(tool, tmp_path):
    source = tmp_path / "app.c"
    source.write_text("""
        void before(void) {}
        __asm__(".type bare, %function\\n bare: nop\\n ret\\n .size bare, . - bare");
        int main(void) {}""")
    functions = build(source, tmp_path / "app", "-O0").functions()
    assert functions["before"].start < functions["bare"].start < functions["main"].start
    session = session_of(tmp_path, {functions["bare"]: 1, functions["before"]: 1})
    report = tool("opreport", "-lg", session).stdout
    assert re.search(r"\(no location information\) +bare\n", report)
    assert re.search(r"app.c:2 +before\n", report)


def test_split_dwarf_gives_lines_and_inlined_calls(tool, case, tmp_path):
    split = build(case.source, tmp_path / "app", "-gsplit-dwarf")
    churn = split.functions()["churn"]
    session = session_of(tmp_path, {churn + (case.inlined.address - case.inlined.start): 10})
    assert samples_by_line(tool("opannotate", "-s", session).stdout) == {INLINED: (10,)}
    assert "publish" in tool("opreport", "-l", "--inline", session).stdout


def test_clang_needs_no_table_of_address_ranges(tool, tmp_path):
    case = Case(tmp_path, "-gdwarf-5", "-O0", compiler="clang")
    assert ".debug_aranges" not in case.binary.tool("readelf", "-S")
    assert samples_by_line(tool("opannotate", "-s", case.session).stdout) == EXPECTED


def test_code_that_the_linker_dropped_lends_no_lines(tool, tmp_path):
    source = tmp_path / "lib.c"
    source.write_text('volatile int v;\nint kept(void)\n{\n\treturn v * v + v;\n}\n'
                      '__attribute__((visibility("hidden"))) void dropped(void)\n{\n'
                      + "\tv++;\n" * 2000 + "}\n")
    library = build(source, tmp_path / "lib.so", "-shared", "-fPIC", "-ffunction-sections",
                    "-Wl,--gc-sections", arch="arm")
    kept = library.functions()["kept"]
    session = session_of(tmp_path, {kept + offset: 1 for offset in range(0, kept.size, 2)})
    assert set(samples_by_line(tool("opannotate", "-s", session).stdout)) <= {3, 4, 5}


def test_source_has_oprofiles_layout(tool, case):
    text = tool("opannotate", "--source", case.session).stdout
    assert text.startswith(f"/* \n * Command line: opannotate --source {case.session} \n")
    assert "A sample lands after its cause" in text
    assert " * Counted CPU_CYCLES events" in text
    assert (f'/* \n * Total samples for file : "{case.source}"\n * \n *    100 100.000\n */\n\n\n'
            f"               :{SOURCE[0]}\n") in text
    assert f"\n    70 70.0000 :{SOURCE[HOT - 1]}" in text
    assert " /* churn total:     30 30.0000 */\n" in text


def test_each_event_has_a_column(tool, case, tmp_path):
    thread = Thread("app", 1, case.hot.image)
    session = (Session(Event("CPU_CYCLES"), Event("BR_MIS_PRED")).add(9, thread, case.hot)
               .add(1, thread, case.hot, event=1).add(3, thread, case.call, event=1))
    option = session.write(tmp_path)
    text = tool("opannotate", "-s", option).stdout
    assert f"\n     1 25.0000     9 100.000   :{SOURCE[HOT - 1]}" in text
    assert f"\n{' ' * 31}:{SOURCE[0]}\n" in text
    listed = annotated_instructions(tool("opannotate", "-a", option).stdout)
    assert listed[case.call.address].samples == (3, 0)


def test_assembly_lists_the_hottest_function_first_and_names_branches(tool, case):
    text = tool("opannotate", "-a", case.session).stdout
    assert re.findall(r"^\w+ <.*", text, re.MULTILINE) == [
        f"{case.hot.start:08x} <scramble>: /* scramble total:     70 70.0000 */",
        f"{case.call.start:08x} <churn>: /* churn total:     30 30.0000 */"]
    assert annotated_instructions(text)[case.hot.address].samples == (70,)
    assert f"\t{case.hot.start:x} <scramble>\n" in text
    assert " <clock@plt>\n" in text
    assert re.search(r"\t\w+ <scramble\+0x\w+>\n", text)


def test_mixed_listing_puts_each_instruction_under_its_line(tool, case):
    source_line = None
    checked = 0
    lines = case.binary.lines(case.binary.instructions())
    for line in parse_annotation(tool("opannotate", "-sa", case.session).stdout):
        if address := re.match(r" *([0-9a-f]+):\t", line.text):
            assert source_line == SOURCE[int(lines[int(address[1], 16)].split(":")[1]) - 1]
            checked += 1
        else:
            source_line = line.text
    assert checked > 20


@pytest.mark.parametrize("options, functions", [
    (["-t", "50"], ["scramble"]), (["-i", "churn"], ["churn"]), (["-e", "churn"], ["scramble"])])
def test_functions_can_be_chosen(tool, case, options, functions):
    text = tool("opannotate", "-a", *options, case.session).stdout
    assert re.findall(r"^\w+ <(\w+)>:", text, re.MULTILINE) == functions


@pytest.mark.parametrize("option, is_shown", [
    ("--include-file=*.c", True), ("--include-file=src", True), ("--include-file=*.h", False),
    ("--exclude-file=hot_*", False), ("--exclude-file=other,src", False)])
def test_files_can_be_chosen(tool, case, option, is_shown):
    assert ("the hot line" in tool("opannotate", "-s", option, case.session).stdout) == is_shown


def test_objdump_params_that_have_a_meaning_here_work(tool, tmp_path):
    case = Case(tmp_path, arch="arm64")
    done = tool("opannotate", "-a", "--objdump-params=--show-raw-insn -w", case.session)
    assert re.search(r":\td65f03c0 +\tret\n", done.stdout)
    assert "-w of --objdump-params is ignored" in done.stderr


@pytest.mark.parametrize("options", [
    [], ["-a", "-o", "out"], ["-s", "-b", "/x"], ["-s", "--objdump-params=-l"],
    ["-a", "--include-file=x"], ["-s", "{", "session:a", "}", "{", "}"]])
def test_options_that_cannot_work_are_refused(tool, case, options):
    done = tool("opannotate", *options, case.session, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("opannotate error: ")


def test_output_dir_keeps_line_numbers(tool, case, tmp_path):
    assert not tool("opannotate", "-s", "-o", tmp_path / "out", case.session).stdout
    text = (tmp_path / "out" / case.source.relative_to("/")).read_text()
    assert text.splitlines()[HOT - 1].startswith(f"    70 70.0000 :{SOURCE[HOT - 1]}")
    assert text.endswith(" */\n") and "Command line:" in text


def test_output_dir_never_replaces_the_source(tool, tmp_path):
    case = Case(tmp_path, f"-fdebug-prefix-map={tmp_path}=")
    done = tool("opannotate", "-s", "-d", tmp_path, "-o", tmp_path, case.session, check=False)
    assert "is the source file itself" in done.stderr
    assert case.source.read_text().splitlines() == SOURCE


def test_moved_sources_are_found_by_search_dirs(tool, tmp_path):
    case = Case(tmp_path)
    moved = (tmp_path / "src").rename(tmp_path / "moved")
    lost = tool("opannotate", "-s", case.session)
    assert f"the source file {case.source} could not be found" in lost.stderr
    assert f"    70 70.0000 :/* line {HOT} */" in lost.stdout
    for options in (["-d", moved], ["-d", f"/none,{moved}", "-b", tmp_path / "src"]):
        assert samples_by_line(tool("opannotate", "-s", *options, case.session).stdout) == EXPECTED


def test_an_edited_source_is_warned_of_and_loses_no_samples(tool, tmp_path):
    case = Case(tmp_path)
    case.source.write_text("\n".join(SOURCE[:HOT]) + "\n")
    os.utime(case.source, (0, case.binary.path.stat().st_mtime + 60))
    done = tool("opannotate", "-s", case.session)
    assert "so it is not the file that was compiled" in done.stderr
    assert sum(sum(line.samples) for line in parse_annotation(done.stdout)) == 100


def test_source_text_cannot_act_on_the_terminal(tool, tmp_path):
    case = Case(tmp_path)
    text = "\r\n".join(SOURCE).replace("the hot line", "\x1b[2J café")
    case.source.write_bytes(b"\xef\xbb\xbf" + text.encode())
    out = tool("opannotate", "-s", case.session).stdout
    assert samples_by_line(out) == EXPECTED
    assert "/* \\x1b[2J café */" in out and f":{SOURCE[0]}\n" in out


def test_without_debug_information_only_assembly_works(tool, tmp_path):
    case = Case(tmp_path)
    execute("strip", case.binary.path)
    done = tool("opannotate", "-s", case.session, check=False)
    assert done.returncode == 1 and "no debug information" in done.stderr
    assert "    70 70.0000 :" in tool("opannotate", "-sa", case.session).stdout


def test_samples_without_code_are_still_listed(tool, tmp_path):
    jit = Image("", ANONYMOUS, pid=100, start=0x7000, end=0x8000)
    gone = Image("/opt/gone").function("lost", 0x100)
    done = tool("opannotate", "-a", session_of(tmp_path, {jit.at(8): 3, gone + 4: 1}))
    listed = annotated_instructions(done.stdout)
    assert {at: line.samples for at, line in listed.items()} == {0x7008: (3,), 0x104: (1,)}
    assert "warning: /opt/gone could not be found." in done.stderr


def test_damaged_debug_information_loses_no_samples(tool, tmp_path):
    case = Case(tmp_path, arch="arm")
    clean = case.binary.path.read_bytes()
    sections = re.findall(r"\.debug_(?:line|info|abbrev|rnglists) +PROGBITS +\w+ (\w+) (\w+)",
                          case.binary.tool("readelf", "-SW"))
    assert len(sections) == 4
    chance = random.Random(1)
    for start, size in sections * 15:
        damaged = bytearray(clean)
        for _ in range(3):
            damaged[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
        case.binary.path.write_bytes(damaged)
        listed = annotated_instructions(tool("opannotate", "-sa", case.session).stdout)
        assert sum(sum(line.samples) for line in listed.values()) == 100
        assert tool("opannotate", "-s", case.session, check=False).returncode in (0, 1)


def list_mixed_code(tool, directory, arch, is_stripped):
    library = build("mixed_code.S", directory / "full.so", "-shared", arch=arch)
    used = library.copy(directory / "lib.so", *["--strip-all"] * is_stripped)
    functions = library.functions(str(used.path))
    session = session_of(directory, {functions[name]: 1 for name in functions
                                     if name in ("wide", "narrow")})
    listed = annotated_instructions(tool("opannotate", "-a", session).stdout)
    return library, {at: line.text for at, line in listed.items()}


@pytest.mark.parametrize("is_stripped", [False, True], ids=["symbols", "stripped"])
@pytest.mark.parametrize("arch", ["arm", "arm64"])
def test_arm_thumb_and_data_are_told_apart_as_by_objdump(tool, tmp_path, arch, is_stripped):
    def mnemonic(text):
        return re.sub(r"\.[nw]$", "", text.split()[0])

    library, listed = list_mixed_code(tool, tmp_path, arch, is_stripped)
    reference = {at: text for at, text in library.instructions().items()
                 if min(listed) <= at <= max(listed)}
    assert sorted(listed) == list(reference)
    differing = [text for at, text in listed.items() if mnemonic(text) != mnemonic(reference[at])]
    assert not differing
    assert any(text.endswith(" <puts@plt>") for text in listed.values())
    assert len(listed) >= 12


def test_an_unknown_x86_instruction_is_stepped_over_whole(tool, tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("needs a compiler for x86-64")
    library, listed = list_mixed_code(tool, tmp_path, "native", False)
    assert list(listed.values())[1:] == ["add\t%rsi,%rdi", "ret"]
    assert list(listed.values())[0] == ".byte\t0x62, 0xf4, 0x7c, 0x08, 0x01, 0xc8"


TODAYS_CODE = {
    "arm64": (".arch armv9-a+sve2+i8mm+bf16+memtag", [
        "ldaddal w0, w1, [x2]", "casal x0, x1, [x2]", "ldapr w0, [x1]",
        "udot v0.4s, v1.16b, v2.16b", "smmla v0.4s, v1.16b, v2.16b", "whilelo p0.s, x0, x1",
        "ld1w {z0.s}, p0/z, [x0, x1, lsl #2]", "fmla z0.s, p0/m, z1.s, z2.s",
        "histcnt z0.s, p0/z, z1.s, z2.s", "irg x0, x1", "retaa"]),
    "arm": (".syntax unified; .arch armv8.4-a; .fpu neon-fp-armv8; .arch_extension dotprod", [
        "vudot.u8 q0, q1, q2", "ldaex r0, [r1]", "vseleq.f32 s0, s1, s2", "bx lr"]),
    "native": ("", ["endbr64", "vpdpbusd %zmm0,%zmm1,%zmm2", "lock cmpxchg %rsi,(%rdi)", "ret"]),
}


@pytest.mark.parametrize("arch, flags", [("arm64", []), ("arm", ["-marm"]), ("arm", ["-mthumb"]),
                                         ("native", [])])
def test_todays_instructions_are_listed_as_they_were_written(tool, tmp_path, arch, flags):
    if arch == "native" and os.uname().machine != "x86_64":
        pytest.skip("needs a compiler for x86-64")
    directives, lines = TODAYS_CODE[arch]
    thumb = ".thumb" if "-mthumb" in flags else ""
    (tmp_path / "new.S").write_text("\n".join(
        [directives, thumb, ".globl new", ".type new, %function", "new:", *lines,
         ".size new, . - new", ""]))
    library = build(tmp_path / "new.S", tmp_path / "new.so", "-shared", *flags, arch=arch)
    text = tool("opannotate", "-a", session_of(tmp_path, {library.functions()["new"]: 1})).stdout
    assert [" ".join(line.text.split()) for line in annotated_instructions(text).values()] == lines


def test_a_function_without_a_name_is_listed_whole(tool, tmp_path):
    case = Case(tmp_path, "-mthumb", arch="arm")
    expected = [at for at in case.binary.instructions() if 0 <= at - case.hot.start < case.hot.size]
    case.binary.tool("strip")
    text = tool("opannotate", "-a", session_of(tmp_path / "bare", {nameless(case.hot): 5})).stdout
    assert f"<app+0x{case.hot.start:x}>:" in text
    assert list(annotated_instructions(text)) == expected
    assert "\tmla\t" in text


@pytest.mark.parametrize("arch", PREFIXES)
def test_a_call_of_a_stripped_function_has_that_functions_name(tool, arch, tmp_path):
    full = build("hot_line.c", tmp_path / "full", arch=arch)
    bare = full.copy(tmp_path / "bare", "--strip-all")
    churn, scramble = map(full.functions(str(bare.path)).get, ("churn", "scramble"))
    session = session_of(tmp_path, {nameless(churn): 1, nameless(scramble): 1})
    text = tool("opannotate", "-a", session).stdout
    name = f"<bare+0x{scramble.start:x}>"
    assert f"{name}: /*" in text
    assert f"\t{scramble.start:x} {name}\n" in text.split(f"<bare+0x{churn.start:x}>:")[1].split(
        "total:")[1]


@pytest.mark.parametrize("option, context", [("--hot", 3), ("--hot=0", 0), ("--hot=1", 1)])
def test_hot_source_is_the_lines_around_samples(tool, case, option, context):
    number, shown, samples = 1, {}, {}
    for line in parse_annotation(tool("opannotate", "-s", option, case.session).stdout):
        if place := re.fullmatch(r"/\* \.\.\. line (\d+) \*/", line.text):
            number = int(place[1])
            continue
        assert line.text.startswith(SOURCE[number - 1])
        shown[number], samples[number] = line.text, line.samples
        number += 1
    assert {number: count for number, count in samples.items() if count} == EXPECTED
    starts = {number for number, text in shown.items() if " total: " in text}
    assert len(starts) == 2
    assert set(shown) == starts | {hot + step for hot in EXPECTED
                                   for step in range(-context, context + 1)}


@pytest.mark.parametrize("context", [0, 2])
def test_hot_assembly_is_the_instructions_around_samples(tool, case, context):
    options = ("-a", "-i", "churn", case.session)
    whole = annotated_instructions(tool("opannotate", *options).stdout)
    text = tool("opannotate", f"--hot={context}", *options).stdout
    addresses = sorted(whole)
    near = {address for index, hot in enumerate(addresses) if whole[hot].samples
            for address in addresses[max(index - context, 0):index + context + 1]}
    assert annotated_instructions(text) == {address: whole[address] for address in near}
    left_out = sum(map(int, re.findall(r"\.\.\. (\d+) lines? without samples", text)))
    assert 0 < left_out == len(whole) - len(near)


def test_hot_listings_are_not_written_as_source_files(tool, case, tmp_path):
    done = tool("opannotate", "-s", "--hot", "-o", tmp_path / "out", case.session, check=False)
    assert done.returncode == 1 and "incompatible with --hot" in done.stderr
