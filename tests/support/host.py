# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs programs on the machine that runs the tests."""

import fcntl
import os
import shlex
import subprocess
from pathlib import Path
from typing import Any, Mapping, Optional

import pytest

from . import PROGRAMS, REPOSITORY


def environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items()
                 if name not in ("OPSCOPE_SESSION_DIR", "SUDO_UID", "SUDO_GID", "DEBUGINFOD_URLS")}
    return {**inherited, "PATH": f"{PROGRAMS}:{os.environ['PATH']}"}


def execute(*command: object, check: bool = True, env: Optional[Mapping[str, str]] = None,
            **options: Any) -> subprocess.CompletedProcess:
    """Captures the output as text. With `check`, a failure fails the test and shows it all."""
    words = [str(word) for word in command]
    options.setdefault("input", "")
    done = subprocess.run(words, capture_output=True, encoding="utf-8", errors="surrogateescape",
                          env={**environment(), **(env or {})}, **options)
    if check and done.returncode:
        pytest.fail(f"{shlex.join(words)}\nexit status {done.returncode}\n"
                    f"--- stdout\n{done.stdout}\n--- stderr\n{done.stderr}", pytrace=False)
    return done


def tool(name: str, *arguments: object, **options: Any) -> subprocess.CompletedProcess:
    """Runs one of our commands from the native build."""
    options.setdefault("timeout", 120)
    return execute(PROGRAMS / name, *arguments, **options)


def make(target: str) -> Path:
    """Builds a file of the native build, one test process at a time."""
    path = PROGRAMS.parent / target
    with open(REPOSITORY / "Makefile") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        execute("make", "-C", REPOSITORY, path.relative_to(REPOSITORY))
    return path
