# SPDX-License-Identifier: GPL-2.0-or-later
"""What other programs read: XML, gprof2dot, op2calltree, and names that try to break them."""

import os
import re
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from support import WORKLOADS
from support.examples import HOSTILE_NAMES
from support.host import execute
from support.pickle_session import (BOIL, CHOP, COOK, CYCLES, JAMMER, PICKLE, SOAK, STIR, parse_csv,
                                    pickling)
from support.reports import parse_folded
from support.sessions import KERNEL, SEPARATE_CPU, SEPARATE_THREAD, Event, Image, Session, Thread

SOURCE = WORKLOADS / "inlined.c"


def line_of(text):
    return 1 + next(i for i, line in enumerate(SOURCE.read_text().splitlines()) if text in line)


@pytest.fixture(scope="module")
def seasoned(tmp_path_factory):
    """Samples in a real file: 1 in main, 2 in season and 5 in pinch; and 12 in a missing one."""
    directory = tmp_path_factory.mktemp("seasoned")
    path = directory / "inlined"
    execute("gcc", "-O2", "-g", "-Wl,--build-id=0x0123456789abcdef", "-o", path, SOURCE)
    at = {words[-1]: int(words[0], 16)
          for words in map(str.split, execute("nm", "--defined-only", path).stdout.splitlines())}
    image = Image(str(path), build_id=bytes.fromhex("0123456789abcdef"))
    main, thread = image.function("main", at["main"], 4), Thread("inlined", 1, image)
    session = Session()
    for samples, mark in ((1, "in_main"), (2, "in_season"), (5, "in_pinch")):
        session.add(samples, thread, main + (at[mark] - at["main"]))
    return session.add(12, thread, main + (at["in_pinch"] - at["main"]), SOAK).write(directory)


def read_xml(tool, *words):
    text = tool("opreport", "-X", *words).stdout
    execute("xmllint", "--noout", "-", input=text)
    return ElementTree.fromstring(text)


def counts(element):
    return {count.get("class"): int(count.text) for count in element.findall("count")}


def symbol_names(profile):
    return {data.get("id"): data.get("name") for data in profile.find("symboltable")}


def test_details_have_the_line_of_each_address(tool, seasoned):
    done = tool("opreport", seasoned, "-dgn")
    assert [line.split()[1:4] for line in done.stdout.splitlines()[-3:]] == [
        ["1", "12.5000", f"inlined.c:{line_of('(in_main')}"],
        ["2", "25.0000", f"inlined.c:{line_of('(in_season')}"],
        ["5", "62.5000", f"inlined.c:{line_of('(in_pinch')}"]]
    assert "(no location information)   libbrine.so" in done.stdout
    assert done.stderr == "warning: /usr/lib/libbrine.so could not be found.\n"


def test_kernel_addresses_are_link_time_ones_when_vmlinux_is_found(tool, tmp_path):
    path = tmp_path / "vmlinux"
    execute("gcc", "-nostdlib", "-static", "-xassembler", "-", "-o", path, "-e", "_stext",
            "-Wl,--build-id=0x0123456789abcdef,-Ttext=0xffffffff81000000",
            input=".globl _stext\n_stext: .skip 512\n")
    kernel = Image(str(path), KERNEL, bytes.fromhex("0123456789abcdef"))
    option = (Session().add(3, COOK, kernel.function("schedule", 0x100) + 8).add(1, COOK, CHOP)
              .write(tmp_path))
    assert [line.split()[0] for line in tool("opreport", option, "-dn").stdout.splitlines()] == [
        "ffffffff81000100", "ffffffff81000108", "0000000000001100", "0000000000001100"]


def test_inlined_functions_become_frames(tool, seasoned):
    folded = tool("opreport", seasoned, "--inline", "--format=folded").stdout
    assert sorted(folded.splitlines()) == [
        "inlined;main 1", "inlined;main;season 2", "inlined;main;season;pinch 5",
        "inlined;main;season;pinch;brine_soak 12"]
    assert tool("opreport", seasoned, "--inline", "-lgn", "-i", "pinch").stdout.split() == [
        "5", "100.000", f"inlined.c:{line_of('void pinch')}", "pinch", "(inlined)"]
    rows = parse_csv(tool("opreport", seasoned, "--inline", "--inclusive", "--format=csv").stdout)
    assert [(row["symbol"], row["inlined"], row["samples"], row["inclusive_samples"])
            for row in rows[:3]] == [("main", "0", "1", "20"), ("season", "1", "2", "19"),
                                     ("pinch", "1", "5", "17")]


