# SPDX-License-Identifier: GPL-2.0-or-later
"""What reports cost on this machine."""

from typing import Iterator, Sequence

from .measure import (BUILD, MIB, PERF_FLAT, PERF_RECORD, Cost, Row, cost, health, ms, perf_count,
                      run, sqlite, times_less)

PERF_REPORT = ("perf", "report", "--stdio", "--no-inline")
HOTTEST = "_PyEval_EvalFrameDefault"
PYTHON_WORK = """
import json, re
for i in range(60000):
    text = json.dumps({str(n): [n, n * 0.5, "x" * n] for n in range(12)})
    sorted(re.findall(r"\\d+", text), key=int), json.loads(text)
"""


def record_both(command: Sequence[str], *perf_record: str) -> str:
    run("operf", *command)
    run(*perf_record, "-F", 2000, "-m", "16M", *command)
    return f"{health()['samples kept']:,} and {perf_count('SAMPLE'):,} samples"


def reports() -> Iterator[Row]:
    samples = record_both(sqlite(900000), *PERF_RECORD)
    peer, flat = cost(*PERF_REPORT, repeats=3), cost("opreport", "-l", repeats=11)
    yield times_less(f"`opreport -l` against `perf report --no-inline` ({samples})", peer, flat, 25)
    graph = cost("opreport", "-c", repeats=11)
    yield times_less("`opreport -c` against the same", peer, graph, 25)
    yield times_less("`opreport -l` against perf's cheapest report, `--no-children -g none`",
                     cost(*PERF_REPORT, "--no-children", "-g", "none", repeats=3), flat, 25)
    run(*PERF_FLAT, "-g", "-F", 2000, *sqlite(900000))
    yield times_less(f"`opreport -c` against `perf report` on {perf_count('SAMPLE'):,} samples "
                     "with frame pointers", cost(*PERF_REPORT), graph, 1)


def source_lines() -> Iterator[Row]:
    # perf is spared the stacks, which these reports do not show.
    samples = record_both(["python3.11d", "-c", PYTHON_WORK],
                          *PERF_FLAT)
    yield times_less(f"`opreport -dg` against `perf report --sort srcline`, CPython ({samples})",
                     cost(*PERF_REPORT, "--sort", "srcline", repeats=1),
                     cost("opreport", "-dg"), 10)
    # perf takes minutes over every function, so both are given only the hottest.
    yield times_less("`opannotate -sa` against `perf annotate`, for CPython's interpreter loop",
                     cost("perf", "annotate", "--stdio", HOTTEST, repeats=1),
                     cost("opannotate", "-sa", "-i", HOTTEST), 10)


def report_on(samples: int, processes: int) -> Cost:
    directory = f"{samples}-{processes}"
    run(BUILD / "bench/synthesize_session", directory, samples, processes)
    return cost("opreport", f"--session-dir={directory}", "-l", repeats=3)


def scale() -> Iterator[Row]:
    small, large = report_on(10**6, 1000), report_on(10**7, 10000)
    for what, found in (("1 million samples, 1,000", small),
                        ("1 million samples, 10,000", report_on(10**6, 10000)),
                        ("10 million samples, 1,000", report_on(10**7, 1000)),
                        ("10 million samples, 10,000", large)):
        is_linear = found.cpu <= 10 * small.cpu and found.memory <= 10 * small.memory
        yield Row(f"`opreport -l` on {what} processes (made up)", "not run",
                  f"{ms(found.wall)}, {found.memory / MIB:.0f} MiB",
                  "2 s and 200 MiB; at most 10x the first",
                  is_linear and found.wall < 2 and found.memory < 200 * MIB)
