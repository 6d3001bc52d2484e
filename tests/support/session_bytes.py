# SPDX-License-Identifier: GPL-2.0-or-later
"""Looks into a session's files without opreport, by docs/session-format.md."""

import ctypes
import struct
from pathlib import Path
from typing import Iterator

SEGMENT_HEADER_SIZE = 16
BLOCK_HEADER = struct.Struct("<III")
BLOCK_SIZE_MAX = 8 << 20
SECTION_COMMAND_LINES = 23


def block_spans(segment: bytes) -> Iterator[range]:
    """Where the zstd frame of each block lies."""
    at = SEGMENT_HEADER_SIZE
    while at < len(segment):
        _, size, _ = BLOCK_HEADER.unpack_from(segment, at)
        at += BLOCK_HEADER.size + size
        yield range(at - size, at)


def unpack(frame: bytes) -> bytes:
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    decompress.restype = ctypes.c_ssize_t
    room = ctypes.create_string_buffer(BLOCK_SIZE_MAX)
    size = decompress(room, len(room), frame, len(frame))
    assert size >= 0
    return room[:size]


def unpacked_bytes(session_dir: Path) -> bytes:
    """All that the files under a session dir hold, logs included."""
    parts = []
    for path in filter(Path.is_file, session_dir.rglob("*")):
        data = path.read_bytes()
        parts += ([unpack(data[span.start:span.stop]) for span in block_spans(data)]
                  if path.suffix == ".seg" else [data])
    return b"".join(parts)


def varint(number: int) -> bytes:
    groups = [number >> shift & 0x7f for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def take_varint(data: bytes) -> tuple[int, bytes]:
    size = next(at for at, byte in enumerate(data) if byte < 0x80) + 1
    return sum((byte & 0x7f) << 7 * at for at, byte in enumerate(data[:size])), data[size:]


def sections(session_dir: Path, wanted: int) -> Iterator[bytes]:
    for path in sorted(session_dir.rglob("*.seg")):
        data = path.read_bytes()
        for span in block_spans(data):
            block = unpack(data[span.start:span.stop])
            while block:
                number, block = take_varint(block)
                size, block = take_varint(block)
                if number == wanted:
                    yield block[:size]
                block = block[size:]


def command_lines(session_dir: Path) -> list[str]:
    """One for each process of each segment that has one."""
    lines = []
    for rest in sections(session_dir, SECTION_COMMAND_LINES):
        while rest:
            line, _, rest = take_varint(rest)[1].partition(b"\0")
            lines.append(line.decode())
    return lines


def ways_to_write(address: int) -> list[bytes]:
    zigzag = address << 1 if address < 1 << 63 else ~(address - (1 << 64) << 1)
    return [struct.pack("<Q", address), varint(address), varint(zigzag), f"{address:x}".encode()]
