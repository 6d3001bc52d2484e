# SPDX-License-Identifier: GPL-2.0-or-later
"""What recording costs on this machine."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Iterator, Sequence

from .measure import (BUILD, MIB, PERF_FLAT, PERF_RECORD, REPOSITORY, WORK_SQL, Row, cost,
                      health, ms, perf_count, run, session_size, sqlite, times_less)

SIZE_SAMPLES = 40000
RATE = 10000
RATE_RUNS = 5


def unwinding() -> Iterator[Row]:
    frames, peer, ours = map(float, run(BUILD / "bench/unwind_speed", WORK_SQL).split())
    yield Row(f"Unwinding sqlite3, warm ({frames:,.0f} frames)",
              f"libunwind: {peer:.0f} ns a frame",
              f"{ours:.1f} ns: {peer / ours:.0f}x faster", "20x", peer / ours >= 20)


def compile_ourselves(jobs: int = 1) -> list[str]:
    return ["make", "-sB", "-C", str(REPOSITORY), f"-j{jobs}", f"BUILD={Path.cwd()}/build"]


def size_row(name: str, command: Sequence[str], brief: Sequence[str], goal: int) -> Row:
    peer = []
    for recorder in (PERF_RECORD, (*PERF_FLAT, "--call-graph", "dwarf", "-z"), (*PERF_FLAT, "-g")):
        run(*recorder, "-F", 1000, *brief)
        peer.append(Path("perf.data").stat().st_size / perf_count("SAMPLE"))
    run("operf", *command)
    while health()["samples kept"] < SIZE_SAMPLES:
        run("operf", "--append", *command)
    figures = health()
    ours = session_size() / figures["samples kept"]
    return Row(f"File size, {name} ({figures['samples kept']:,} samples)",
               f"{peer[0]:,.0f} B a sample; {peer[1]:,.0f} with `-z` and 8 KiB stacks; "
               f"{peer[2]:,.0f} with frame pointers",
               f"{ours:.1f} B", f"{goal} B",
               ours <= goal and not figures["samples lost"])


def size() -> Iterator[Row]:
    yield size_row("sqlite3", sqlite(2500000), sqlite(100000), 8)
    source = REPOSITORY / "lib/session/block_decoder.c"
    one_file = ["gcc", "-O2", "-D_GNU_SOURCE", f"-I{REPOSITORY}", "-S", "-o", "out.s", str(source)]
    yield size_row("cc1 building Opscope", compile_ourselves(), one_file, 25)


def fixed_cost() -> Iterator[Row]:
    for cache in Path("/run/opscope").glob("kallsyms*"):
        cache.unlink()
    first = cost("operf", "true", repeats=1)
    yield times_less(f"`operf true` against `perf record true` "
                     f"(the first of a boot: {ms(first.cpu)})",
                     cost(*PERF_FLAT, "true", repeats=11),
                     cost("operf", "true", repeats=11), 5)


def watch_during_build(*recorder: str) -> tuple[int, int]:
    """The peak of the recorder's private memory, and the size of its rings."""
    with subprocess.Popen(recorder, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as child:
        time.sleep(1)
        private = 0
        with subprocess.Popen(compile_ourselves(4), stdout=subprocess.DEVNULL) as build:
            while build.poll() is None:
                status = Path(f"/proc/{child.pid}/status").read_text()
                private = max(private, *(int(kib) * 1024
                                         for kib in re.findall(r"RssAnon:\s+(\d+)", status)))
                time.sleep(0.05)
        maps = Path(f"/proc/{child.pid}/maps").read_text()
        child.send_signal(signal.SIGINT)
    rings = re.findall(r"^(\w+)-(\w+) .*\[perf_event\]$", maps, re.MULTILINE)
    return private, sum(int(end, 16) - int(start, 16) for start, end in rings)


def memory() -> Iterator[Row]:
    peer = watch_during_build(*PERF_RECORD, "-a", "-F", "1000", "-o", "/dev/null")
    ours = watch_during_build("operf", "--system-wide", "--frequency=1000")
    peer_text, our_text = (f"{private / MIB:.1f} MiB, and {rings / MIB:.0f} MiB of rings"
                           for private, rings in (peer, ours))
    yield Row("Private memory, system-wide at 1 kHz during a parallel build",
              peer_text + ", with no unwinding", our_text, "under 24 MiB",
              ours[0] < 24 * MIB and not health()["samples lost"])


def record_busy(cpus: list[int], *recorder: object) -> None:
    busy = [subprocess.Popen(["taskset", "-c", str(cpu), *sqlite(2000000)],
                             stdout=subprocess.DEVNULL) for cpu in cpus]
    try:
        run(*recorder)
    finally:
        for process in busy:
            process.kill()
            process.wait()


def highest_rate() -> Iterator[Row]:
    """System-wide, so that a core is sampled also while it runs the recorder."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    peer_losses, losses, rates, late_ms = 0, [], [], 0
    for _ in range(RATE_RUNS):
        record_busy(cpus, *PERF_FLAT, "-a", "--call-graph", "dwarf", "-F", RATE, "sleep", 2)
        peer_losses += bool(perf_count("LOST") or perf_count("LOST_SAMPLES"))
        record_busy(cpus, "operf", "--system-wide", "--duration=2", f"--frequency={RATE}",
                    "--max-overhead=100")
        figures = health()
        losses.append(figures["samples lost"])
        late_ms = max(late_ms, figures.get("time unsampled", 0))
        rates.append(min(health("oprofile_data", f"cpu:{cpu}", "time:200-1200")["samples selected"]
                         for cpu in cpus))
    yield Row(f"{RATE // 1000} kHz on each of two busy cores, default rings",
              f"8 KiB stacks: lost data in {peer_losses} of {RATE_RUNS} runs",
              f"whole stacks: lost {', '.join(map(str, losses))} samples; "
              f"at least {min(rates):,} samples a second from each; "
              f"the kernel's timer was late for up to {late_ms} ms a run",
              "no loss", not any(losses) and min(rates) > 0.9 * RATE)
