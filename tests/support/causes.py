# SPDX-License-Identifier: GPL-2.0-or-later
"""Made-up sessions in which events took turns, and each function has a known cause."""

import itertools

from support.sessions import Event, Image, Session, Thread

APP = Image("/bin/app")
THREAD = Thread("app", 1, APP)
MAIN, CHASE, GUESS, SPRAWL, DIVIDE, FLOW, RARE = (
    APP.function(name, 0x100 * place) for place, name in enumerate(
        ("main", "chase", "guess", "sprawl", "divide", "flow", "rare"), 1))
PERIOD = 100000
BATCHES = 8
TURNS = {"INST_RETIRED": 1, "L1D_CACHE_REFILL": 1, "BR_MIS_PRED": 1, "L1I_CACHE_REFILL": 2,
         "STALL_FRONTEND": 2, "STALL_BACKEND": 2}
# For each 1,000 cycles.
RATES = {
    CHASE: {"INST_RETIRED": 250, "L1D_CACHE_REFILL": 10, "STALL_BACKEND": 600},
    GUESS: {"INST_RETIRED": 800, "BR_MIS_PRED": 20, "STALL_FRONTEND": 400},
    SPRAWL: {"INST_RETIRED": 400, "L1I_CACHE_REFILL": 20, "STALL_FRONTEND": 500},
    DIVIDE: {"INST_RETIRED": 200, "STALL_BACKEND": 800},
    FLOW: {"INST_RETIRED": 2000, "STALL_BACKEND": 50},
}


def rotated(core="cortex-a76", **options):
    events = [Event(name, 0, is_for_metrics=True, turn=turn) for name, turn in TURNS.items()]
    return Session(Event("CPU_CYCLES", PERIOD), *events, **{"cpus": [core], **options})


def run(session, function, rates, by_turn=(20, 20), thread=THREAD, cpu=0, batches=BATCHES):
    """In each batch, the function has so many samples of cycles in each turn."""
    for batch, (turn, samples) in itertools.product(range(batches), enumerate(by_turn, 1)):
        place = {"turn": 2 * batch + turn, "cpu": cpu}
        session.add(samples, thread, MAIN, function, **place)
        for index, name in enumerate(TURNS, 1):
            if TURNS[name] == turn and name in rates:
                session.add(samples, thread, MAIN, function, event=index,
                            weight=rates[name] * PERIOD // 1000, **place)
    return session


def planted(core="cortex-a76", rates=RATES):
    session = rotated(core)
    for function, own in rates.items():
        run(session, function, own)
    return session
