# SPDX-License-Identifier: GPL-2.0-or-later
"""opscope rules, on frames whose layout is known."""

import pytest

from support import WORKLOADS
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
    symbols = {line.split()[2]: line.split()[0] for line in execute("nm", program).stdout.splitlines()}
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
