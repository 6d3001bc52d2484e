# SPDX-License-Identifier: GPL-2.0-or-later
"""OProfile's text layouts, to the character, and our own tables beside them."""

import subprocess

import pytest

from support import PROGRAMS
from support.pickle_session import (BOIL, CHOP, COOK, CYCLES, JAMMER, MAIN, PICKLE, SEAL, SOAK,
                                    STIR, WRITE, parse_csv, pickling)
from support.sessions import (ANONYMOUS, IDLE, KERNEL_THREAD, NO_RULE, SEPARATE_CPU,
                              SEPARATE_THREAD, UNKNOWN_KERNEL, Event, Image, Session, Thread)

HEADER = ("CPU: ARM Cortex-A53, speed 1200 MHz (estimated)\n"
          "Counted CPU_CYCLES events (About CPU_CYCLES) with a unit mask of 0x00 (No unit mask) "
          "count 500000\n")
RULE = "-" * 79 + "\n"


@pytest.fixture(scope="module")
def report(tool, tmp_path_factory):
    option = pickling().write(tmp_path_factory.mktemp("pickling"))
    return lambda *words, **options: tool("opreport", option, *words, **options)


def names(text):
    return [line.split()[-1] for line in text.splitlines()]


def test_summary_lists_dependent_images_under_their_application(report):
    done = report()
    assert done.stderr == ""
    assert done.stdout == HEADER + """\
CPU_CYCLES:500000|
  samples|      %|
------------------
      200 100.000 pickle
\tCPU_CYCLES:500000|
\t  samples|      %|
\t------------------
\t      150 75.0000 pickle
\t       40 20.0000 libbrine.so
\t       10  5.0000 kallsyms
"""


def test_merging_libraries_lists_images_as_if_unseparated(report):
    assert report("-n", "-f", "-m", "lib").stdout == """\
      150 75.0000 /home/ann/pickle
       40 20.0000 /usr/lib/libbrine.so
       10  5.0000 /proc/kallsyms
"""
    assert report("-l", "--merge=lib").stdout.splitlines()[2] == (
        "samples  %        app name                 symbol name")


def test_symbols_with_addresses_and_running_totals(report):
    assert report("-lwa").stdout == HEADER + """\
vma      samples  cum. samples  %        cum. %     image name               symbol name
00001100 100      100           50.0000  50.0000    pickle                   chop
00001200 50       150           25.0000  75.0000    pickle                   stir
00000500 40       190           20.0000  95.0000    libbrine.so              brine_soak
00040000 10       200            5.0000  100.000    kallsyms                 sys_write
"""


def test_details_are_shares_of_their_function_or_of_everything(report):
    assert report("-dn", "-t", "30").stdout == """\
00001100 100      50.0000  pickle                   chop
  00001104 85       85.0000
  00001110 15       15.0000
"""
    assert "  00001104 85       42.5000\n" in report("-d", "-%").stdout


def test_call_graph_blocks(report):
    assert report("-c", "-t", "25").stdout == HEADER + f"""\
samples  %        image name               symbol name
{RULE}\
  25       25.0000  pickle                   stir
  75       75.0000  pickle                   main
100      50.0000  pickle                   chop
  100      100.000  pickle                   chop [self]
{RULE}\
  75       100.000  pickle                   main
50       25.0000  pickle                   stir
  50       66.6667  pickle                   stir [self]
  25       33.3333  pickle                   chop
{RULE}"""
    assert report("-c").stdout.endswith(f"""\
0              0  pickle                   main
  75       37.5000  pickle                   chop
  75       37.5000  pickle                   stir
  50       25.0000  libbrine.so              brine_soak
  0              0  pickle                   main [self]
{RULE}""")


@pytest.mark.parametrize("words, expected", [
    (["-s", "symbol"], ["brine_soak", "chop", "stir", "sys_write"]),
    (["-s", "image"], ["sys_write", "brine_soak", "chop", "stir"]),
    (["--sort=vma", "-r"], ["sys_write", "stir", "chop", "brine_soak"]),
    (["-r"], ["sys_write", "brine_soak", "stir", "chop"]),
    (["-t", "20"], ["chop", "stir", "brine_soak"]),
    (["-x"], ["chop", "stir"]),
])
def test_rows_are_sorted_and_cut(report, words, expected):
    assert names(report("-ln", *words).stdout) == expected


def test_percentages_are_of_the_symbols_that_remain(report):
    assert report("-ln", "-i", "stir,brine_soak").stdout.split()[:2] == ["50", "55.5556"]
    assert report("-ln", "-e", "chop").stdout.split()[:2] == ["50", "50.0000"]


