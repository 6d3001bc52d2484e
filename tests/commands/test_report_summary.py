# SPDX-License-Identifier: GPL-2.0-or-later
"""opreport --summary and --processes, on made-up sessions."""

import csv
import io
import os
import re
import shlex

import pytest

from support.examples import APP, LIBRARY, VMLINUX, hostile_everywhere
from support.sessions import IDLE, NO_RULE, Event, Image, Note, Session, Thread

PYTHON = Image("/usr/bin/python3")
MAIN, DRAW = APP.function("main", 0x1000), APP.function("draw", 0x2000)
INSERT = LIBRARY.function("_ZNSt6vectorIiSaIiEE6insertEN9__gnu_cxx17__normal_iteratorIPKiS1_EERS4_",
                          0x1000)
EVALUATE = PYTHON.function("evaluate", 0x1000)


def board():
    """Two seconds of CPU time, and six of idling."""
    app = Thread("app", 10, APP, command_line="/usr/bin/app ...")
    session = Session(Event("TIMER", 1000000))
    session.add(6000, Thread("swapper", 0, kind=IDLE), VMLINUX.function("cpu_idle", 0x1000))
    session.add(700, app, MAIN, DRAW, INSERT)
    session.add(300, Thread("worker", 10, APP, 11, "app", command_line=app.command_line),
                MAIN, DRAW)
    session.add(200, app, MAIN, VMLINUX.function("sys_read", 0x2000),
                VMLINUX.function("copy_page", 0x3000))
    session.add(500, Thread("python3", 175, PYTHON, command_line="python3 web.py"), EVALUATE)
    session.add(300, Thread("python3", 177, PYTHON, command_line="python3 -m queue"), EVALUATE)
    return session


def summary(tool, *options, lines=None, columns=None):
    sizes = {name: str(size) for name, size in (("LINES", lines), ("COLUMNS", columns)) if size}
    return tool("opreport", "--summary", *options, env=sizes)


def section(text, title):
    """The rows under a title, split at runs of spaces."""
    rows = re.search(rf"share  {title}.*\n((?: +[\d.]+ +[\d.]+%.*\n)+)", text)[1]
    return [re.split("  +", row.strip()) for row in rows.splitlines()]


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_the_summary_has_milliseconds_and_leaves_idle_time_out(tool, tmp_path):
    done = summary(tool, board().write(tmp_path))
    assert done.stderr == ""
    assert "2000 ms of CPU time in 2000 samples; idle 75.0%" in done.stdout
    assert "cpu_idle" not in done.stdout and "kallsyms" not in done.stdout
    assert section(done.stdout, "process") == [["1200.0", "60.0%", "app ...", "10"],
                                               ["500.0", "25.0%", "python3 web.py", "175"],
                                               ["300.0", "15.0%", "python3 -m queue", "177"]]
    assert [row[1:] for row in section(done.stdout, "library")] == [
        ["40.0%", "python3"], ["35.0%", "libcodec.so"], ["15.0%", "app"], ["10.0%", "[kernel]"]]
    assert [row[1:] for row in section(done.stdout, "function")] == [
        ["40.0%", "evaluate", "python3"], ["35.0%", "std::vector::insert", "libcodec.so"],
        ["15.0%", "draw", "app"], ["10.0%", "copy_page", "[kernel]"]]
    assert [row[1:] for row in section(done.stdout, "call path")] == [
        ["35.0%", "main > draw > std::vector::insert"], ["15.0%", "main > draw"],
        ["10.0%", "main > ... > copy_page"]]


def test_the_next_commands_run_and_lead_from_the_system_to_the_calls(tool, tmp_path):
    words, views = ["opreport", "--summary", board().write(tmp_path / "it's here")], []
    while "--summary" in words:
        hint = tool(*words).stdout.split("Next:")[1]
        words = shlex.split(hint.replace("\\\n", ""))
        views.append(words[1])
    assert views == ["--summary", "--tree"] and "tgid:10" in words
    assert "evaluate" not in tool(*words).stdout and "draw" in tool(*words).stdout


@pytest.mark.parametrize("lines, columns", [(24, 80), (24, 40), (50, 132), (30, 61), (18, 80)])
def test_the_summary_fits_the_screen(tool, tmp_path, lines, columns):
    session = hostile_everywhere()
    for number in range(60):
        image = Image(f"/opt/{'library' * 9}{number}.so")
        stack = [image.function(f"{'function' * 20}{depth}", 0x1000 * depth) for depth in (1, 2, 3)]
        session.add(50, Thread(f"p{number}", 100 + number, image, command_line="x" * 200), *stack,
                    end=NO_RULE)
    session.note(Note.LOST, 300).note(Note.WARNING, text="something " * 40)
    text = summary(tool, session.write(tmp_path), lines=lines, columns=columns).stdout
    screen = text.split("Next:")[0].splitlines()
    assert len(text.splitlines()) < lines and max(map(len, screen)) <= columns
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert all(section(text, title) for title in ("process", "library", "function", "call path"))


