# SPDX-License-Identifier: GPL-2.0-or-later
"""Rows measured in emulated ARM guests, where an instruction takes a nanosecond."""

import shlex
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median_low
from typing import Iterator

from .measure import PERF_RECORD, REPOSITORY, WORK_SQL, Row, health, run, session_size

SQLITE = "sqlite3 -cmd '.parameter set @rows {rows}' :memory: '.read /tmp/work.sql' >/dev/null"
# Costs as multiples: the module's of perf's with frame pointers, and BPF's of the module's.
MODULE_GOALS = {"arm64": 1.5, "armv7": 1.8}
BPF_GOAL = 1.5
COST_ROWS = 50000
# A chance sample in a large function that runs once costs 500 instructions a sample to analyse.
COST_PAIRS = 3
LEAST_COPY = 1024
OUR_WAYS = {
    "module": "--source=module",
    "module_flat": "--source=module --callgraph=0",
    "perf": "--source=perf",
    "perf_flat": "--source=perf --callgraph=0",
    "perf_least": f"--source=perf --stack-limit={LEAST_COPY}",
}
PERF_REPORT = "perf report -i perf.data --stdio --no-inline --no-children"
IDLE_SECONDS = 60
TIMED = 'timed() { start=$(date +%s%N); "$@" >/dev/null 2>&1; echo $(($(date +%s%N) - start)); }'
COUNT_SAMPLES = "$(perf report --stats -i perf.data | awk '/SAMPLE events/ { print $3; exit }')"
# perf sleeps, so its CPU time is taken; and it loses samples at our rates, so it gets lower ones.
PEER_SCRIPT = f"""
    for period in 5000000 600000 200000; do
        cpu=$(bash -c 'TIMEFORMAT="%3U %3S"; time "$@" >/dev/null 2>&1' - \
            {shlex.join(PERF_RECORD)} --no-buildid -m 32M -e cycles -c $period \
            sh -c {shlex.quote(SQLITE.format(rows=COST_ROWS // 2))} 2>&1)
        echo peer $(echo $cpu | awk '{{ printf "%.0f", ($1 + $2) * 1e9 }}') \
            {COUNT_SAMPLES}
        rm perf.data
    done | tail -2  # the first only warms the caches
    """

Timing = tuple[int, int]  # nanoseconds, samples


def boot(guest: str, script: str, *options: object) -> str:
    """Nothing timed may wait for the host, whose time would count as instructions."""
    shutil.copy(WORK_SQL, ".")
    Path.cwd().chmod(0o777)
    return run(REPOSITORY / "tests/vm/run", guest, "--share", Path.cwd(), "--timeout", 3000,
               *options, "--", "sh", "-ec", f"cp /share/work.sql /tmp\n{script}")


def slope(first: Timing, second: Timing) -> int:
    return round((second[0] - first[0]) / (second[1] - first[1]))


