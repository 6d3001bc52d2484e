#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""The share of whole stacks in Debian's own stripped programs, beside perf's from the same boot.

Usage: bench/stacks.py [--scale N] [MACHINE...]

A guest runs on one CPU under --icount, so the load of the host does not matter. perf's stacks are
those that it unwinds itself, in the guest, from copies of the largest size.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "tests"
sys.path[:0] = map(str, (TESTS, TESTS / "vm", TESTS.parent / "tools"))

from support import host, machines, stock_programs  # noqa: E402
from support.reports import parse_health  # noqa: E402

MACHINES = ("armv7", "arm64", "arm64-pac", "arm64-compat", "native")
PERF_MODES = {"dwarf": "dwarf,65528", "fp": "fp"}
FREQUENCY, PERF_FREQUENCY = 5000, 500


def script_for(machine: machines.Machine, name: str, command: str) -> str:
    lines = [f"mkdir {name}; operf --source={machine.sources[0]} --frequency={FREQUENCY} "
             f"--max-overhead=100 -d {name} {command} >/dev/null"]
    for mode, option in PERF_MODES.items():
        data = f"/tmp/{name}.{mode}" if machine.is_guest else f"{name}.{mode}"
        lines += [f"perf record -q --no-buildid --no-bpf-event -e cpu-clock -F {PERF_FREQUENCY} "
                  f"-m 4096 --call-graph {option} -o {data} {command} >/dev/null",
                  f"perf script -i {data} -F comm,ip,sym,dso --no-inline --kallsyms=/dev/null "
                  f">{name}.{mode}.txt; rm {data}"]
    return "\n".join(lines)


def is_whole_for_perf(sample: str) -> bool:
    """It reached the C library's start code, or has no user frame to start from."""
    user_frames = [line for line in sample.splitlines()[1:] if "(/" in line and ".ko" not in line]
    if not user_frames or "__libc_start_main" in sample:
        return True
    # The loader's entry has no name, so a stack that stays within the loader gets the benefit.
    return len(user_frames) > 1 and "/ld-linux" in user_frames[-1]


def share(whole: int, count: int) -> str:
    return f"{100 * whole / count:.1f}% of {count}" if count else "no samples"


def measure(machine: machines.Machine, scale: int) -> None:
    commands = stock_programs.prepare(machine, scale if machine.is_guest else 10 * scale)
    boot = {"cpus": 1, "icount": True} if machine.is_guest else {}
    machine.run("\n".join(script_for(machine, *each) for each in commands.items()),
                packages=(*stock_programs.PACKAGES, "linux-perf"), timeout=3600, **boot)
    for name in commands:
        report = host.tool("opreport", f"--session-dir={machine.share / name}", "--health")
        health = parse_health(report.stdout)
        cells = [share(int(health["stacks complete"]), int(health["samples kept"]))]
        for mode in PERF_MODES:
            samples = re.findall(r"^\S.*\n(?:\t.*\n)*", machine.read(f"{name}.{mode}.txt"), re.M)
            cells.append(share(sum(map(is_whole_for_perf, samples)), len(samples)))
        print(f"| `{machine.name}` | {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("machines", nargs="*", metavar="MACHINE", default=MACHINES)
    parser.add_argument("--scale", type=int, default=1, help="of the workloads; default: 1")
    options = parser.parse_args()
    print("| Machine | Program | Opscope | perf, `dwarf,65528` | perf, `fp` |")
    print("|---|---|---|---|---|")
    for name in options.machines:
        with tempfile.TemporaryDirectory(prefix="opscope-stacks-") as folder:
            measure(machines.create(name, Path(folder)), options.scale)


if __name__ == "__main__":
    main()
