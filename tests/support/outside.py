# SPDX-License-Identifier: GPL-2.0-or-later
"""Public data that the project does not contain."""

import os
from pathlib import Path

import pytest


def outside(name: str) -> bytes:
    folder = os.environ.get("OPSCOPE_TEST_DATA")
    if not folder:
        pytest.skip(f"needs {name}, in the folder that OPSCOPE_TEST_DATA names")
    return Path(folder, name).read_bytes()
