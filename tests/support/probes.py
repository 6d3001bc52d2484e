# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds programs with libopprobe, and reads `opreport --calls`."""

import csv
import io
import json
from pathlib import Path

from . import REPOSITORY
from .host import execute, tool
from .machines import Machine

PROBED = ("-DOPPROBE", "-finstrument-functions")


def library_folder(machine: Machine) -> Path:
    target = {"arm": "armhf", "arm64": "arm64"}[machine.arch] if machine.is_guest else "native"
    execute("make", "-C", REPOSITORY, f"TARGET={target}", "probe")
    return REPOSITORY / "build" / target / "lib"


class Calls:
    """The JSON report of a session dir, by name."""

    def __init__(self, session_dir: Path, *options: object) -> None:
        done = tool("opreport", "--calls", "--format=json", f"--session-dir={session_dir}",
                    *options)
        self.warnings = done.stderr
        self.json = json.loads(done.stdout)
        functions = self.json["functions"]
        self.functions = {function["name"]: function for function in functions}
        self.timers = {timer["name"]: timer for timer in self.json["timers"]}
        self.counts = {name: function["calls"] for name, function in self.functions.items()}
        self.arcs = {(None if arc["caller"] is None else functions[arc["caller"]]["name"],
                      functions[arc["callee"]]["name"]): arc["calls"] for arc in self.json["arcs"]}

    def callers(self, name: str) -> dict:
        return {caller: calls for (caller, callee), calls in self.arcs.items() if callee == name}


def calls_csv(session_dir: Path, *options: object) -> list[dict[str, str]]:
    done = tool("opreport", "--calls", "--format=csv", f"--session-dir={session_dir}", *options)
    return list(csv.DictReader(io.StringIO(done.stdout)))
