# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's kernels: their images, and trees that modules can be built against."""

import dataclasses
from pathlib import Path

from . import cache, tree
from .apt import Apt


@dataclasses.dataclass(frozen=True)
class Kernel:
    arch: str
    flavour: str  # of the meta-package, since exact versions leave the archive

    @property
    def make_variables(self) -> list[str]:
        """What `make module` needs to build for this kernel."""
        return [f"KERNEL_SRC={self.headers()}",
                f"ARCH={'arm64' if self.arch == 'arm64' else 'arm'}",
                f"CROSS_COMPILE={tree.TRIPLETS[self.arch]}-",
                "CONFIG_DEBUG_INFO_BTF_MODULES="]  # BTF would need pahole

    def release(self) -> str:
        """What `uname -r` says."""
        return (self._files() / "release").read_text()

    def image(self) -> Path:
        return self._files() / "boot" / f"vmlinuz-{self.release()}"

    def modules(self) -> Path:
        return self._files() / "lib/modules" / self.release()

    def headers(self) -> Path:
        return self._files() / "usr/src" / f"linux-headers-{self.release()}"

    def _files(self) -> Path:
        name = f"kernels/{self.arch}-{self.flavour}"
        return cache.entry(name, lambda root: self._fetch(root, cache.ROOT / name))

    def _fetch(self, root: Path, final: Path) -> None:
        apt = Apt(self.arch)
        image = apt.dependencies(f"linux-image-{self.flavour}")[0]
        release = image.removeprefix("linux-image-")
        headers = f"linux-headers-{release}"
        needs = apt.dependencies(headers)
        common = [name for name in needs if "-common" in name]
        kbuild = [name for name in needs if name.startswith("linux-kbuild")]
        # Kbuild's helper programs run here, so they are the host's.
        host = Apt(cache.run("dpkg", "--print-architecture").strip())
        tree.merge(apt.unpack([image, headers, *common]) + host.unpack(kbuild), root)

        makefile = root / "usr/src" / headers / "Makefile"
        text = makefile.read_text().replace("/usr/src/", f"{final}/usr/src/")
        makefile.unlink()
        makefile.write_text(text)
        (root / "release").write_text(release)


KERNELS = {
    "armv6-6.1": Kernel("armel", "rpi"),
    "armv7-6.1": Kernel("armhf", "armmp"),
    "armv7-6.12": Kernel("armhf", "6.12-armmp"),
    "arm64-6.1": Kernel("arm64", "arm64"),
    "arm64-6.12": Kernel("arm64", "6.12-arm64"),
    "arm64-16k-6.12": Kernel("arm64", "6.12-arm64-16k"),
}
