# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds tests/workloads/known_work.c and its libraries."""

from .machines import Machine

FLAGS = ("-funwind-tables", "-fno-optimize-sibling-calls")


def build_known_work(machine: Machine) -> None:
    if (machine.share / "known_work").exists():
        return
    for name in ("linked", "loaded", "other"):
        machine.compile("known_library.c", *FLAGS, "-shared", "-fPIC", f"-DWORK={name}_work",
                        f"-DFAULTS={name}_faults", output=f"lib{name}.so")
    machine.compile("known_work.c", *FLAGS, "-pthread", "-L.", "-llinked", "-Wl,-rpath,$ORIGIN")
