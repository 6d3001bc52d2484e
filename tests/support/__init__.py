# SPDX-License-Identifier: GPL-2.0-or-later
"""What the command and guest tests share. docs/testing.md shows how it is used."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = REPOSITORY / "build/native/bin"
WORKLOADS = REPOSITORY / "tests/workloads"
