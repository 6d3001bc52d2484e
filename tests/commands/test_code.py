# SPDX-License-Identifier: GPL-2.0-or-later
"""Rules and bounds from stripped code, against the answers noted in tests/workloads/code/.

There, a note such as `// sp+8 cfa-4` gives the CFA and the return address before that instruction
runs, and holds until the next note. Every named label starts a function.
"""

import re
from typing import NamedTuple

import pytest

from support import WORKLOADS
from support.host import execute

TRIPLETS = {"thumb2": "arm-linux-gnueabihf", "thumb1": "arm-linux-gnueabi",
            "a32": "arm-linux-gnueabihf", "a64": "aarch64-linux-gnu"}
FUNCTION = re.compile(r"^([a-z]\w+):$", re.MULTILINE)
INSTRUCTION = re.compile(r"(\d:)?\t(([a-z]+)[^/]*)(?:// (.*))?$")


class Fact(NamedTuple):
    function: str
    rule: str
    is_thumb: bool
    is_call: bool


def source_of(name):
    return (WORKLOADS / "code" / f"{name}.s").read_text()


def label_instructions(source):
    """The source with labels at_N around each instruction, and the fact for each N."""
    lines, facts, function, rule, is_thumb = [], [], None, None, False
    for line in source.splitlines():
        is_thumb = {".thumb": True, ".arm": False}.get(line.strip(), is_thumb)
        if found := FUNCTION.match(line):
            function = found[1]
            lines.append(f".type {function}, %function")
        elif found := INSTRUCTION.match(line):
            rule = found[4] or rule
            line = f"{found[1] or ''} at_{len(facts)}: {found[2]}; after_{len(facts)}:"
            text = rule if rule == "unknown" else "cfa={} ra={} via=code".format(*rule.split())
            facts.append(Fact(function, text, is_thumb, found[3] in ("bl", "blx")))
        lines.append(line)
    return "\n".join(lines) + "\n", facts


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    built = {}
    for name, triplet in TRIPLETS.items():
        path = tmp_path_factory.mktemp("code") / name
        source, facts = label_instructions(source_of(name))
        execute(f"{triplet}-gcc", "-nostdlib", "-static", "-Wl,-e0", "-o", path,
                "-xassembler", "-", "-lgcc", input=re.sub("//.*", "", source))
        symbols = {words[2]: int(words[0], 16) & ~1
                   for words in map(str.split, execute("nm", path).stdout.splitlines())}
        execute(f"{triplet}-strip", path)
        built[name] = path, symbols, facts
    return built


@pytest.mark.parametrize("name, function", [
    (name, function) for name in TRIPLETS for function in FUNCTION.findall(source_of(name))])
def test_every_instruction_has_its_rule_and_function(tool, programs, name, function):
    path, symbols, facts = programs[name]
    own = [(index, fact) for index, fact in enumerate(facts) if fact.function == function]

    def assert_answers(questions, *options):
        expected = [f"{address | fact.is_thumb:x} {fact.rule} function={symbols[function]:#x}"
                    for address, fact in questions]
        asked = " ".join(line.split()[0] for line in expected)
        output = tool("opscope", "rules", "--method=code", "--function", *options, path,
                      input=asked).stdout
        assert re.sub(r"-0x\w+$", "", output, flags=re.MULTILINE).splitlines() == expected

    assert own
    # The last comes first: a sample seldom hits a function at its start.
    assert_answers([(symbols[f"at_{index}"], fact) for index, fact in reversed(own)])
    assert_answers([(symbols[f"after_{index}"], fact) for index, fact in own
                    if fact.is_call and "ra=lr" not in fact.rule], "--return")
