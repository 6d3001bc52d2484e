# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether costs grow in proportion to the mappings, processes, samples and threads."""

import os
import statistics
from pathlib import Path
from typing import Iterator

from .guests import boot
from .measure import BUILD, MIB, REPOSITORY, Cost, Row, cost, cost_once, health, ms, run

# Caches make a larger input somewhat dearer for each item; a quadratic cost is far beyond this.
SLACK = 1.5
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
RECORDING_USERS = ("root", "an ordinary user", "an ordinary user without autogroups")
CROWDED_GUESTS = {"armv7": "arm-linux-gnueabihf-gcc", "arm64": "aarch64-linux-gnu-gcc",
                  "arm64-pac": "aarch64-linux-gnu-gcc"}
# CPUs, threads, and millions of turns for each thread.
CROWDS = {"200 runnable threads on one CPU": (1, 200, 3), "8 busy CPUs": (8, 8, 60)}
RING_MS = 25  # an ordinary user's, at the highest rate that the recorder allows


def build_crowds(*flags: object, compiler: str = "gcc") -> None:
    run(compiler, "-O2", "-D_GNU_SOURCE", f"-I{REPOSITORY}", REPOSITORY / "bench/crowds.c", *flags,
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


def losses(who: str, where: str, directory: str) -> Row:
    figures = health(directory)
    return Row(f"Samples lost without the module by {who}, with {where}", "not run",
               f"{figures['samples lost']:,} of {figures['samples taken']:,}", "none",
               not figures["samples lost"])


def recording_by(who: str, directory: str, threads: int, spins: int) -> str:
    return f"""
        mkdir -m 777 {directory}
        {"" if who == "root" else AS_NOBODY} operf --source=perf -d {directory} \\
            ./crowds busy {threads} {spins}
        """


def runnable() -> Iterator[Row]:
    build_crowds()
    Path().chmod(0o777)
    for number, who in enumerate(RECORDING_USERS[:2]):
        run("taskset", "-c", 0, "sh", "-ec", recording_by(who, f"native{number}", 200, 20))
        yield losses(who, "200 runnable threads on one CPU", f"native{number}")
    cpus = os.cpu_count() or 1
    run("prlimit", f"--memlock={cpus * MIB}", "sh", "-ec",
        recording_by(RECORDING_USERS[1], "small", cpus, 4000))
    yield losses(RECORDING_USERS[1], "every CPU busy, and the rings that 8 CPUs get", "small")


def runnable_in_guests() -> Iterator[Row]:
    for guest, compiler in CROWDED_GUESTS.items():
        build_crowds(compiler=compiler)
        for where, (cpus, threads, spins) in CROWDS.items():
            script = "echo 2 >/proc/sys/kernel/perf_event_paranoid; cp /share/crowds /tmp; cd /tmp"
            for number, who in enumerate(RECORDING_USERS):
                script += f"""
                    echo {int(number < 2)} >/proc/sys/kernel/sched_autogroup_enabled
                    {recording_by(who, f"{guest}-{cpus}-{number}", threads, spins)}"""
            # Under --icount the CPUs take turns, and one that waits for another takes minutes.
            stalls = boot(guest, f"{script}cp -r {guest}-* /share; ./crowds stalls {cpus}",
                          "--cpus", cpus, *["--icount"] * (cpus == 1))
            for number, who in enumerate(RECORDING_USERS):
                yield losses(who, f"{where}, `{guest}` (emulated)", f"{guest}-{cpus}-{number}")
            if cpus > 1:
                longest = max(map(int, stalls.split())) / 1000
                yield Row("Floor: the longest that one of those CPUs stood still, with no recorder",
                          "", f"{longest:.0f} ms", f"under the {RING_MS} ms that a ring lasts",
                          longest < RING_MS)
