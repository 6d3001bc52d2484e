# SPDX-License-Identifier: GPL-2.0-or-later
"""Every command explains itself: in --help, in a man page, and at the Tab key."""

import re

import pytest

from support import PROGRAMS, REPOSITORY
from support.host import execute

COMMANDS = sorted(path.stem for path in (REPOSITORY / "cli/commands").glob("*.c"))
MANUAL = PROGRAMS.parent / "man"


def has_link(command):
    return (PROGRAMS / command).exists()


def page_name(command):
    return command if has_link(command) else f"opscope-{command}"


def rendered(page):
    text = execute("mandoc", "-Tascii", "-Owidth=1000", MANUAL / f"{page}.1").stdout
    return re.sub(".\b", "", text)


def help_of(command):
    done = execute(PROGRAMS / "opscope", command, "--help")
    return done.stdout + done.stderr


def options_of(command):
    """The short and the long name of each row of --help."""
    return re.findall(r"^  (?:(-\S), |    )(--[\w-]+)", help_of(command), re.MULTILINE)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_of_the_command(command):
    assert re.search(rf"^Examples?:.*\b{command}\b", help_of(command), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_every_option_in_the_words_of_help(command):
    page = rendered(page_name(command))
    source = (MANUAL / f"{page_name(command)}.1").read_text()
    rows = re.findall(r"(?m)^ {2,6}(-(?:\S, -)?\S+) +(.*(?:\n {8,}\S.*)*)", help_of(command))
    words = " ".join(page.split())
    assert len(rows) == source.count(".TP\n\\fB\\-") > 0
    for names, text in rows:
        assert f"{names} {' '.join((text[0].upper() + text[1:]).split())}." in words
    assert re.search("^EXAMPLES?$", page, re.MULTILINE)


def test_man_pages_are_well_formed():
    done = execute("mandoc", "-Tlint", "-Werror", *MANUAL.glob("*.1"),
                   REPOSITORY / "docs/man/opprobe.3", check=False)
    assert done.stdout + done.stderr == ""


def test_a_page_that_adds_to_an_unknown_option_is_not_built(tmp_path):
    (tmp_path / "page").write_text(".OPTIONS cli/commands/ocount.c options\n.MORE --gone\nText.\n")
    done = execute("awk", "-f", REPOSITORY / "docs/man/fill-page.awk", MANUAL / "options.txt",
                   tmp_path / "page", check=False)
    assert done.returncode == 1 and "--gone" in done.stderr


def test_the_overview_leads_to_every_command():
    page = rendered("opscope")
    assert [command for command in COMMANDS if f"{page_name(command)}(1)" not in page] == []


def completions(line, **options):
    """What bash would offer at the end of `line`."""
    script = """source "$1"; COMP_LINE=$2 COMP_POINT=${#2}
        _opscope "" "${2##*[ =:]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    done = execute("bash", "-c", script, "-", REPOSITORY / "packaging/completion.bash", line,
                   **options)
    assert done.stderr == ""
    return sorted(filter(None, done.stdout.splitlines()))


def test_commands_are_completed():
    assert completions("opscope ") == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_completed(command):
    expected = sorted(name for _, name in options_of(command))
    for start in [f"opscope {command}"] + [command] * has_link(command):
        assert sorted(word.rstrip("=") for word in completions(f"{start} --")) == expected


@pytest.mark.parametrize("line, expected", [
    ("opcontrol --sess", ["--session-dir="]),
    ("operf --source=", ["auto", "module", "perf"]),
    ("opscope rules --method=c", ["code"]),
    ("opreport --format=c", ["callgrind", "csv"]),
    ("opreport --demangle=", ["none", "normal", "smart"]),
    ("opreport --merge=cpu,t", ["cpu,tgid", "cpu,tid"]),
    ("opcontrol --event=PAGE_F", ["PAGE_FAULTS"]),
    ("opscope operf --events=TIMER,PAGE_F", ["TIMER,PAGE_FAULTS"]),
    ("opreport --session-dir=data session:b", ["before"]),
    ("opscope record -e PAGE_F", ["PAGE_FAULTS"]),
    ("opscope stat opannot", ["opannotate"]),
    ("opscope report --sort=s", ["srcline", "symbol"]),
    ("opreport --output-file=", []),  # which leaves file names to bash
])
def test_values_are_completed(line, expected, tmp_path):
    for session in ("before", "after"):
        (tmp_path / "data/samples" / session).mkdir(parents=True)
    assert completions(line, cwd=tmp_path) == expected
