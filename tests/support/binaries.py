# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds programs for any architecture, and reads them with binutils to make up their sessions."""

import dataclasses
import re
import shutil
from pathlib import Path
from typing import Iterable, Optional

import pytest

from . import WORKLOADS
from .host import execute
from .sessions import Frame, Image, Session, Thread

PREFIXES = {"native": "", "arm": "arm-linux-gnueabihf-", "arm64": "aarch64-linux-gnu-"}


@dataclasses.dataclass(frozen=True)
class Binary:
    path: Path
    arch: str = "native"

    def tool(self, name: str, *arguments: object, **options) -> str:
        """Runs one of its architecture's binutils, with the file as the last argument."""
        return execute(PREFIXES[self.arch] + name, *arguments, self.path, **options).stdout

    @property
    def build_id(self) -> str:
        return re.search(r"Build ID: (\w+)", self.tool("readelf", "-n"))[1]

    def image(self, recorded_path: Optional[str] = None) -> Image:
        return Image(recorded_path or str(self.path), build_id=bytes.fromhex(self.build_id))

    def functions(self, recorded_path: Optional[str] = None) -> dict[str, Frame]:
        image = self.image(recorded_path)
        thumb_bit = int(self.arch == "arm")
        rows = re.findall(r"^ *\d+: (\w+) +(\w+) FUNC +\w+ +\w+ +\d+ ([^@\s]+)",
                          self.tool("readelf", "-sW"), re.MULTILINE)
        return {name: image.function(name, int(start, 16) & ~thumb_bit, int(size, 0))
                for start, size, name in rows if int(size, 0)}

    def instructions(self, *options: str) -> dict[int, str]:
        """objdump's text for each address."""
        listing = self.tool("objdump", "-dz", "--no-show-raw-insn", *options)
        return {int(address, 16): text
                for address, text in re.findall(r"^ *(\w+):\t(.*)", listing, re.MULTILINE)}

    def lines(self, addresses: Iterable[int]) -> dict[int, str]:
        """addr2line's FILE:LINE for each address."""
        addresses = list(addresses)
        found = self.tool("addr2line", "-e", input="".join(f"{at:x}\n" for at in addresses))
        return dict(zip(addresses, (line.split(" (")[0] for line in found.splitlines())))

    def frame_on_line(self, function: Frame, line: int) -> Frame:
        inside = [at for at in self.instructions() if 0 <= at - function.start < function.size]
        return next(function + (at - function.start) for at, place in self.lines(inside).items()
                    if place.endswith(f":{line}"))

    def copy(self, path: Path, *objcopy_options: object) -> "Binary":
        path.parent.mkdir(parents=True, exist_ok=True)
        if objcopy_options:
            execute(PREFIXES[self.arch] + "objcopy", *objcopy_options, self.path, path)
        else:
            shutil.copy(self.path, path)
        return Binary(path, self.arch)


def build(source: object, output: Path, *flags: object, arch: str = "native",
          compiler: str = "gcc", cwd: Optional[Path] = None) -> Binary:
    """`source` is a file of tests/workloads, or a path."""
    if not shutil.which(PREFIXES[arch] + compiler):
        pytest.skip(f"needs {PREFIXES[arch]}{compiler}")
    output.parent.mkdir(parents=True, exist_ok=True)
    execute(PREFIXES[arch] + compiler, "-O2", "-g", "-Wl,--build-id", "-o", output,
            source if isinstance(source, Path) else WORKLOADS / source, *flags, cwd=cwd)
    return Binary(output, arch)


def line_with(workload: str, mark: str) -> int:
    lines = (WORKLOADS / workload).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def nameless(frame: Frame) -> Frame:
    """As it is recorded from a stripped file."""
    return dataclasses.replace(frame, name="")


def session_of(directory: Path, samples: dict[Frame, int]) -> str:
    """Writes samples without callers, and returns the option that reads them."""
    session = Session()
    for frame, count in samples.items():
        session.add(count, Thread("app", 100, frame.image), frame)
    return session.write(directory)
