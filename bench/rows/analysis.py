# SPDX-License-Identifier: GPL-2.0-or-later
"""What the code analysis costs for an address, in an emulated `armv7` with one CPU."""

import random
from pathlib import Path
from typing import Iterator

from .cold import PACKAGES
from .guests import boot
from .measure import Row

# For each file: a range of its code, and the goal for the instructions that an address costs.
ANALYSED = {
    "/usr/lib/gcc/arm-linux-gnueabihf/12/cc1plus": (0x200000, 0xc00000, 790_000),
    "/usr/lib/arm-linux-gnueabihf/libavcodec.so.59": (0x100000, 0x700000, 980_000),
    "/usr/lib/arm-linux-gnueabihf/libnode.so.108": (0x720000, 0x1e00000, 2_700_000),
}
ADDRESSES = 500


def addresses() -> Iterator[Row]:
    script = "cp /share/*.addresses /tmp; cd /tmp\n"
    for path, (start, end, _) in ANALYSED.items():
        chosen = random.Random(1).sample(range(start, end, 2), ADDRESSES)
        name = f"{Path(path).name}.addresses"
        Path(name).write_text("".join(f"{address | 1:x}\n" for address in chosen))
        script += f"""
            cat {path} >/dev/null; start=$(date +%s%N)
            opscope rules --function {path} <{name} >/dev/null
            echo $(($(date +%s%N) - start))
            """
    totals = boot("armv7", script, "--icount", "--cpus", 1, "--packages", PACKAGES).split()
    for (path, (_, _, goal)), total in zip(ANALYSED.items(), totals):
        each = int(total) // ADDRESSES
        yield Row(f"Instructions to analyse a random address of {Path(path).name}, `armv7` "
                  "(emulated)", "not run", f"{each:,}", f"{goal:,}", each <= goal)
