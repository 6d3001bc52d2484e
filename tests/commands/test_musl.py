# SPDX-License-Identifier: GPL-2.0-or-later
"""The sources need nothing that only glibc has."""

from support import REPOSITORY
from support.building import make
from support.host import execute


def test_the_program_compiles_and_links_against_musl():
    # Debian has the libraries for glibc only: their headers and names serve, but it cannot be run.
    triplet = execute("gcc", "-print-multiarch").stdout.strip()
    make("BUILD=build/musl", "CC=musl-gcc", "CFLAGS=-O0", "WERROR=1", "DEMANGLE=0",
         f"CPPFLAGS=-idirafter /usr/include -idirafter /usr/include/{triplet}",
         f"LDFLAGS=-L/usr/lib/{triplet.replace('gnu', 'musl')} -L/usr/lib/{triplet} "
         "-Wl,--allow-shlib-undefined")
    headers = execute("readelf", "--program-headers", "--dyn-syms", "-W",
                      REPOSITORY / "build/musl/bin/opscope")
    assert "ld-musl" in headers.stdout and "GLIBC" not in headers.stdout