def test_the_summary_tells_the_worst_gaps_itself(tool, tmp_path):
    session = board().add(4000, Thread("app", 30, APP), DRAW, end=NO_RULE).note(Note.LOST, 300)
    done = summary(tool, session.write(tmp_path))
    assert done.stderr == ""
    assert re.findall("stacks|Lost", done.stdout) == ["stacks", "Lost"]


def test_many_processes_of_one_program_are_one_row_of_the_summary(tool, tmp_path):
    compiler, session = Image("/usr/lib/gcc/cc1"), board()
    for pid in range(300, 330):
        session.add(100, Thread("cc1", pid, compiler, command_line=f"cc1 {pid}.c"),
                    compiler.function("parse", 0x1000))
    text = summary(tool, session.write(tmp_path)).stdout
    assert section(text, "process")[0] == ["3000.0", "60.0%", "cc1", "30 pids"]
    assert text.rstrip().endswith("process:cc1")


def test_a_busy_process_keeps_its_row_among_many_of_its_kind(tool, tmp_path):
    session = Session(Event("TIMER", 1000000))
    for pid in range(1, 14):
        session.add(400 if pid == 1 else 50, Thread("a,b [1]", pid, PYTHON, command_line=f"s{pid}"),
                    EVALUATE)
    text = summary(tool, session.write(tmp_path)).stdout
    assert [row[1:] for row in section(text, "process")] == [["60.0%", "a,b [1]", "12 pids"],
                                                             ["40.0%", "s1", "1"]]
    listed = tool(*shlex.split(text.split("Next:")[1].replace("\\\n", ""))).stdout
    assert " s13\n" in listed


def test_functions_with_one_short_name_are_told_apart(tool, tmp_path):
    session = Session()
    for number, symbol in enumerate(("_Z1fi", "_Z1fd", "_Z1gIiEvT_", "_Z1gIdEvT_", "_Z1hi")):
        session.add(90 - number, Thread("app", 1, APP), APP.function(symbol, number << 12))
    assert [row[2] for row in section(summary(tool, session.write(tmp_path)).stdout,
                                      "function")] == ["f(int)", "f(double)", "g<int>", "g<double>",
                                                       "h"]


def test_an_event_of_one_mode_says_so_and_can_be_chosen(tool, tmp_path):
    session = Session(Event("TIMER", 1000000, kernel=False), Event("TIMER", 1000000))
    session.add(20, Thread("app", 1, APP), MAIN).add(50, Thread("app", 1, APP), MAIN, event=1)
    option = session.write(tmp_path)
    done = summary(tool, option)
    assert "TIMER in user mode alone: 20 ms" in done.stdout and done.stderr == ""
    assert "TIMER: 50 ms" in summary(tool, option, re.search(r"event:\S+", done.stdout)[0]).stdout
    assert "TIMER in user mode alone by process" in tool("opreport", "--processes", option).stdout


def test_the_summary_as_csv_has_whole_names(tool, tmp_path):
    rows = rows_of(summary(tool, "--format=csv", board().write(tmp_path), columns=40))
    assert [(row["name"], row["events"], row["percent"]) for row in rows
            if row["part"] == "path"][0] == ("main > draw > std::vector::insert", "700000000",
                                             "35.0000")


def test_each_process_has_a_row_with_its_command_line(tool, tmp_path):
    session = board().write(tmp_path)
    assert [line.split(None, 5) for line in
            tool("opreport", "--processes", "-n", session).stdout.splitlines()] == [
        ["1200", "60.00", "1200.0", "10", "2", "/usr/bin/app ..."],
        ["500", "25.00", "500.0", "175", "1", "python3 web.py"],
        ["300", "15.00", "300.0", "177", "1", "python3 -m queue"]]
    rows = rows_of(tool("opreport", "--processes", "--format=csv", session))
    assert sum(int(row["samples"]) for row in rows) == 8000 and rows[-1]["command"] == "[idle]"


def test_a_reused_pid_is_another_process(tool, tmp_path):
    session = Session().add(3, Thread("a", 7, APP), MAIN).next_segment()
    session.add(2, Thread("a", 7, APP), MAIN).add(1, Thread("a", 7, APP, birth_us=9), MAIN)
    rows = rows_of(tool("opreport", "--processes", "--format=csv", session.write(tmp_path)))
    assert [(row["tgid"], row["samples"], row["command"]) for row in rows] == [("7", "5", "a"),
                                                                               ("7", "1", "a")]


def test_two_recorded_scripts_are_told_apart(tool, tmp_path):
    for name in ("web", "queue"):
        # A command line is read from the living process.
        (tmp_path / f"{name}.py").write_text("import time; sum(range(10**7)); time.sleep(1)")
    tool("operf", "-d", tmp_path / "data", "sh", "-c",
         "/usr/bin/python3 web.py --password=hunter2; /usr/bin/python3 queue.py", cwd=tmp_path)
    text = tool("opreport", "--processes", tmp_path / "data").stdout
    assert "python3 web.py ..." in text and "python3 queue.py" + os.linesep in text
    assert "hunter2" not in text + summary(tool, tmp_path / "data").stdout
