# SPDX-License-Identifier: GPL-2.0-or-later
"""Scores `opscope rules --method=code` against the compiler's own frame tables.

    python3 -m support.rule_score [--list KIND] OPSCOPE STRIPPED_FILE [FILE_WITH_TABLES]

Every instruction that a table covers is asked for, and every return address; and where no
symbol names the function, its start. The tables are read by readelf, and the few encodings that
matter here are matched below, so that nothing of the code under test has a say in the right answer.
"""

import argparse
import bisect
import functools
import random
import re
import struct
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple, Optional

RIGHT, WRONG, UNKNOWN = "right", "wrong", "unknown"
# The CFA is based on another register than in the table, and the return address is in the same
# slot. A table cannot tell whether that is the same place, so it counts as neither right nor wrong.
OTHER_BASE = "other-base"
# The table is provably wrong there: see Program.expectations().
BAD_TABLE = "bad-table"


class Row(NamedTuple):
    cfa: str
    ra: str


Table = tuple[int, int, list[tuple[int, Row]]]


class Instruction(NamedTuple):
    address: int
    kind: str  # "a32", "thumb" or "a64"
    length: int
    word: int


def patterns(text: str) -> list[tuple[int, int]]:
    """Pairs of mask and value, from MASK:VALUE in hex."""
    return [(int(item.split(":")[0], 16), int(item.split(":")[1], 16)) for item in text.split()]


# A 16-bit Thumb instruction has zeros on top.
CALLS = {
    "a32": patterns("0f000000:0b000000 fe000000:fa000000 0ffffff0:012fff30"),
    "thumb": patterns("f800c000:f000c000 ffffff87:00004780"),
    "a64": patterns("fc000000:94000000 fffffc1f:d63f0000"),
}
# push, pop, vpush, vpop, single transfers that write sp back, and adding a number to sp.
MOVES_SP = {
    "a32": patterns("fe2f0000:e82d0000 fe2f0e00:ec2d0a00 ff7f0000:e41d0000 ff2f0000:e52d0000 "
                    "fffff000:e28dd000 fffff000:e24dd000"),
    "thumb": patterns("ffffff00:0000b000 fffff600:0000b400 fe2f0000:e82d0000 fe2f0e00:ec2d0a00 "
                      "ffef0900:f84d0900 f9ff8f00:f10d0d00 fbff8f00:f1ad0d00 fbff8f00:f20d0d00"),
    "a64": patterns("bf8003ff:910003ff 3a8003e0:288003e0 3b2007e0:380007e0"),
}
# Jumps and returns that are always taken.
LEAVES = {
    "a32": patterns("ff000000:ea000000 fffffff0:e12fff10 fe108000:e8108000 fc10f000:e410f000"),
    "thumb": patterns("fffff800:0000e000 ffffff87:00004700 ffffff00:0000bd00 f800d000:f0009000 "
                      "fe508000:e8108000 ff70f000:f850f000"),
    "a64": patterns("fc000000:14000000 ff9f0000:d61f0000"),
}
# ldp x29, x30 from the stack, in its two forms.
RELOADS_X29 = {"a32": [], "thumb": [], "a64": patterns("ffc07fff:a9407bfd ffc07fff:a8c07bfd")}
ROLES = {"call": CALLS, "leaves": LEAVES, "moves sp": MOVES_SP, "moves x29": RELOADS_X29}


@functools.lru_cache(maxsize=1 << 18)
def roles_of(kind: str, word: int) -> set[str]:
    return {role for role, table in ROLES.items()
            if any(word & mask == value for mask, value in table[kind])}


def readelf(path: Path, *options: str) -> list[str]:
    return subprocess.run(["readelf", "--wide", *options, path], check=False, text=True,
                          errors="replace", capture_output=True).stdout.splitlines()


def debug_file_of(path: Path, root: Path) -> Path:
    build_id = next(line.split()[-1] for line in readelf(path, "--notes") if "Build ID" in line)
    return root / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def parse_row(columns: list[str], line: str) -> Row:
    cells = dict(zip(columns, re.sub(r" \(\w+\)", "", line).split()))
    ra = cells.get("ra", "u")
    ra = "lr" if ra in ("u", "s", "r14", "r30") else re.sub("^c", "cfa", ra)
    return Row(cells["CFA"].replace("r13", "sp"), ra)


