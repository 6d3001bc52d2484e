#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What libopprobe costs on tiny functions, beside uftrace and gprof. Exits 1 if a bar is missed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
LIBRARY = REPOSITORY / "build/native/lib/libopprobe.a"
ROUNDS = 7
CALLS = 4_000_000

BUILDS = {
    "plain": [],
    "pg": ["-pg"],
    "hooked": ["-finstrument-functions"],
    "probed": ["-finstrument-functions", str(LIBRARY)],
    "timed": ["-DOPPROBE", str(LIBRARY)],
}
# Name: the clock, and the command without its count.
CASES = {
    "no probe": ("", "./plain calls"),
    "gprof -pg": ("", "./pg calls"),
    "uftrace, -pg": ("", "uftrace record --no-libcall --no-event -d trace ./pg calls"),
    "uftrace, -finstrument-functions":
        ("", "uftrace record --no-libcall --no-event -d trace ./hooked calls"),
    "opprobe, none": ("none", "./probed calls"),
    "opprobe, wall": ("wall", "./probed calls"),
    "clock read": ("wall", "./timed reads"),
    "timer pair": ("wall", "./timed timers"),
}


def run(work: Path, case: str, count: int) -> tuple[float, int]:
    """Nanoseconds of the program's own CPU time for each call, and the bytes of data."""
    clock, command = CASES[case]
    for folder in ("data", "trace"):
        shutil.rmtree(work / folder, ignore_errors=True)
    (work / "gmon.out").unlink(missing_ok=True)
    output = subprocess.check_output(
        [*command.split(), str(count)], cwd=work,
        env={**os.environ, "OPPROBE_CLOCK": clock, "OPSCOPE_SESSION_DIR": "data"})
    files = [*work.glob("data/*/*/*.probe"), *work.glob("trace/*.dat"), *work.glob("gmon.out")]
    return float(output), sum(file.stat().st_size for file in files)


def measure(work: Path) -> bool:
    for name, flags in BUILDS.items():
        subprocess.run(["gcc", "-O2", f"-I{REPOSITORY}", "-o", work / name,
                        REPOSITORY / "bench/probe_tiny.c", *flags], check=True)
    # Rounds take turns, and the best counts: a busy machine only ever adds time.
    rounds = [{case: run(work, case, CALLS) for case in CASES} for _ in range(ROUNDS)]
    cost = {case: min(results[case][0] for results in rounds) for case in CASES}
    size = {case: rounds[0][case][1] for case in CASES}

    print(f"{'Probes, ' + format(CALLS, ',') + ' times':34}{'ns each':>9}{'bytes':>14}")
    for case in CASES:
        print(f"{case:34}{cost[case]:9.1f}{size[case]:14,}")

    against_uftrace = min(cost[case] for case in CASES if "uftrace" in case) / cost["opprobe, wall"]
    against_gprof = cost["opprobe, none"] / cost["gprof -pg"]
    beyond_reads = cost["timer pair"] - 2 * cost["clock read"]
    growth = size["opprobe, wall"] - run(work, "opprobe, wall", CALLS // 1000)[1]
    bars = [
        (f"wall: {against_uftrace:.1f}x cheaper than uftrace", "3x", against_uftrace >= 3),
        (f"none: {against_gprof:.2f}x the cost of gprof", "1.5x", against_gprof <= 1.5),
        (f"timer pair: two clock reads {beyond_reads:+.1f} ns", "+10 ns", beyond_reads <= 10),
        (f"1000x the calls: {growth} more bytes", "0", growth == 0),
    ]
    for figure, bar, is_met in bars:
        print(f"{figure:45} bar {bar:7} {'met' if is_met else 'MISSED'}")
    return all(is_met for _, _, is_met in bars)


def main() -> int:
    if not shutil.which("uftrace"):
        sys.exit("bench/probe.py: install the package uftrace")
    subprocess.run(["make", "-s", "-C", REPOSITORY, "probe"], check=True)
    with tempfile.TemporaryDirectory(prefix="opscope-bench-") as work:
        return 0 if measure(Path(work)) else 1


if __name__ == "__main__":
    sys.exit(main())
