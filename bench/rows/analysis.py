# SPDX-License-Identifier: GPL-2.0-or-later
"""What the code analysis costs for an address, in an emulated `armv7` with one CPU."""

import random
from pathlib import Path
from typing import Iterator

from .cold import PACKAGES
from .guests import boot
from .measure import Row

# For each file: a range of its code, and what an address cost before the analysis was tuned
# (commit e0ef263, measured in this way). The goal is a third of that.
ANALYSED = {
    "/usr/lib/gcc/arm-linux-gnueabihf/12/cc1plus": (0x200000, 0xc00000, 2_370_000),
    "/usr/lib/arm-linux-gnueabihf/libavcodec.so.59": (0x100000, 0x700000, 2_940_000),
    "/usr/lib/arm-linux-gnueabihf/libnode.so.108": (0x720000, 0x1e00000, 8_210_000),
}
ADDRESSES = 500


def addresses() -> Iterator[Row]:
    script = "cp /share/*.addresses /tmp; cd /tmp\n"
    for path, (start, end, _) in ANALYSED.items():
        chosen = random.Random(1).sample(range(start, end, 2), ADDRESSES)
        name = f"{Path(path).name}.addresses"
        Path(name).write_text("".join(f"{address | 1:x}\n" for address in chosen))
        # The disk's time would count as instructions, so a first run reads all that is needed.
        script += f"""
            opscope rules --function {path} <{name} >/dev/null; start=$(date +%s%N)
            opscope rules --function {path} <{name} >/dev/null
            echo $(($(date +%s%N) - start))
            """
    totals = boot("armv7", script, "--icount", "--cpus", 1, "--packages", PACKAGES).split()
    for (path, (_, _, untuned)), total in zip(ANALYSED.items(), totals):
        each = int(total) // ADDRESSES
        yield Row(f"Instructions to analyse a random address of {Path(path).name}, `armv7` "
                  "(emulated)", "not run", f"{each:,}",
                  f"{untuned // 3:,}, a third of the untuned {untuned:,}", each <= untuned // 3)
