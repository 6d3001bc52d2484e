# SPDX-License-Identifier: GPL-2.0-or-later
"""Unpacks a 32-bit kernel on the host; it takes seconds to do that itself under emulation."""

import lzma
import struct
import zlib
from pathlib import Path

from foreign import cache
from foreign.kernel import Kernel

RAM_START = 0x40000000  # of QEMU's virt board
XZ_MAGIC = b"\xfd7zXZ\0\0"
TABLE_POINTER = 0x38  # see arch/arm/boot/compressed/vmlinux.lds.S
TABLE_TEXT_OFFSET = 16


def uimage(kernel: bytes, address: int) -> bytes:
    """U-Boot's header is how QEMU is told where a raw kernel belongs."""
    def header(checksum: int) -> bytes:
        linux, arm, kernel_type, uncompressed = 5, 2, 2, 0
        return struct.pack(">7I4B32x", 0x27051956, checksum, 0, len(kernel), address, address,
                           zlib.crc32(kernel), linux, arm, kernel_type, uncompressed)

    return header(zlib.crc32(header(0))) + kernel


def unpacked(kernel: Kernel) -> Path:
    def fill(into: Path) -> None:
        zimage = kernel.image().read_bytes()
        table, = struct.unpack_from("<I", zimage, TABLE_POINTER)
        text_offset, = struct.unpack_from("<I", zimage, table + TABLE_TEXT_OFFSET)
        image = lzma.LZMADecompressor().decompress(zimage[zimage.index(XZ_MAGIC + b"\1"):])
        (into / "uImage").write_bytes(uimage(image, RAM_START + text_offset))

    return cache.entry(f"uimages/{kernel.release()}", fill) / "uImage"
