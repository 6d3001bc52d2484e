# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions that an earlier release recorded keep giving the reports that it gave."""

import shutil
import struct

import pytest

from support import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures/format-1"
REPORTS = {
    "images.txt": (),
    "symbols.txt": ("-l",),
    "callgraph.txt": ("-c", "-t", "5"),
    "stacks.folded": ("--format=folded",),
    "waits.csv": ("--waits", "--format=csv"),
    "health.txt": ("--health",),
}


@pytest.mark.parametrize("name", REPORTS)
@pytest.mark.parametrize("arch", ["arm", "arm64"])
def test_format_1_gives_the_expected_report(tool, arch, name):
    done = tool("opreport", f"--session-dir={arch}", *REPORTS[name], cwd=FIXTURES)
    assert done.stdout == (FIXTURES / arch / "expected" / name).read_text()


@pytest.mark.parametrize("command", [("opreport",), ("opannotate", "-a"), ("opgprof",),
                                     ("oparchive", "-o", "archive")], ids=" ".join)
def test_a_newer_format_is_refused_by_name(tool, tmp_path, command):
    shutil.copytree(FIXTURES / "arm/samples", tmp_path / "samples")
    with open(tmp_path / "samples/current/00000001.seg", "r+b") as segment:
        segment.seek(8)
        segment.write(struct.pack("<Ii", 3, ~3))
    done = tool(*command, "--session-dir=.", cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "00000001.seg" in done.stderr and "format 3" in done.stderr
    assert "or a later one" in done.stderr
