# SPDX-License-Identifier: GPL-2.0-or-later
"""Scores the code analysis on Debian's packages, and prints the table of docs/unwinding.md.

    python3 -m support.score_corpus [--details] [GROUP...]
"""

import argparse
import gc
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Optional

from . import PROGRAMS, REPOSITORY
from .rule_score import BAD_TABLE, RIGHT, WRONG, Score, debug_file_of, score


class Subject(NamedTuple):
    packages: str
    pattern: str  # of the file, below usr/


def subjects(text: str) -> list[Subject]:
    return [Subject(*map(str.strip, line.split(":"))) for line in text.strip().splitlines()]


# The analysis was developed on these. A 32-bit file has its tables in a -dbg package.
TUNED_32 = subjects("""
    libc6 libc6-dbg: lib/*/libc.so.6
    liblua5.4-0 liblua5.4-0-dbg: lib/*/liblua5.4.so.0
    libstdc++6 libstdc++6-12-dbg: lib/*/debug/libstdc++.so.6
    python3.11-minimal python3.11-dbg: bin/python3.11
    libdb5.3 libdb5.3-dbg: lib/*/libdb-5.3.so
    libgsl27 libgsl-dbg: lib/*/libgsl.so.27
    libpcre3 libpcre3-dbg: lib/*/libpcre.so.3
    libkrb5-3 libkrb5-dbg: lib/*/libkrb5.so.3
    libgraphicsmagick-q16-3 graphicsmagick-dbg: lib/libGraphicsMagick-Q16.so.3
    libbinutils libbinutils-dbg: lib/*/libbfd-*.so
    hylafax-server hylafax-server-dbg: sbin/hfaxd
    dibbler-server dibbler-server-dbg: sbin/dibbler-server
    trousers trousers-dbg: sbin/tcsd""")
TUNED_64 = subjects("""
    libc6: lib/*/libc.so.6
    libsqlite3-0: lib/*/libsqlite3.so.0
    libstdc++6: lib/*/libstdc++.so.6
    python3.11-minimal: bin/python3.11
    libssl3: lib/*/libcrypto.so.3
    libglib2.0-0: lib/*/libglib-2.0.so.0
    perl-base: bin/perl
    libpixman-1-0: lib/*/libpixman-1.so.0
    ripgrep: bin/rg
    libapt-pkg6.0: lib/*/libapt-pkg.so.6.0""")
# Nothing was fitted to these. One that leads to a fix moves up, and another takes its place.
HELD_OUT_32 = subjects("""
    libitpp8v5 libitpp8v5-dbg: lib/*/libitpp.so.8
    libnl-3-200 libnl-3-200-dbg: lib/*/libnl-3.so.200
    librep16 librep-dbg: lib/*/librep.so.16
    libenca0 libenca-dbg: lib/*/libenca.so.0
    vsftpd vsftpd-dbg: sbin/vsftpd
    ns2 ns2-dbg: bin/ns
    libspf2-2 libspf2-2-dbg: lib/libspf2.so.2
    libflickcurl0 libflickcurl0-dbg: lib/*/libflickcurl.so.0
    libftdi1 libftdi1-dbg: lib/*/libftdi.so.1
    libustr-1.0-1 libustr-1.0-1-dbg: lib/*/libustr-1.0.so.1""")
HELD_OUT_64 = subjects("""
    libzstd1: lib/*/libzstd.so.1
    libxml2: lib/*/libxml2.so.2
    libcurl4: lib/*/libcurl.so.4
    libfreetype6: lib/*/libfreetype.so.6
    libicu72: lib/*/libicui18n.so.72
    bash: bin/bash
    libgnutls30: lib/*/libgnutls.so.30
    libjpeg62-turbo: lib/*/libjpeg.so.62
    libharfbuzz0b: lib/*/libharfbuzz.so.0
    libprotobuf32: lib/*/libprotobuf.so.32""")
GROUPS = {
    "tuned": {"armhf": TUNED_32, "armel": TUNED_32, "arm64": TUNED_64},
    "held-out": {"armhf": HELD_OUT_32, "armel": HELD_OUT_32, "arm64": HELD_OUT_64},
}


def score_subject(architecture: str, subject: Subject,
                  functions: Optional[int] = None) -> dict[str, Score]:
    root = Path(subprocess.run(
        [REPOSITORY / "tools/debian-tree", "--no-depends", architecture, *subject.packages.split()],
        check=True, text=True, stdout=subprocess.PIPE).stdout.strip())
    [path] = (root / "usr").glob(subject.pattern)
    tables = debug_file_of(path, root)
    if architecture == "arm64" or tables.exists():
        return score(PROGRAMS / "opscope", path, tables if tables.exists() else path, functions)
    with tempfile.NamedTemporaryFile() as stripped:  # it was shipped with its tables
        subprocess.run(["arm-linux-gnueabihf-objcopy", "--strip-all", path, stripped.name],
                       check=True)
        return score(PROGRAMS / "opscope", Path(stripped.name), path, functions)


def table_row(name: str, scores: dict[str, Score]) -> str:
    cells = [name]
    for result in scores["instructions"], scores["returns"]:
        cells += [f"{result.counts.total():,}", f"{result.share(RIGHT):.3f}",
                  f"{result.share(WRONG):.3f}"]
    cells.append(f"{scores['instructions'].counts[BAD_TABLE]:,}")
    cells.append(f"{scores['bounds'].share(RIGHT):.2f}" if "bounds" in scores else "")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--details", action="store_true", help="add a row for each file")
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=" or ".join(GROUPS))
    options = parser.parse_args()
    gc.disable()  # it would scan millions of tuples, none of which is in a cycle
    print("| Files | Instructions | Right % | Wrong % | Returns | Right % | Wrong % | Stale "
          "| Bounds % |\n|---" + "|--:" * 8 + "|")
    for group in options.groups:
        for architecture, members in GROUPS[group].items():
            sums: dict[str, Score] = defaultdict(Score)
            for subject in members:
                scores = score_subject(architecture, subject)
                for name, result in scores.items():
                    sums[name].counts += result.counts
                if options.details:
                    print(table_row(subject.packages.split()[0], scores), flush=True)
            print(table_row(f"{architecture}, {group}", sums), flush=True)


if __name__ == "__main__":
    main()
