# SPDX-License-Identifier: GPL-2.0-or-later
"""The static file leaves parts of its libraries out, and bad input must not lead into them."""

import shutil

import pytest

from support import REPOSITORY
from support.building import make
from support.examples import player
from support.host import execute
from support.perf_data import PerfData
from support.session_bytes import block_spans

pytestmark = pytest.mark.guest  # it shares their cross build

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
OLD_MAGICS = [bytes([0x20 + version]) + ZSTD_MAGIC[1:] for version in (5, 6, 7)]


@pytest.fixture(scope="module")
def static():
    if not shutil.which("qemu-arm"):
        pytest.skip("needs qemu-arm")
    make("TARGET=armel", "static")
    return lambda *words: execute("qemu-arm", REPOSITORY / "build/armel/opscope-static", *words,
                                  check=False)


@pytest.mark.parametrize("magic", OLD_MAGICS)
def test_an_old_zstd_frame_in_an_import_is_damage(static, tmp_path, magic):
    data = PerfData()
    data.sample(7, 0x10010, 1)
    data.compress(aligned=True)
    (tmp_path / "perf.data").write_bytes(data.file().replace(ZSTD_MAGIC, magic))
    done = static("opimport", tmp_path / "perf.data", f"--session-dir={tmp_path}")
    assert done.returncode in (0, 1) and "damaged" in done.stderr


@pytest.mark.parametrize("magic", OLD_MAGICS)
def test_an_old_zstd_frame_in_a_session_is_damage(static, tmp_path, magic):
    session = player().write(tmp_path)
    segment, = tmp_path.rglob("*.seg")
    content = bytearray(segment.read_bytes())
    start = list(block_spans(content))[-1].start
    assert content[start:start + 4] == ZSTD_MAGIC
    content[start:start + 4] = magic
    segment.write_bytes(content)
    done = static("opreport", session)
    assert done.returncode in (0, 1) and "damaged" in done.stderr
