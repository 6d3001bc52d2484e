# SPDX-License-Identifier: GPL-2.0-or-later
"""A cache of directories that several checkouts may fill at once."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Callable, Iterator

ROOT = Path(os.environ.get("OPSCOPE_CACHE") or Path.home() / ".cache/opscope").resolve()


class Failure(Exception):
    """A step failed. The message is meant for the user."""


def run(*command: object, **options: Any) -> str:
    """Runs a host tool and returns its output; its chatter is shown only if it fails."""
    words = [str(word) for word in command]
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    options.setdefault("input", "")
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace",
                              env={**os.environ, "LC_ALL": "C", "PATH": path}, **options)
    except FileNotFoundError:
        raise Failure(f"{words[0]} is not installed: run tools/install-packages") from None
    if done.returncode:
        raise Failure(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def entry(name: str, fill: Callable[[Path], object]) -> Path:
    """Returns the directory `name`, calling `fill` on an empty one if it is not there yet.

    An entry appears whole or not at all, and never changes afterwards.
    """
    final = ROOT / name
    if final.exists():
        return final
    with locked(ROOT / "locks" / name):
        if not final.exists():
            partial = final.with_name(final.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            fill(partial)
            partial.rename(final)
    return final
