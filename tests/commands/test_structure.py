# SPDX-License-Identifier: GPL-2.0-or-later
"""The check of `make lint` on includes and architectures, against small trees."""

import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check-structure"
SOUND = {
    "lib/arch/arch.c": "return machine == EM_ARM;",
    "lib/image/image.c": '#include "lib/arch/arch.h"\nreturn machine == EM_NONE;',
    "daemon/a/a.c": '#include "daemon/b/b.h"\n#include "lib/image/image.h"',
    "daemon/b/b.c": '#include "daemon/options.h"\n#include "daemon/b/b.h"',
}


def check(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    return subprocess.run([CHECK, tree], capture_output=True, text=True)


def test_a_tree_whose_includes_run_one_way_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name, text, complaint", [
    ("daemon/b/back.h", '#include "daemon/a/a.h"', "cycle between daemon/b/ and daemon/a/"),
    ("daemon/parent.c", '#include "daemon/a/a.h"', "cycle between daemon/ and daemon/a/"),
    ("report/view.c", '#include "daemon/options.h"', "not for report/ to use"),
    ("events/event.c", '#include "lib/image/image.h"', "not for events/ to use"),
    ("cli/main.c", "if (arch !=\n\t&arch_arm)", "struct arch"),
    ("lib/image/plt.c", "case EM_X86_64:", "struct arch"),
])
def test_one_wrong_line_fails_and_is_named(tmp_path, name, text, complaint):
    result = check(tmp_path, SOUND | {name: text})
    assert result.returncode == 1
    assert any(line.startswith(name) and complaint in line for line in result.stderr.splitlines())
