# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads opreport's machine-readable outputs."""

import dataclasses
from typing import Callable, Union


@dataclasses.dataclass(frozen=True)
class Stack:
    thread: str
    frames: tuple[str, ...]  # the root first
    samples: float

    @property
    def leaf(self) -> str:
        return self.frames[-1]

    def has(self, *functions: str) -> bool:
        """Whether these functions are on the stack in this order, callers first."""
        remaining = iter(self.frames)
        return all(function in remaining for function in functions)


class Folded(list[Stack]):
    @property
    def samples(self) -> float:
        return sum(stack.samples for stack in self)

    def where(self, wanted: Callable[[Stack], bool]) -> "Folded":
        return Folded(filter(wanted, self))

    def thread(self, name: str) -> "Folded":
        return self.where(lambda stack: stack.thread == name)

    def percent(self, *functions: str) -> float:
        """The share of the samples whose stacks hold these functions, callers first."""
        assert self.samples, "there are no samples"
        return 100 * self.where(lambda stack: stack.has(*functions)).samples / self.samples


def parse_folded(text: str) -> Folded:
    stacks = Folded()
    for line in text.splitlines():
        path, samples = line.rsplit(" ", 1)
        thread, *frames = path.split(";")
        stacks.append(Stack(thread, tuple(frames), float(samples)))
    return stacks


def parse_health(text: str) -> dict[str, Union[int, str]]:
    """Plain numbers become ints; other values stay text."""
    pairs = (line.split(":", 1) for line in text.splitlines() if ":" in line)
    return {key.strip(): int(value) if value.strip().isdigit() else value.strip()
            for key, value in pairs}
