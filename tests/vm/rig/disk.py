# SPDX-License-Identifier: GPL-2.0-or-later
"""A guest's root file system: Debian's packages in a cached ext4 image."""

import sys
from pathlib import Path
from typing import Sequence

from foreign import cache, tree
from foreign.apt import Apt

# BusyBox stands in for every other usual command.
BASE_PACKAGES = ("bash", "coreutils", "dash", "grep", "kmod", "libc-bin", "libgcc-s1", "mawk",
                 "mount", "sed", "util-linux")
FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n"
                  "nobody:x:65534:65534::/nonexistent:/bin/sh\n",
    "etc/group": "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
    "etc/fstab": "",
}
FOLDERS = ("dev", "etc", "proc", "sys", "run", "tmp", "root", "share", "mnt", "home/user",
           "var/lib", "var/log", "var/tmp", "usr/local/bin")
LINKS = {"usr/bin/awk": "mawk", "var/run": "../run", "etc/mtab": "../proc/self/mounts"}
SIZE = "4G"  # sparse


def compile_python(root: Path) -> None:
    """Does what the package's install script would; emulated, it takes seconds an import."""
    library = root / "usr/lib/python{}.{}".format(*sys.version_info)
    if library.is_dir():
        cache.run(sys.executable, "-m", "compileall", "-q", "-s", root, "-p", "/", library)


def make_image(arch: str, packages: Sequence[str], bare: bool, into: Path) -> None:
    apt = Apt(arch)
    if not bare:
        libraries = (name for name in apt.closure(tree.build_libraries()) if name[-4:] != "-dev")
        packages = [*BASE_PACKAGES, *libraries, *packages]
    root = into / "root"
    tree.merge(apt.unpack(apt.closure(packages)) if packages else [], root)
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (root / name).unlink(missing_ok=True)
        (root / name).write_text(text)
    for name, target in LINKS.items():
        cache.run("rm", "-rf", root / name)
        (root / name).symlink_to("busybox" if bare and target == "mawk" else target)
    compile_python(root)
    # Under fakeroot every file belongs to root, whoever runs this.
    cache.run("fakeroot", "mke2fs", "-q", "-t", "ext4", "-b", "4096", "-N", "65536",
              "-O", "^has_journal,^metadata_csum,^resize_inode", "-d", root, into / "image", SIZE)
    cache.run("rm", "-rf", root)


def root_image(arch: str, packages: Sequence[str], bare: bool = False) -> Path:
    key = cache.digest(sorted(set(packages)), bare, tree.build_libraries(),
                       Path(__file__).read_text())
    return cache.entry(f"disks/{arch}-{key}",
                       lambda into: make_image(arch, packages, bare, into)) / "image"
