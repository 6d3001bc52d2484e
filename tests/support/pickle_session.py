# SPDX-License-Identifier: GPL-2.0-or-later
"""The cast of the report tests: a program `pickle`, its library, a kernel and a second program."""

import csv
import io

from .sessions import KERNEL, Event, Image, Session, Thread

PICKLE = Image("/home/ann/pickle")
BRINE = Image("/usr/lib/libbrine.so")
JAM = Image("/usr/bin/jam")
VMLINUX = Image("/proc/kallsyms", KERNEL)
MAIN = PICKLE.function("main", 0x1000)
CHOP = PICKLE.function("chop", 0x1100)
STIR = PICKLE.function("stir", 0x1200)
SEAL = PICKLE.function("seal", 0x1300)
SOAK = BRINE.function("brine_soak", 0x500)
BOIL = JAM.function("boil", 0x2000)
WRITE = VMLINUX.function("sys_write", 0x40000)
COOK = Thread("pickle", 100, PICKLE)
JAMMER = Thread("jam", 200, JAM)
CYCLES = Event("CPU_CYCLES", 500000)


def pickling(*more_events: Event, **options: object) -> Session:
    """200 samples: 100 in chop, 50 in stir, 40 in brine_soak and 10 in the kernel."""
    return (Session(CYCLES, *more_events, **options)
            .add(60, COOK, MAIN + 8, CHOP + 4)
            .add(15, COOK, MAIN + 8, CHOP + 16)
            .add(25, COOK, MAIN + 12, STIR + 8, CHOP + 4)
            .add(50, COOK, MAIN + 12, STIR + 4)
            .add(40, COOK, MAIN + 20, SOAK + 2)
            .add(10, COOK, MAIN + 20, SOAK + 6, WRITE + 4))


def parse_csv(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text), strict=True))