def read_tables(path: Path) -> Iterator[Table]:
    """The start, end and rows of each function."""
    options = ("--debug-dump=no-follow-links", "--debug-dump=frames-interp")
    for entry in "\n".join(readelf(path, *options)).split("\n\n"):
        head, *lines = entry.strip().splitlines() or [""]
        if found := re.search(r"FDE .*pc=(\w+)\.\.(\w+)", head):
            start, end = int(found[1], 16), int(found[2], 16)
            rows = [(int(line.split()[0], 16), parse_row(lines[0].split(), line))
                    for line in lines[1:]]
            if start:  # else the linker has dropped the function
                yield start, end, rows or [(start, Row("sp+0", "lr"))]


def unrivalled(tables: Iterator[Table]) -> list[Table]:
    """When the linker keeps one copy of an inline function, the tables of the other copies stay
    and point at it. If they differ, nothing says which is the true one."""
    by_start: dict[int, list[Table]] = {}
    for table in tables:
        by_start.setdefault(table[0], []).append(table)
    return sorted(first for first, *rest in by_start.values() if all(t == first for t in rest))


class Program:
    def __init__(self, stripped: Path, tables: Path) -> None:
        self.bytes = stripped.read_bytes()
        self.is_64_bit = self.bytes[4] == 2
        self.segments = [tuple(int(line.split()[i], 16) for i in (1, 2, 4))
                         for line in readelf(stripped, "--segments") if " LOAD " in line]
        kinds = {"$a": "a32", "$t": "thumb", "$x": "a64", "$d": "data"}
        symbols = (line.split() for line in readelf(tables, "--syms") if " $" in line)
        self.mapping = sorted((int(words[1], 16), kinds[words[-1][:2]])
                              for words in symbols if words[-1][:2] in kinds)
        self.exported = {int(line.split()[1], 16) & ~1 for line in readelf(stripped, "--dyn-syms")
                         if "FUNC" in line}
        self.functions = unrivalled(read_tables(stripped if self.is_64_bit else tables))

    def instructions(self, start: int, end: int) -> Iterator[Instruction]:
        shift = next((offset - address for offset, address, size in self.segments
                      if address <= start < address + size), None)
        at = start
        while shift is not None and at < end:
            after = bisect.bisect(self.mapping, (at, "~"))
            kind = self.mapping[after - 1][1] if after else "a64"
            stop = min(end, self.mapping[after][0]) if after < len(self.mapping) else end
            while kind != "data" and at < stop:
                low, high = struct.unpack_from("<HH", self.bytes, at + shift)
                if kind != "thumb":
                    yield Instruction(at, kind, 4, high << 16 | low)
                elif low >= 0xE800:
                    yield Instruction(at, kind, 4, low << 16 | high)
                else:
                    yield Instruction(at, kind, 2, low)
                at += 2 if kind == "thumb" and low < 0xE800 else 4
            at = max(at, stop)

    def expectations(self) -> Iterator[tuple[Instruction, Row, bool]]:
        """Each instruction with its row, and whether that row is provably stale.

        It is stale if the code has changed the register on which the CFA is based, while the CFA's
        offset has stayed. That lasts until the offset changes or the code jumps away.
        """
        for start, end, rows in self.functions:
            index, stale_cfa = 0, None
            for instruction in self.instructions(start, end):
                while index + 1 < len(rows) and rows[index + 1][0] <= instruction.address:
                    index += 1
                row = rows[index][1]
                is_stale = row.cfa == stale_cfa
                yield instruction, row, is_stale
                roles = roles_of(instruction.kind, instruction.word)
                if "leaves" in roles:
                    stale_cfa = None
                elif roles and f"moves {row.cfa.split('+')[0]}" in roles:
                    stale_cfa = row.cfa
                elif not is_stale:
                    stale_cfa = None


