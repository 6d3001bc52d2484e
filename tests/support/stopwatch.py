# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads what workloads/stopwatch.c prints."""

HALF_SECOND_NS = 500_000_000


class Stopwatch:
    def __init__(self, text: str) -> None:
        self.readings = [tuple(map(int, line.split())) for line in text.splitlines()]
        self.elapsed_ns = self.readings[-1][0] - self.readings[0][0]

    def worst_half_second(self) -> float:
        """The largest share of any half second that the recorder took."""
        return max(used - before for start, before in self.readings for end, used in self.readings
                   if 0 < end - start <= HALF_SECOND_NS) / HALF_SECOND_NS
