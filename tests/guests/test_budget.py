# SPDX-License-Identifier: GPL-2.0-or-later
"""What recording takes from a busy CPU. Under --icount its clock counts instructions, not time."""

import pytest

from support.reports import parse_health

pytestmark = pytest.mark.machines("arm64")

MILLIONS = 1200
# The second run is sampled less, to make up for the analysis in the first.
RUNS = ("cold", "warming", "warm", "warmer")
BUDGET = 10
# perf_event copies all that lies above sp, and the environment lies there.
STACK_BYTES = 60_000


@pytest.fixture(scope="module")
def instructions(guest):
    """Those of the loop: alone, and in each run with each source, until its samples are written."""
    guest.compile("counted_loop.c")
    done = guest.run(f"""
        cp counted_loop /tmp; cd /tmp
        count() {{
            start=$(date +%s%N)
            PADDING=$(printf %{STACK_BYTES}s .) ./counted_loop {MILLIONS}
            $2 >&2
            echo $1 $(($(date +%s%N) - start))
        }}
        count alone true
        for source in {" ".join(guest.sources)}; do
            opcontrol --source=$source --session-dir=/tmp/$source --start \
                --event=CPU_CYCLES:7500 --max-overhead={BUDGET} >&2
            for run in {" ".join(RUNS)}; do count $source-$run 'opcontrol --dump'; done
            opcontrol --shutdown >&2
            cp -r $source /share
        done""", icount=True, cpus=1)
    return {name: int(count) for name, count in map(str.split, done.stdout.splitlines())}


def percent_taken(instructions, *runs):
    return 100 * (1 - len(runs) * instructions["alone"] / sum(instructions[run] for run in runs))


def test_a_warm_recording_takes_its_budget_and_little_more(instructions, source):
    assert percent_taken(instructions, *(f"{source}-{run}" for run in RUNS[2:])) == pytest.approx(
        BUDGET, rel=0.2)


def test_health_tells_the_true_overhead(instructions, guest, source, tool):
    health = parse_health(tool("opreport", f"--session-dir={guest.share / source}",
                               "--health").stdout)
    true = percent_taken(instructions, *(f"{source}-{run}" for run in RUNS))
    assert float(health["overhead"].split("%")[0]) == pytest.approx(true, rel=0.1)
