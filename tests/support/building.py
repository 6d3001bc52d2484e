# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs make as a user would, whatever make has started the tests."""

import subprocess
from pathlib import Path

from foreign import cache

from . import REPOSITORY
from .host import execute


def make(*arguments: object, cwd: Path = REPOSITORY) -> subprocess.CompletedProcess:
    # The guests' rig builds in the same folders.
    with cache.locked(cwd / "build/guests.lock"):
        return execute("env", "-u", "MAKEFLAGS", "-u", "SANITIZE", "make", "-j2", *arguments,
                       cwd=cwd)
