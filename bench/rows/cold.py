# SPDX-License-Identifier: GPL-2.0-or-later
"""What the first recording of a large program costs it, in an emulated `armv7` with one CPU."""

import sys
from pathlib import Path
from typing import Iterator

from .guests import boot
from .measure import REPOSITORY, Row, health, run

sys.path.insert(0, str(REPOSITORY / "tests"))
from support.stopwatch import Stopwatch  # noqa: E402

PROGRAMS = {
    "node": "node small.js",
    "ffmpeg": "ffmpeg -nostdin -v error -f lavfi -i testsrc=duration=0.6:size=320x240 "
              "-vf scale=176:144 -c:v libx264 -preset veryfast -f null -",
    "cc1plus": "/usr/lib/gcc/arm-linux-gnueabihf/12/cc1plus -quiet -O2 -D_GNU_SOURCE "
               "-imultiarch arm-linux-gnueabihf -mfloat-abi=hard -march=armv7-a+fp -mthumb "
               "small.cc -o /dev/null",
}
INPUTS = {
    "small.js": """
        const rows = Array.from({ length: 5000 }, (_, i) => ({ id: i, name: `row ${i % 977}` }));
        JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name ? -1 : 1);
        """,
    "small.cc": """
        #include <map>
        int count(std::map<int, int> &seen, int key) { return ++seen[key]; }
        """,
}
SOURCES = ("module", "perf")
SLOWDOWN_GOAL, RATE_GOAL, BUDGET = 1.10, 500, 10
PACKAGES = "nodejs,ffmpeg,g++-12"


def read_timing(name: str) -> tuple[Stopwatch, int]:
    """The command's own, and the time with the start and the end of operf."""
    readings, whole = Path(f"{name}.times").read_text().rstrip().rsplit("\n", 1)
    return Stopwatch(readings), int(whole)


def record_all() -> None:
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    run("arm-linux-gnueabihf-gcc", "-O2", "-o", "stopwatch",
        REPOSITORY / "tests/workloads/stopwatch.c")
    script = """
        modprobe opscope; cp /share/stopwatch /share/small.* /tmp; cd /tmp
        echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
        # No install script has chosen these for ffmpeg.
        ln -s /usr/lib/*/blas/*.so.3 /usr/lib/*/lapack/*.so.3 /lib
        timed() {
            name=$1; shift; start=$(date +%s%N)
            "$@" >$name.times; echo $(($(date +%s%N) - start)) >>$name.times
        }
        """
    for name, command in PROGRAMS.items():
        # The disk's time would count as instructions, so the files are read beforehand.
        script += f"""
            {command}; program=$(which {command.split()[0]})
            cat $program $(ldd $program | grep -o '/[^ ]*') >/dev/null
            timed {name} ./stopwatch {command}
            for source in {" ".join(SOURCES)}; do
                operf --source=$source true
                timed {name}-$source operf --source=$source -d {name}-$source ./stopwatch {command}
            done
            cp -r {name}* /share
            """
    boot("armv7", script, "--icount", "--cpus", 1, "--packages", PACKAGES)


def rows_of(program: str, source: str) -> Iterator[Row]:
    name, where = f"{program}-{source}", f"{program}, `armv7` (emulated), {source} source"
    (alone, alone_whole_ns), (timing, whole_ns) = read_timing(program), read_timing(name)
    figures = health(name)
    slowdown = timing.elapsed_ns / alone.elapsed_ns
    rate = figures["samples kept"] * 1e9 / alone.elapsed_ns
    text = run("opreport", f"--session-dir={name}", "--health")
    whole, reported = (float(text.split(f"\n{key}: ")[1].split("%")[0])
                       for key in ("share of whole stacks", "overhead"))
    true = 100 * (1 - 1 / slowdown)
    worst = 100 * (timing.worst_half_second() + figures["handler time"] * 1e6 / timing.elapsed_ns)

    yield Row(f"A cold run of {where}", f"{alone.elapsed_ns / 1e9:.2f} s alone",
              f"{timing.elapsed_ns / 1e9:.2f} s: {slowdown:.3f}x, at {rate:,.0f} samples a second, "
              f"{whole:.1f}% whole, {figures['samples lost']} lost",
              f"{SLOWDOWN_GOAL:.2f}x at {RATE_GOAL}",
              slowdown <= SLOWDOWN_GOAL and rate >= RATE_GOAL)
    yield Row("The same, until `operf` has ended", f"{alone_whole_ns / 1e9:.2f} s alone",
              f"{whole_ns / 1e9:.2f} s: {whole_ns / alone_whole_ns:.2f}x, with a tail "
              f"of {figures.get('unwinding after the end', 0):,} ms",
              f"{SLOWDOWN_GOAL:.2f}x", whole_ns <= SLOWDOWN_GOAL * alone_whole_ns)
    yield Row("Its overhead", "not run",
              f"{worst:.1f}% in the worst half second; {true:.1f}% in all, reported as "
              f"{reported:.1f}%", f"{BUDGET}%, and reported within a tenth",
              worst <= BUDGET and abs(reported - true) <= true / 10)


def first_runs() -> Iterator[Row]:
    record_all()
    for program in PROGRAMS:
        for source in SOURCES:
            yield from rows_of(program, source)