def test_xml_holds_what_eclipse_reads(tool, seasoned):
    profile = read_xml(tool, seasoned, "-dg", "event:CPU_CYCLES")
    assert [profile.get(key) for key in ("schemaversion", "cputype", "processor", "mhz")] == [
        "3.1", "arm", "armv8-ca53", "1200"]
    assert profile.find("options").attrib == {"debuginfo": "true", "details": "true"}
    assert profile.find("setup/eventsetup").attrib == {
        "id": "0", "eventname": "CPU_CYCLES", "unitmask": "0", "setupcount": "1000"}
    binary = profile.find("binary")
    assert (counts(binary), counts(binary.find("module"))) == ({None: 8}, {None: 12})
    main = binary.find("symbol")
    assert (main.get("detaillo"), main.get("detailhi"), counts(main)) == ("0", "2", {None: 8})
    assert profile.find(f"symboltable/*[@id='{main.get('idref')}']").get("file") == str(SOURCE)
    assert [details.get("id") for details in profile.find("detailtable")] == list(
        symbol_names(profile))
    last = profile.find(f"detailtable/*[@id='{main.get('idref')}']")[2]
    assert (last.get("file"), last.get("line"), counts(last)) == (
        None, str(line_of("(in_pinch")), {None: 5})
    assert re.fullmatch("[0-9A-F]{8}", profile.find("bytestable/bytes").text)


def test_xml_of_a_clean_session_comes_with_nothing_on_stderr(tool, tmp_path):
    pickling().write(tmp_path / "oprofile_data")
    assert tool("opreport", "-X", cwd=tmp_path).stderr == ""


def test_xml_has_no_element_for_what_rounds_to_no_sample(tool, tmp_path):
    session = (Session(CYCLES).add(5, COOK, CHOP).add(1, COOK, CHOP + 8, weight=9)
               .add(1, COOK, STIR, weight=9).add(1, COOK, SOAK, weight=9).write(tmp_path))
    profile = read_xml(tool, "-d", session)
    assert [[counts(element) for element in profile.iter(tag)]
            for tag in ("module", "symbol", "detaildata")] == [[], [{None: 5}], [{None: 5}]]


def test_xml_call_graph(tool, tmp_path):
    profile = read_xml(tool, pickling().write(tmp_path), "-c")
    names = symbol_names(profile)
    stir = next(symbol for symbol in profile.find("binary").findall("symbol")
                if names[symbol.get("idref")] == "stir")
    assert [(names[symbol.get("idref")], symbol.get("self"), counts(symbol)[None])
            for symbol in stir.findall("*/symbol")] == [
                ("main", None, 75), ("stir", "true", 50), ("chop", None, 25)]
    assert profile.find("binary/module/symbol/callers/module").get("name") == PICKLE.path


def test_xml_keeps_events_cpus_and_threads_apart_all_at_once(tool, tmp_path):
    worker = Thread("pickle", 100, PICKLE, tid=101)
    option = (Session(CYCLES, Event("BR_MIS_PRED"), separation=SEPARATE_CPU | SEPARATE_THREAD)
              .add(5, COOK, CHOP).add(3, worker, CHOP + 4, cpu=1).add(2, worker, STIR, event=1)
              .add(1, JAMMER, BOIL).write(tmp_path))
    profile = read_xml(tool, option, "-d")
    assert [(each.get("cpu"), each.get("event")) for each in profile.find("classes")] == [
        ("0", "0"), ("0", "1"), ("1", "0"), ("1", "1")]
    process = profile.find("process[@pid='100']")
    assert (process.get("name"), counts(process)) == (PICKLE.path, {"c0": 2, "c1": 5, "c3": 3})
    assert {thread.get("tid"): counts(thread.find("module")) for thread in process.iter("thread")
            } == {"100": {"c1": 5}, "101": {"c0": 2, "c3": 3}}
    chop = next(key for key, name in symbol_names(profile).items() if name == "chop")
    uses = process.findall(f".//symbol[@idref='{chop}']")
    assert [symbol.get("detaillo") for symbol in uses] == ["0", "1"]
    assert read_xml(tool, option, "-m", "all").find("process") is None


def test_xml_in_timer_mode(tool, tmp_path):
    option = Session(Event("TIMER", 500_000)).add(1, COOK, CHOP).write(tmp_path)
    assert read_xml(tool, option).find("setup/timersetup").get("rtcinterrupts") == "2000"


@pytest.fixture(scope="module")
def gprof2dot():
    """From PATH, else from conda-forge into the cache."""
    cache = Path(os.environ.get("OPSCOPE_CACHE") or Path.home() / ".cache/opscope") / "gprof2dot"
    search = f"{os.environ['PATH']}:{cache}/bin"
    if not shutil.which("gprof2dot", path=search) and shutil.which("micromamba"):
        execute("micromamba", "create", "-qy", "-p", cache, "-c", "conda-forge",
                "gprof2dot=2024.6.6", check=False)
    return shutil.which("gprof2dot", path=search) or pytest.skip(
        "gprof2dot is not installed, and micromamba could not fetch it from conda-forge")


def test_gprof2dot_draws_the_call_graph(tool, gprof2dot, tmp_path, seasoned):
    def draw(option):
        return execute(gprof2dot, "-f", "oprofile", input=tool("opreport", option, "-cgf").stdout
                       ).stdout

    graph = draw(pickling().write(tmp_path))
    for label in (r"main\n100.00%\n(0.00%)", r"stir\n37.50%\n(25.00%)", r"chop\n50.00%\n(50.00%)"):
        assert label in graph
    assert re.search(r'stir" -> "[^"]*chop" .*label="12.50%', graph)
    assert r"main\n100.00%\n(40.00%)" in draw(seasoned)