def timed_recordings(guest: str) -> tuple[dict[str, list[Timing]], int]:
    """One CPU that never idles: the sessions go to tmpfs, and the files are read beforehand."""
    work, tenth = SQLITE.format(rows=COST_ROWS), SQLITE.format(rows=COST_ROWS // 10)
    timed_work = f"{TIMED}; timed sh -c {shlex.quote(work)}"
    ours = "; ".join(f"record {name} {options}" for name, options in
                     [("module", OUR_WAYS["module"])] * (COST_PAIRS - 1) + [*OUR_WAYS.items()])
    script = f"""
        modprobe opscope; cd /tmp
        # The kernel's throttle would lower the rate between one run and the next.
        echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
        {TIMED}
        operf {SQLITE.format(rows=COST_ROWS // 100)}
        alone=$((10 * $(timed sh -c {shlex.quote(tenth)})))
        record() {{
            name=$1; shift
            for samples in 20000 60000; do
                directory=$(mktemp -d $name-XXXX)
                echo $directory $(timed operf "$@" -d $directory --max-overhead=100 \
                    -e CPU_CYCLES:$((alone / samples)) sh -c {shlex.quote(work)})
                cp -r $directory /share
            done
        }}
        {ours}
        # perf sleeps before and after its command, so that is timed from within.
        for samples in 20000 60000; do
            echo frames $(perf record -q -g -o perf.data --no-buildid --no-bpf-event -e cycles \
                -c $((alone / samples)) sh -c {shlex.quote(timed_work)}) {COUNT_SAMPLES}
            {PERF_REPORT} >/dev/null 2>&1  # this reads the files
            echo report $(timed {PERF_REPORT}) {COUNT_SAMPLES}
            rm perf.data
        done
        {PEER_SCRIPT}
        """
    lines = boot(guest, script, "--icount", "--cpus", 1, "--memory", 2048,
                 "--packages", "sqlite3,linux-perf").splitlines()
    runs: dict[str, list[Timing]] = defaultdict(list)
    lost = 0
    for directory, elapsed, *samples in (line.split() for line in lines):
        name = directory.split("-")[0]
        if not samples:
            figures = health(directory)
            lost += figures["samples lost"]
            samples = [str(figures["samples kept"])]
            for part in ("handler", "daemon"):
                runs[f"{name} {part}"].append((figures[f"{part} time"] * 10**6, int(samples[0])))
            shutil.rmtree(directory)
        runs[name].append((int(elapsed), int(samples[0])))
    return runs, lost


def floors(costs: dict[str, int], module_goal: float) -> Iterator[Row]:
    """Parts of the work by themselves. One that misses a goal puts that goal out of reach."""
    module, bpf_goal = costs["module"], BPF_GOAL * costs["module"]

    def part(what: str, cost: int, goal: float) -> Row:
        return Row(f"Floor: {what}", "", f"{cost:,}", f"under {goal:,.0f}", cost <= goal)

    yield part("the module's interrupt and handler, without the recorder",
               module - costs["module daemon"], module_goal)
    yield part("the module with no stack copied", costs["module_flat"], module_goal)
    yield part("that handler with whole stacks, and a recorder that unwinds nothing",
               module - costs["module daemon"] + costs["module_flat daemon"], module_goal)
    yield part("perf_event with no program and no stack", costs["perf_flat"], bpf_goal)
    yield part(f"BPF, copying only {LEAST_COPY} bytes", costs["perf_least"], bpf_goal)
    yield part("BPF's interrupt, records and program, without the recorder",
               costs["perf"] - costs["perf daemon"], bpf_goal)


def cost() -> Iterator[Row]:
    for guest, factor in MODULE_GOALS.items():
        runs, lost = timed_recordings(guest)
        slopes = {name: sorted(map(slope, timings[::2], timings[1::2]))
                  for name, timings in runs.items()}
        costs = {name: median_low(each) for name, each in slopes.items()}
        module, own_perf, frames = costs["module"], costs["perf"], costs["frames"]
        between = " and ".join(f"{samples:,}" for _, samples in runs["module"][:2])
        yield Row(f"Instructions a sample, `{guest}` (emulated), between {between} samples",
                  f"{frames:,} with frame pointers; {costs['peer']:,} with DWARF, before any "
                  "unwinding",
                  f"{module:,} through the module ({slopes['module'][0]:,} to "
                  f"{slopes['module'][-1]:,}), of which the handler has "
                  f"{costs['module handler']:,} and the recorder {costs['module daemon']:,}: "
                  f"{module / frames:.2f}x; {lost} lost",
                  f"{factor}x of frame pointers", module <= factor * frames and not lost)
        yield Row("The same through perf_event with BPF", "",
                  f"{own_perf:,}, of which the recorder has {costs['perf daemon']:,}: "
                  f"{own_perf / module:.2f}x", f"{BPF_GOAL}x of the module",
                  own_perf <= BPF_GOAL * module)
        yield Row("The module, beside perf until it too has named and summed its stacks",
                  f"{frames + costs['report']:,} with frame pointers and `perf report`",
                  f"{module:,}", "no more", module <= frames + costs["report"])
        yield from floors(costs, factor * frames)


def small_board() -> Iterator[Row]:
    report = boot("armv7", f"""
        opcontrol --start --frequency=1000 >/dev/null
        {SQLITE.format(rows=20000)}
        awk '/RssAnon/ {{ print $2 }}' /proc/$(cat /var/lib/oprofile/lock)/status
        opcontrol --shutdown >/dev/null
        opreport -c
        """, "--icount", "--cpus", 1, "--memory", 128, "--packages", "sqlite3")
    yield Row("Records and reports in 128 MiB, `armv7` (emulated)", "not run",
              f"yes; the daemon has {int(report.split()[0]) / 1024:.1f} MiB", "works",
              "sqlite3VdbeExec" in report)


def idle() -> Iterator[Row]:
    cases = [(source, event) for source in ("module", "perf") for event in ("default", "TIMER")]
    script = "wakes() { awk '/^voluntary/ { print $2 }' /proc/$(cat $1/lock)/status; }\n"
    for source, event in cases:
        directory = f"/tmp/{source}-{event}"
        script += f"""
            opcontrol --start --source={source} --event={event} --session-dir={directory} >&2
            sleep 5; cp -r {directory}/samples /share/before-{source}-{event}
            before=$(wakes {directory}); sleep {IDLE_SECONDS}
            echo $(($(wakes {directory}) - before))
            cp -r {directory}/samples /share/after-{source}-{event}
            opcontrol --shutdown >&2
            """
    wakes = boot("arm64", script, "--icount").split()
    for (source, event), count in zip(cases, wakes):
        sizes = []
        for moment in ("before", "after"):
            Path(moment).mkdir(exist_ok=True)
            shutil.rmtree(f"{moment}/samples", ignore_errors=True)
            Path(f"{moment}-{source}-{event}").rename(f"{moment}/samples")
            sizes.append(session_size(moment))
        rate, hourly = int(count) / IDLE_SECONDS, (sizes[1] - sizes[0]) * 3600 / IDLE_SECONDS / 1e6
        yield Row(f"Idle `arm64` (emulated, 2 CPUs), {source} source, {event} event", "not run",
                  f"{rate:.1f} wakes a second, {hourly:.2f} MB an hour", "2, and under 1 MB",
                  rate <= 2 and hourly < 1)


def window() -> Iterator[Row]:
    """How long perf_event goes on copying an ordinary user's stacks after a device is mapped."""
    rounds, period_us = 30, 100
    source = REPOSITORY / "tests/workloads/beside_device.c"
    # A second name for /dev/zero, which passes for a device.
    script = f"""
        mknod harmless c 1 5; chmod 777 .; rm -rf oprofile_data
        setpriv --reuid=4321 --regid=4321 --clear-groups operf --max-overhead=100 \
            -e TIMER:{period_us * 1000} ./beside_device 30 {"timed " * rounds} 3<>harmless
        opreport --format=folded; rm harmless
        """
    run("gcc", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", "beside_device", source)
    results = {"this machine": run("sh", "-ec", script)}
    run("aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", "-pthread", "-o", "beside_device", source)
    for rivals in (0, 4):
        results[f"`arm64` (emulated), one CPU, {rivals} busy rivals"] = boot("arm64", f"""
            echo 2 >/proc/sys/kernel/perf_event_paranoid
            cp /share/beside_device /home/user; cd /home/user
            for i in $(seq {rivals}); do (while :; do :; done) & done
            {script}""", "--icount", "--cpus", 1)
    for where, folded in results.items():
        windows: Counter[str] = Counter()
        for line in folded.splitlines():
            if line.startswith("timed-") and ";main;timed;spin " in line:
                windows[line.split(";")[0]] += int(line.split()[-1]) * period_us
        yield Row(f"Stacks copied after a device was mapped, {where}", "all of them",
                  f"in {len(windows)} of {rounds} runs, for {max(windows.values(), default=0):,} "
                  f"us at most, in steps of {period_us}", "none can be promised", True)
