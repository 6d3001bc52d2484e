# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether costs grow in proportion to the mappings, processes, samples and threads."""

import statistics
from pathlib import Path
from typing import Iterator

from .measure import BUILD, MIB, REPOSITORY, Cost, Row, cost, cost_once, health, ms, run

# Caches make a larger input somewhat dearer for each item; a quadratic cost is far beyond this.
SLACK = 1.5
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def build_crowds(*flags: object) -> None:
    run("gcc", "-O2", "-D_GNU_SOURCE", f"-I{REPOSITORY}", REPOSITORY / "bench/crowds.c", *flags,
        "-pthread", "-o", "crowds")


def show(found: Cost) -> str:
    return f"{ms(found.cpu)}, {found.memory / MIB:.0f} MiB"


def linear(what: str, small: Cost, large: Cost, factor: int, lost: int = 0) -> Row:
    time, memory = large.cpu / small.cpu, large.memory / small.memory
    return Row(what, "not run",
               f"{show(small)}; {show(large)}: {time:.1f}x the time"
               + (f"; {lost:,} records or samples lost" if lost else ""),
               f"at most {SLACK * factor:g}x the time and {factor}x the memory",
               time <= SLACK * factor and memory <= factor and not lost)


def record_mappings(mappings: int, children: int) -> tuple[Cost, int]:
    """The recorder's own CPU time, and the records and samples that three runs lost."""
    times, memory, lost = [], 0, 0
    for _ in range(3):
        whole = cost_once(["operf", "./crowds", "mappings", str(mappings), str(children)])
        figures = health()
        times.append(figures["daemon time"] / 1000)
        memory = max(memory, whole.memory)
        lost += figures.get("mapping records or samples lost", 0) + figures["samples lost"]
    return Cost(statistics.median(times), 0, memory), lost


def mappings() -> Iterator[Row]:
    build_crowds()
    (few, lost_of_few), (many, lost) = record_mappings(6000, 0), record_mappings(60000, 0)
    yield linear("The recorder, with 6,000 and 60,000 executable mappings", few, many, 10,
                 lost_of_few + lost)
    (alone, _), (forked, lost) = record_mappings(20000, 0), record_mappings(20000, 300)
    yield Row("The recorder, with 20,000 mappings and then no fork or 300", "not run",
              f"{show(alone)}; {show(forked)}; {lost:,} records or samples lost",
              "at most 32 KiB a fork, and nothing lost",
              forked.memory - alone.memory <= 300 * 32 * 1024 and not lost)


def timelines() -> Iterator[Row]:
    for samples in (300_000, 3_000_000):
        run(BUILD / "bench/synthesize_session", samples, samples, samples // 1000)
    for option in ("--activity=10", "--format=html"):
        small, large = (cost("opreport", f"--session-dir={samples}", option, repeats=3)
                        for samples in (300_000, 3_000_000))
        yield linear(f"`opreport {option}` on 0.3 and 3 million samples (made up)", small, large,
                     10)


def threads() -> Iterator[Row]:
    build_crowds("-DOPPROBE", "-finstrument-functions", BUILD / "lib/libopprobe.a")
    few, many = (cost("env", "OPPROBE_MAX_SIZE=128M", "./crowds", "threads", count, repeats=3)
                 for count in (1500, 12000))
    yield linear("A probed program with 1,500 and 12,000 live threads", few, many, 8)


def runnable() -> Iterator[Row]:
    build_crowds()
    Path().chmod(0o777)
    for who, prefix in (("root", ()), ("an ordinary user", AS_NOBODY)):
        directory = who.split()[-1]
        Path(directory).mkdir()
        Path(directory).chmod(0o777)
        run("taskset", "-c", 0, *prefix, "operf", "--source=perf", f"--session-dir={directory}",
            "./crowds", "busy", 200)
        figures = health(directory)
        yield Row(f"Samples lost without the module by {who}, with 200 runnable threads on one CPU",
                  "not run", f"{figures['samples lost']:,} of {figures['samples taken']:,}", "none",
                  not figures["samples lost"])
