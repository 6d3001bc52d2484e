# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's newest perf, which runs on Debian 12 through its own loader."""

import re
import shutil
from pathlib import Path

from foreign import cache, tree
from foreign.apt import Apt
from foreign.kernel import NEWEST

# The backports have 7.3, but their package for armhf cannot be fetched.
SUITES = {"amd64": NEWEST, "arm64": NEWEST, "armhf": ("sid",)}


def gather(arch: str, into: Path) -> None:
    """Only perf and the libraries that it loads, since a guest reads them over 9p."""
    apt, root = Apt(arch, SUITES[arch]), into / "root"
    tree.merge(apt.unpack(apt.closure(["linux-perf"])), root)
    wanted = [root / "usr/bin/perf"]
    while wanted:
        file = wanted.pop()
        if not (into / file.name).exists():
            shutil.copy(file, into)
            needed = re.findall(r"\(NEEDED\).*\[(.+)\]", cache.run("readelf", "-d", file))
            wanted += (next(root.glob(f"usr/lib/*-linux-*/{name}")) for name in needed)
    shutil.rmtree(root)


def install(arch: str, into: Path) -> str:
    """Copies it to a new folder, and returns the command that runs it from the one above."""
    files = cache.entry(f"perf/{arch}-{SUITES[arch][-1]}", lambda folder: gather(arch, folder))
    shutil.copytree(files, into)
    loader = next(into.glob("ld-linux*")).name
    return f"{into.name}/{loader} --library-path {into.name} {into.name}/perf"
