# SPDX-License-Identifier: GPL-2.0-or-later
"""The commands of docs/tutorial.md run, and show what it says they show."""

import re

from support import REPOSITORY
from support.host import execute

END = "--- end of a command ---"


def test_the_tutorial_leads_from_the_cause_to_a_proven_gain(tmp_path):
    text = (REPOSITORY / "docs/tutorial.md").read_text()
    commands = re.findall(r"^    \$ (.*\n(?:      .*\n)*)", text, re.MULTILINE)
    script = "".join(f"{command}echo '{END}'\n" for command in commands)
    outputs = dict(zip(commands, execute("sh", "-ec", script, cwd=tmp_path).stdout.split(END)))

    def output_of(option):
        found, = (output for command, output in outputs.items() if option in command)
        return found

    assert re.search(r"%  mbrtowc +libc", output_of("--summary"))
    _, own, _, with_callees, *_ = output_of("--inclusive").splitlines()[-1].split()
    assert float(with_callees) > float(own) > 0
    assert re.search(r" mbrtowc .* re_search\b", output_of("--tree"), re.DOTALL)
    # In any locale, sed's start calls it once for each byte value.
    assert re.search(r"^[\d.]+ +0\.\d\d .* down +libc\S+ +mbrtowc$", output_of("--compare"),
                     re.MULTILINE)
    assert (tmp_path / "profile.html").read_text().startswith("<!")
