# SPDX-License-Identifier: GPL-2.0-or-later
"""Workloads for Debian's own stripped programs, shared by a test and a benchmark."""

from . import REPOSITORY
from .host import execute
from .machines import Machine

PACKAGES = ("sqlite3", "xz-utils", "python3-minimal", "libpixman-1-0")
DEBIAN_NAMES = {"arm": "armhf", "arm64": "arm64", "x86_64": "amd64"}


def prepare(machine: Machine, scale: int) -> dict[str, str]:
    """Puts what they need into the share, and returns a shell command for each.

    At scale 1 each runs for some 100 million instructions.
    """
    root = execute(REPOSITORY / "tools/debian-tree", "--no-depends", DEBIAN_NAMES[machine.arch],
                   "libpixman-1-dev", "libpixman-1-0").stdout.strip()
    library = next((REPOSITORY / root / "usr/lib").glob("*/libpixman-1.so.0"))
    machine.compile("blend_rgb565.c", f"-I{root}/usr/include/pixman-1", str(library), "-s")
    machine.copy("work.sql")
    (machine.share / "work.py").write_text(
        "import re\n"
        "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        f"for i in range({2 * scale}):\n"
        "    words = sorted((f'{n * n:x}' for n in range(2000)), key=lambda word: word[::-1])\n"
        "    re.sub('[a-f]+', lambda found: found[0].upper(), ' '.join(words)), fib(17)\n")
    (machine.share / "text").write_text(" ".join(f"{n * n:x}" for n in range(8000 * scale)))
    (machine.share / "loop.sh").write_text(
        f"for i in $(seq {10 * scale}); do /bin/true; ls / | cat; done\n")
    return {
        "sqlite3": f"env sqlite3 :memory: '.parameter set @rows {1000 * scale}' '.read work.sql'",
        "xz": "xz -c text",
        "python3": "/usr/bin/python3 work.py",
        "pixman": f"./blend_rgb565 {10 * scale}",
        "shell": "sh loop.sh",
    }
