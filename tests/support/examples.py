# SPDX-License-Identifier: GPL-2.0-or-later
"""Made-up sessions that the tests of several output formats share."""

import random

from .sessions import (IDLE, KERNEL, NO_RULE, COMPLETE, Event, Image, Note, Session, Thread)

APP = Image("/usr/bin/app")
LIBRARY = Image("/usr/lib/libcodec.so")
VMLINUX = Image("/proc/kallsyms", KERNEL)

# Each name, and how a report shows it.
HOSTILE_NAMES = {
    "</script><b>": "</script><b>",
    "=1+1": "=1+1",
    "a;b": "a;b",
    "say \"hi\", it's &amp;": "say \"hi\", it's &amp;",
    "two\nlines\r\t": r"two\x0alines\x0d\x09",
    "\x1b[2J\x9b\u202e": r"\x1b[2J\xc2\x9b\xe2\x80\xae",
    "\udcff\udcc0\udc80é": r"\xff\xc0\x80é",
    "%s%n": "%s%n",
}


def hostile_everywhere() -> Session:
    """Each name is that of a thread, a file, a function and a mark. The Nth has N * 10 samples."""
    session = Session()
    for number, name in enumerate(HOSTILE_NAMES, 1):
        image = Image("/bin/" + name.replace("/", "|"))
        session.add(10 * number, Thread(name, number, image), image.function("main", 0x1000),
                    image.function(name, 0x2000))
        session.note(Note.MARK, text=name)
    return session


def player(decode_samples: int = 600) -> Session:
    """Three seconds of two events, with uneven weights, recursion, idle time and gaps."""
    main, load, walk, draw = (APP.function(name, 0x1000 * number) for number, name in
                              enumerate(("main", "load", "walk", "draw"), 1))
    decode, filter_ = LIBRARY.function("decode", 0x1000), LIBRARY.function("filter", 0x2000)
    read, idle = VMLINUX.function("sys_read", 0x1000), VMLINUX.function("cpu_idle", 0x2000)
    ui = Thread("app", 10, APP)
    loader, worker, twin = (Thread(name, 10, APP, tid, "app") for name, tid in
                            (("loader", 11), ("worker", 12), ("worker", 13)))
    work = [  # from and to which millisecond, how many samples, where
        (0, 1000, 400, loader, (main, load, read), COMPLETE),
        (0, 1200, 200, loader, (main, load, walk, walk, draw, walk), COMPLETE),
        (800, 2400, decode_samples, worker, (main, decode), COMPLETE),
        (1000, 2000, 300, twin, (main, decode, filter_), COMPLETE),
        (1500, 1800, 40, twin, (filter_,), NO_RULE),
        (0, 3000, 500, ui, (main, draw), COMPLETE),
        (2000, 3000, 150, Thread("logger", 20, Image("/usr/bin/logger")), (read,), COMPLETE),
        (2400, 3000, 100, Thread("swapper", 0, kind=IDLE), (idle,), COMPLETE),
    ]
    dice = random.Random(5)
    samples = sorted(((dice.uniform(start, end), *place) for start, end, count, *place in work
                      for _ in range(count)), key=lambda sample: sample[0])
    session = Session(Event("CPU_CYCLES", 100000), Event("L1D_CACHE_REFILL", 1000))
    for number, (at_ms, thread, stack, end) in enumerate(samples):
        event = int(dice.random() < 0.2)
        session.add(1, thread, *stack, event=event, cpu=dice.randrange(2), at_ms=at_ms, end=end,
                    weight=round(session.events[event].count * dice.uniform(0.8, 1.4)), step_us=0)
        if number == 700:
            session.note(Note.MARK, text="first frame")
        if number == 1200:
            session.note(Note.LOST, 25)
    return session
