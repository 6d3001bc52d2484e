# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a command and reads off what it cost."""

import dataclasses
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from math import ceil
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / "build/native"
PROGRAMS = BUILD / "bin"
WORK_SQL = REPOSITORY / "tests/workloads/work.sql"
MIB = 1 << 20
# perf is told to leave the user's cache of binaries alone.
PERF_FLAT = ("perf", "record", "--no-buildid-cache", "-o", "perf.data")
PERF_RECORD = (*PERF_FLAT, "--call-graph", "dwarf,65528")


@dataclasses.dataclass(frozen=True)
class Row:
    what: str
    peer: str
    ours: str
    bar: str
    held: bool


@dataclasses.dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, with its children
    wall: float
    memory: int  # the peak resident size


def fail(command: list[str], output: str) -> None:
    sys.exit(f"bench: {shlex.join(command)} failed:\n{output}")


def run(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL)
    if done.returncode:
        fail(words, done.stdout + done.stderr)
    return done.stdout


def cost_once(words: list[str]) -> Cost:
    # Through time(1), since a child of ours would start with our own resident size as its peak.
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.monotonic()
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", *words], stdin=subprocess.DEVNULL,
                                 stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - start
        child.returncode = status
        errors.seek(0)
        told = errors.read()
    if status:
        fail(words, told)
    return Cost(usage.ru_utime + usage.ru_stime, wall, int(told.split()[-1]) * 1024)


def cost(*command: object, repeats: int = 5) -> Cost:
    """The medians."""
    costs = [cost_once([str(word) for word in command]) for _ in range(repeats)]
    return Cost(statistics.median(each.cpu for each in costs),
                statistics.median(each.wall for each in costs),
                statistics.median_low(each.memory for each in costs))


def health(session_dir: object = "oprofile_data", *specs: str) -> dict[str, int]:
    text = run("opreport", f"--session-dir={session_dir}", "--health", *specs)
    figures = re.findall(r"^(.+): ([\d.]+)(?: ms)?$", text, re.MULTILINE)
    return {key: ceil(float(value)) for key, value in figures}


def session_size(session_dir: object = "oprofile_data") -> int:
    files = Path(str(session_dir), "samples/current").rglob("*")
    return sum(file.stat().st_size for file in files if file.is_file())


def perf_count(record_type: str, data: str = "perf.data") -> int:
    totals = run("perf", "report", "--stats", "-i", data)
    found = re.search(rf"\b{record_type} events: +(\d+)", totals)
    return int(found[1]) if found else 0


def sqlite(rows: int) -> list[str]:
    return ["sqlite3", "-cmd", f".parameter set @rows {rows}", ":memory:", f".read {WORK_SQL}"]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.1f} ms" if seconds < 0.1 else f"{seconds * 1000:,.0f} ms"


def times_less(what: str, peer: Cost, ours: Cost, goal: int) -> Row:
    ratio = peer.cpu / ours.cpu
    return Row(what, ms(peer.cpu), f"{ms(ours.cpu)}: {ratio:.1f}x less", f"{goal}x less CPU time",
               ratio >= goal)