def test_events_get_columns_in_name_order(tool, tmp_path):
    session = pickling(Event("BR_MIS_PRED", 100000)).add(7, COOK, MAIN, SEAL, event=1)
    option = session.write(tmp_path)
    assert tool("opreport", option).stdout.splitlines()[3] == "BR_MIS_PRED:10...|CPU_CYCLES:500000|"
    assert tool("opreport", option, "-ln").stdout.splitlines()[:2] == [
        "7        100.000  0              0  pickle                   seal",
        "0              0  100      50.0000  pickle                   chop"]


def test_timer_mode_and_tiny_shares(tool, tmp_path):
    session = Session(Event("TIMER", 1000), khz=0).add(1, COOK, CHOP, weight=238_000_000)
    assert tool("opreport", session.add(1, JAMMER, BOIL).write(tmp_path)).stdout == """\
CPU: CPU with timer interrupt
Profiling through timer interrupt
          TIMER:0|
  samples|      %|
------------------
   238000 99.9996 pickle
        1 4.2e-04 jam
"""


def test_two_processes_that_share_a_library_are_charged_apart(tool, tmp_path):
    option = Session().add(3, COOK, SOAK).add(1, JAMMER, SOAK).write(tmp_path)
    assert tool("opreport", option, "-l").stdout.splitlines()[2:] == [
        "samples  %        image name               app name                 symbol name",
        "3        75.0000  libbrine.so              pickle                   brine_soak",
        "1        25.0000  libbrine.so              jam                      brine_soak"]


def test_cpus_or_threads_get_columns_and_are_merged_when_both_vary(tool, tmp_path):
    session = Session(CYCLES, separation=SEPARATE_CPU | SEPARATE_THREAD)
    option = session.add(3, COOK, CHOP).add(1, JAMMER, BOIL, cpu=1).write(tmp_path)
    assert tool("opreport", option, "-m", "tgid").stdout.splitlines()[2:5] == [
        "Samples on CPU 0", "Samples on CPU 1", "            cpu:0|            cpu:1|"]
    assert tool("opreport", option, "-m", "cpu").stdout.splitlines()[3:5] == [
        "Processes with a thread group ID of 200", "         tgid:100|         tgid:200|"]
    merged = tool("opreport", option)
    assert "CPUs and threads are merged" in merged.stderr
    assert merged.stdout == tool("opreport", option, "-m", "all").stdout


def test_code_and_tasks_without_names_are_shown_for_what_they_are(tool, tmp_path):
    jit = Image("", ANONYMOUS, pid=100, start=0xb6f00000, end=0xb6f20000)
    rebuilt = Image(PICKLE.path, build_id=b"\xab" * 20)
    session = (Session().add(9, COOK, PICKLE.function("", 0x1400) + 4)
               .add(8, COOK, jit.at(16))
               .add(7, COOK, Image("/no-vmlinux", UNKNOWN_KERNEL).at(0))
               .add(2, Thread("swapper", 0, kind=IDLE), WRITE, raw_count=3)
               .add(5, Thread("kswapd0", 9, kind=KERNEL_THREAD), WRITE)
               .add(4, Thread("gone", 300), SOAK)
               .add(3, Thread("pickle", 101, rebuilt), rebuilt.function("chop", 0x1100)))
    rows = parse_csv(tool("opreport", session.write(tmp_path), "-l", "--format=csv").stdout)
    old, anonymous = rows[0]["image"], "anon (tgid:100 range:0xb6f00000-0xb6f20000)"
    assert old.startswith("pickle#")
    assert [(row["samples"], row["application"], row["symbol"]) for row in rows] == [
        ("9", old, f"{old}+0x1400"), ("8", old, anonymous), ("7", old, "/no-vmlinux"),
        ("6", "[idle]", "sys_write"), ("5", "kallsyms", "sys_write"), ("4", "gone", "brine_soak"),
        ("3", "pickle#abababab", "chop")]


@pytest.mark.parametrize("style, expected", [
    ("none", "_Z4sortRSt6vectorIiSaIiEE"),
    ("normal", "sort(std::vector<int, std::allocator<int> >&)"),
    ("smart", "sort(vector<int>&)"),
])
def test_demangling(tool, tmp_path, style, expected):
    function = PICKLE.function("_Z4sortRSt6vectorIiSaIiEE", 16)
    option = Session().add(1, COOK, function).write(tmp_path)
    assert tool("opreport", option, "-ln", "-D", style).stdout == f"1        100.000  {expected}\n"


