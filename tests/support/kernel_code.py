# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel code that a session holds, and a second opinion on what it could give away."""

import struct
from pathlib import Path
from typing import Iterator

from .session_bytes import sections, take_varint

SECTION_CODE = 26


def saved_code(session_dir: Path) -> list[bytes]:
    """The machine code of each function."""
    functions = []
    for rest in sections(session_dir, SECTION_CODE):
        while rest:
            size, rest = take_varint(take_varint(rest)[1])
            length, code = take_varint(rest[:size])
            functions.append(code[:length])
            rest = rest[size:]
    return functions


def signed(word: int, bits: int) -> int:
    return (word & (1 << bits - 1) - 1) - (word & 1 << bits - 1)


def telling_a64_words(words: list[int]) -> Iterator[int]:
    for at, word in enumerate(words):
        is_pointer = word >> 16 == 0xffff
        is_adrp = word & 0x9f000000 == 0x90000000 and word & 0x60ffffe0
        is_movk = word >> 23 == 0x1e5 and word & 0x1fffe0
        leaves = word >> 26 & 31 == 5 and not 0 <= at + signed(word, 26) < len(words)
        if is_pointer or is_adrp or is_movk or leaves:
            yield word


def telling_a32_words(words: list[int]) -> Iterator[int]:
    for at, word in enumerate(words):
        literal = at + 2 + (word & 0xfff) // 4
        loads = word & 0xffff0000 == 0xe59f0000 and literal < len(words) and words[literal]
        is_movt = word >> 20 & 0xff == 0x34 and word & 0xf0fff
        distance = signed(word, 24) if word >> 25 & 7 == 5 else 0
        if loads or is_movt or (distance and not 0 <= at + 2 + distance < len(words)):
            yield word


def telling_words(code: bytes, is_64_bit: bool) -> list[str]:
    """Those of ARM code that hold an address, or the distance to something elsewhere."""
    words = [word for word, in struct.iter_unpack("<I", code)]
    return [f"{word:08x}"
            for word in (telling_a64_words if is_64_bit else telling_a32_words)(words)]