@pytest.mark.parametrize("event", [CYCLES, Event("TIMER")], ids=["cycles", "timer"])
def test_op2calltree_converts_the_details(tool, tmp_path, event):
    option = (Session(event).add(5, COOK, CHOP).add(2, COOK, CHOP + 4).add(3, COOK, SOAK)
              .add(1, JAMMER, SOAK).write(tmp_path))
    execute("op2calltree", input=tool("opreport", option, "-gdf").stdout, cwd=tmp_path)
    converted = (tmp_path / "oprof.out.pickle").read_text()
    assert "fn=chop" in converted and "fn=brine_soak" in converted
    assert sorted(re.findall(r"^0x0*(\w+) \d+ (\d+)", converted, re.M)) == [
        ("1100", "5"), ("1104", "2"), ("500", "3")]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    session = Session(CYCLES, Event("INST_RETIRED"))
    for i, name in enumerate(HOSTILE_NAMES):
        image = Image(f"/bin/{name}")
        for event in range(2):
            session.add(20 - i, Thread(name, 1 + i, image), image.function(name, 0x100),
                        event=event)
    return session.write(tmp_path_factory.mktemp("hostile"))


TABLES = ["-l", "-dg", "-c", "--tree", "--ratios", "-l { cpu:0 } { }",
          "--compare -i * { cpu:0 } { }"]


@pytest.mark.parametrize("view", ["-f", *TABLES])
def test_hostile_names_cannot_act_on_a_terminal(tool, hostile, view):
    done = tool("opreport", hostile, *view.split())
    assert all(line.isprintable() for line in (done.stdout + done.stderr).split("\n"))
    text = done.stdout.replace("  in ", "\n").replace("  for ", "\n")  # as a tree goes on
    assert all(f"{shown}\n" in text for shown in HOSTILE_NAMES.values())


@pytest.mark.parametrize("view", TABLES)
def test_hostile_names_are_one_field_and_no_formula_in_csv(tool, hostile, view):
    rows = parse_csv(tool("opreport", hostile, "--format=csv", *view.split()).stdout)
    assert all(None not in row and None not in row.values() for row in rows)
    assert {row["symbol"] for row in rows} - {"[total]"} == {
        "'=1+1" if shown == "=1+1" else shown for shown in HOSTILE_NAMES.values()}


def test_hostile_names_are_text_in_xml(tool, hostile, tmp_path):
    assert set(symbol_names(read_xml(tool, hostile, "-d")).values()) == set(HOSTILE_NAMES.values())
    option = Session().add(1, COOK, PICKLE.function("\uffff", 16)).write(tmp_path)
    assert symbol_names(read_xml(tool, option, "-e", "<\x01>")) == {"0": r"\xef\xbf\xbf"}


def test_hostile_names_are_one_frame_of_a_folded_line(tool, hostile):
    stacks = parse_folded(tool("opreport", hostile, "--format=folded").stdout)
    assert [(stack.thread, *stack.frames) for stack in stacks] == [
        (shown.replace(";", r"\x3b"),) * 2 for shown in HOSTILE_NAMES.values()]


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
def test_pprof_has_one_location_for_an_address_and_all_that_is_inlined_there(tool, seasoned,
                                                                             tmp_path):
    tool("opreport", seasoned, "-g", "--inline", "--format=pprof", "-o", tmp_path / "out")
    raw = execute("go", "tool", "pprof", "-raw", tmp_path / "out").stdout
    locations = re.split(r"\n +\d+: 0x", raw.split("Locations")[1])
    chains = [re.findall(r"(\w+) \S*inlined\.c:(\d+)", location) for location in locations]
    assert sorted([(name, int(line)) for name, line in chain] for chain in chains if chain) == [
        [("main", line_of("(in_main"))],
        [("pinch", line_of("(in_pinch")), ("season", line_of("pinch();")),
         ("main", line_of("season();"))],
        [("season", line_of("(in_season")), ("main", line_of("season();"))]]


@pytest.mark.skipif(not shutil.which("callgrind_annotate"), reason="needs callgrind_annotate")
def test_callgrind_puts_an_inlined_call_on_its_line(tool, seasoned, tmp_path):
    tool("opreport", seasoned, "-g", "--inline", "--format=callgrind", "-o", tmp_path / "out")
    text = execute("callgrind_annotate", "--show-percs=no", tmp_path / "out", cwd=tmp_path).stdout
    assert re.findall(r"^ *(\d+)\s+MARK\((\w+)\)", text, re.M) == [
        ("5", "in_pinch"), ("2", "in_season"), ("1", "in_main")]
    assert re.findall(r"(\w+)\(\);\n *(\d+) +=> \S+:\1 ", text) == [
        ("pinch", "17"), ("season", "19")]
