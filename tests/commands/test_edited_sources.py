# SPDX-License-Identifier: GPL-2.0-or-later
"""Samples are never shown beside text that is not what was compiled."""

import os
import re

import pytest

from support import WORKLOADS
from support.binaries import build, line_with, session_of

TEXT = (WORKLOADS / "hot_line.c").read_text()
LINES = TEXT.splitlines(keepends=True)
HOT = line_with("hot_line.c", "the hot line")
EDITS = {
    "line added": "/* New. */\n" + TEXT,
    "line removed": "".join(LINES[1:]) + "\n",
    "added within": "".join((*LINES[:HOT - 1], "\tn++;\n", *LINES[HOT - 1:])),
    "cut short": "".join(LINES[:HOT]),
}


@pytest.fixture(params=["gcc", "clang", "clang -gdwarf-4", "gcc -save-temps"])
def case(request, tmp_path):
    compiler, *flags = request.param.split()
    source = tmp_path / "hot_line.c"
    source.write_text(TEXT)
    program = build(source, tmp_path / "app", *flags, compiler=compiler, cwd=tmp_path)
    hot = program.frame_on_line(program.functions()["scramble"], HOT)
    session = session_of(tmp_path, {hot: 7})

    def save(text, path=source):
        """The time of the file gives nothing away."""
        path.write_bytes(text.encode())
        os.utime(path, (0, program.path.stat().st_mtime - 60))
        return session
    return save


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_file_gives_line_numbers_without_text(tool, case, edit):
    session = case(EDITS[edit])
    done = tool("opannotate", "-s", session)
    assert re.search(rf"^ +7 100.000 :/\* line {HOT} \*/", done.stdout, re.MULTILINE)
    assert "not the file that was compiled" in done.stderr and "found" not in done.stderr
    assert "x * x" not in done.stdout + tool("opannotate", "-sa", session).stdout


def test_other_line_ends_and_a_byte_order_mark_are_no_edit(tool, case):
    done = tool("opannotate", "-s", case("\ufeff" + TEXT.replace("\n", "\r\n")))
    assert re.search(r"^ +7 100.000 :.*the hot line", done.stdout, re.MULTILINE)
    assert not done.stderr


def test_the_search_goes_on_past_an_edited_file(tool, case, tmp_path):
    (tmp_path / "release").mkdir()
    case(TEXT, tmp_path / "release/hot_line.c")
    done = tool("opannotate", "-s", case(EDITS["line added"]), f"--search-dirs={tmp_path}/release")
    assert re.search(r"^ +7 100.000 :.*the hot line", done.stdout, re.MULTILINE)
    assert not done.stderr


@pytest.mark.parametrize("case", ["clang"], indirect=True)
def test_a_checksum_finds_an_edit_that_moves_nothing(tool, case):
    done = tool("opannotate", "-s", case(TEXT.replace("x * x", "x + x")))
    assert "by its checksum" in done.stderr and "x + x" not in done.stdout


@pytest.mark.parametrize("case", ["gcc"], indirect=True)
@pytest.mark.parametrize("view", ["-s", "-sa"])
def test_without_a_checksum_the_listing_of_a_newer_file_says_so(tool, case, tmp_path, view):
    session, doubt = case(TEXT.replace("x * x", "x + x")), "may not be what was compiled"
    assert doubt not in tool("opannotate", view, session).stdout
    os.utime(tmp_path / "hot_line.c", (0, (tmp_path / "app").stat().st_mtime + 60))
    assert doubt in tool("opannotate", view, session).stdout