def judge(answer: str, row: Row, is_stale: bool) -> str:
    if f" cfa={row.cfa} ra={row.ra} " in answer:
        return RIGHT
    found = re.search(r"cfa=(\S+) ra=(\S+)", answer)
    if is_stale:
        return BAD_TABLE
    if not found:
        return UNKNOWN
    if found[2] == row.ra and found[1].split("+")[0] != row.cfa.split("+")[0]:
        return OTHER_BASE
    return WRONG


@dataclass
class Score:
    counts: Counter = field(default_factory=Counter)
    misses: list[tuple[str, str]] = field(default_factory=list)

    def add(self, verdict: str, answer: str, expected: object) -> None:
        self.counts[verdict] += 1
        if verdict != RIGHT:
            self.misses.append((verdict, f"{answer}; the table has {expected}"))

    def share(self, verdict: str) -> float:
        """In percent of the addresses at which the table can be trusted."""
        return 100 * self.counts[verdict] / max(self.counts.total() - self.counts[BAD_TABLE], 1)

    def __str__(self) -> str:
        shares = ", ".join(f"{self.share(verdict):.3f}% {verdict}"
                           for verdict in (RIGHT, WRONG, UNKNOWN, OTHER_BASE))
        return f"{self.counts.total()}: {shares}; {self.counts[BAD_TABLE]} {BAD_TABLE}"


def ask(command: list, addresses: Iterable[int]) -> list[str]:
    return subprocess.run(command, input="".join(f"{address:x}\n" for address in addresses),
                          text=True, check=True, stdout=subprocess.PIPE).stdout.splitlines()


def score_addresses(command: list, questions: list[tuple[int, Row, bool]]) -> Score:
    answers = ask(command, (address for address, _, _ in questions))
    result = Score()
    for answer, (_, row, is_stale) in zip(answers, questions, strict=True):
        result.add(judge(answer, row, is_stale), answer, row)
    return result


def score_bounds(command: list, questions: list[tuple[int, int]]) -> Score:
    answers = ask(command, (address for address, _ in questions))
    result = Score()
    for answer, (_, start) in zip(answers, questions, strict=True):
        miss = UNKNOWN if "function=unknown" in answer else WRONG
        result.add(RIGHT if f"function={start:#x}-" in answer else miss, answer, hex(start))
    return result


def score(opscope: Path, stripped: Path, tables: Path,
          functions: Optional[int] = None) -> dict[str, Score]:
    """Over all functions, or over that many of them. Like a recording, it asks in no order."""
    program, chance = Program(stripped, tables), random.Random(1)
    if not program.functions:
        raise ValueError(f"{tables} has no frame tables")
    if functions and functions < len(program.functions):
        program.functions = sorted(chance.sample(program.functions, functions))
    starts = [start for start, _, _ in program.functions]
    everywhere, returns, unnamed = [], [], []
    for instruction, row, is_stale in program.expectations():
        address = instruction.address | (instruction.kind == "thumb")
        start = starts[bisect.bisect(starts, instruction.address) - 1]
        everywhere.append((address, row, is_stale))
        if "call" in roles_of(instruction.kind, instruction.word):
            returns.append((address + instruction.length, row, is_stale))
        if not program.is_64_bit and start not in program.exported:
            unnamed.append((address, start))
    for questions in (everywhere, returns, unnamed):
        chance.shuffle(questions)
    command = [opscope, "rules", "--method=code", stripped]
    scores = {"instructions": score_addresses(command, everywhere),
              "returns": score_addresses([*command, "--return"], returns)}
    if not program.is_64_bit:  # else the bounds come from the very table that would judge them
        scores["bounds"] = score_bounds([*command, "--function"], unnamed)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--list", choices=(WRONG, UNKNOWN, OTHER_BASE, BAD_TABLE),
                        help="print the addresses with this verdict")
    for name in ("opscope", "stripped"):
        parser.add_argument(name, type=Path)
    parser.add_argument("tables", type=Path, nargs="?")
    options = parser.parse_args()
    scores = score(options.opscope, options.stripped, options.tables or options.stripped)
    for name, result in scores.items():
        print(name, result)
        for verdict, text in sorted(result.misses):
            if verdict == options.list:
                print(f"  {text}")


if __name__ == "__main__":
    main()