def test_trees_and_inclusive_costs_count_recursion_once(tool, tmp_path):
    option = (Session().add(6, COOK, MAIN, STIR, STIR + 4, STIR + 4, CHOP)
              .add(3, COOK, MAIN, STIR, CHOP, STIR)
              .add(1, COOK, CHOP, end=NO_RULE).write(tmp_path))
    assert tool("opreport", option, "--tree", "-n").stdout == """\
0              0  9              90.0000  main
0              0  9              90.0000    stir
6        60.0000  9              90.0000      chop
3        30.0000  3              30.0000        stir
0              0  1              10.0000  [truncated]
1        10.0000  1              10.0000    chop
"""
    inverted = parse_csv(tool("opreport", option, "--tree=inverted", "--format=csv").stdout)
    assert [(row["depth"], row["symbol"], row["inclusive_samples"]) for row in inverted[:4]] == [
        ("0", "chop", "7"), ("1", "stir", "6"), ("2", "main", "6"), ("1", "[truncated]", "1")]
    assert tool("opreport", option, "-ln", "--inclusive").stdout == """\
7        70.0000  10             100.000  chop
3        30.0000  9              90.0000  stir
0              0  9              90.0000  main
"""
    assert "  12       50.0000  stir\n" in tool("opreport", option, "-c").stdout


def test_a_tree_shows_mutual_recursion_once(tool, tmp_path):
    session = Session()
    for rounds in range(2, 52):
        session.add(1, COOK, MAIN, *[STIR, CHOP] * rounds)
        session.add(1, COOK, MAIN, *[STIR, CHOP] * rounds, STIR)
    rows = parse_csv(tool("opreport", session.write(tmp_path), "--tree", "--format=csv").stdout)
    assert [(row["depth"], row["symbol"], row["samples"], row["inclusive_samples"])
            for row in rows if row["depth"]] == [
        ("0", "main", "0", "100"), ("1", "stir", "0", "100"), ("2", "chop", "50", "100"),
        ("3", "stir", "50", "50")]


def test_a_tree_names_an_image_where_it_changes(report):
    lines = [line[42:] for line in report("--tree", "-n").stdout.splitlines()]
    assert lines == ["main  in pickle", "  chop", "  stir", "    chop",
                     "  brine_soak  in libbrine.so", "    sys_write  in [kernel]"]


def test_folded_stacks(report):
    assert sorted(report("--format=folded").stdout.splitlines()) == [
        "pickle;main;brine_soak 40", "pickle;main;brine_soak;sys_write_[k] 10",
        "pickle;main;chop 75", "pickle;main;stir 50", "pickle;main;stir;chop 25"]


@pytest.mark.parametrize("view", ["-m=cpu", "-l", "-d", "--tree"])
def test_csv_lines_add_up_to_the_total(report, view):
    rows = parse_csv(report(view, "--format=csv").stdout)
    assert sum(int(row["samples"]) for row in rows) == 200
    assert sum(int(row["events"]) for row in rows) == 200 * CYCLES.count


def test_call_graph_as_csv_has_a_line_for_each_arc(report):
    rows = parse_csv(report("-c", "--format=csv").stdout)
    assert [(row["callee"], row["samples"]) for row in rows if row["symbol"] == "stir"] == [
        ("[self]", "50"), ("chop", "25")]


def test_output_file_is_left_alone_by_a_request_that_fails(report, tmp_path):
    path = tmp_path / "report"
    assert report("-l", "-o", path).stdout == ""
    assert report("-l", "-o", path, "tid:1", check=False).returncode == 1
    assert report("--ratios", "-o", path, check=False).returncode == 1
    assert path.read_text() == report("-l").stdout


def test_a_full_disk_is_an_error(report):
    done = report("-l", "-o", "/dev/full", check=False)
    assert done.returncode == 1 and "No space left" in done.stderr


@pytest.mark.parametrize("ignores_signal", [False, True])
def test_a_closed_pipe_ends_quietly(tmp_path, ignores_signal):
    session = Session()
    for i in range(3000):
        session.add(1, COOK, MAIN, PICKLE.function(f"function{i}", 0x2000 + 0x100 * i))
    with subprocess.Popen([PROGRAMS / "opreport", session.write(tmp_path), "-c"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          restore_signals=not ignores_signal) as process:
        assert process.stdout.read(4) == b"CPU:"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (0 if ignores_signal else -13)


@pytest.mark.parametrize("words, message", [
    ("--symb", "--symb: unknown option"),
    ("-g", "--debug-info is meaningless without --symbols"),
    ("-i chop", "--include-symbols is meaningless without --symbols"),
    ("-c -d", "--details is incompatible with --callgraph"),
    ("-l -%", "--global-percent is meaningless"),
    ("-x -m lib", "--merge=lib is meaningless with --exclude-dependent"),
    ("-X -a", "--accumulated is incompatible with --xml"),
    ("-X -d -%", "--global-percent is incompatible with --xml"),
    ("-X { tid:100 } { }", "differential profile is incompatible with --xml"),
    ("-t 101", "illegal threshold value: 101"),
    ("-l -s size", 'unknown --sort value "size"'),
    ("--format=pdf", 'unknown --format value "pdf"'),
    ("--compare", "--compare needs two profiles"),
])
def test_bad_options_get_one_message_with_a_remedy(report, words, message):
    done = report(*words.split(), check=False)
    error, hint = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert error.startswith("opreport error: ") and message in error and hint.startswith("hint: ")
