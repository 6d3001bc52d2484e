# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots Debian's ARM kernels under QEMU. docs/testing.md describes the guests."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(REPOSITORY / "tools"))
