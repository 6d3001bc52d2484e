# SPDX-License-Identifier: GPL-2.0-or-later
"""A session tells processes of one program apart by their command lines, and keeps no secret."""

import shutil
from pathlib import Path

import pytest

from support.session_bytes import command_lines, unpacked_bytes
from support.steps import run_steps

SPIN = """
import os, sys, time
end = time.process_time() + float(os.environ.get("SPIN", 0.5))
while time.process_time() < end:
    pass
"""


def record(native, script, **programs):
    """The script records into ./data. Returns that folder."""
    for name, text in {"one": SPIN, "two": SPIN, **programs}.items():
        (native.share / f"{name}.py").write_text(text)
    shutil.rmtree(native.share / "data", ignore_errors=True)
    run_steps(native, f"PATH=/usr/bin:$PATH; export OPSCOPE_SESSION_DIR=$PWD/data\n{script}")
    return native.share / "data"


def python_lines(session_dir):
    return {line for line in command_lines(session_dir) if line.startswith("python3")}


def test_programs_are_told_apart_and_their_secrets_reach_no_file(native):
    data = record(native, """
        echo 'python3 one.py --token=hunter2; python3 -m two hunter2
              python3 -c "import one # hunter2"; mkdir sub; cd sub; python3 ../two.py' >job
        operf sh job
    """)
    assert python_lines(data) == {"python3 one.py ...", "python3 -m two ...", "python3 ...",
                                  "python3 ../two.py"}
    assert b"hunter2" not in unpacked_bytes(data)


@pytest.mark.parametrize("recording", [
    "operf --pid=$! --duration=1", "operf --system-wide --duration=1",
    "opcontrol --start --duration=1; await is_paused; opcontrol --shutdown"])
def test_a_process_that_was_there_first_has_its_line(native, recording):
    data = record(native, f"""
        SPIN=100 python3 one.py hunter2 &
        await grep -q ^python3 /proc/$!/cmdline
        {recording}
    """)
    assert "python3 one.py ..." in python_lines(data)
    assert b"hunter2" not in unpacked_bytes(data)


def test_forks_too_short_to_be_read_inherit_the_line(native):
    data = record(native, "SPIN=0.005 operf python3 forks.py", forks="""
import os
for _ in range(60):
    if not os.fork():
        import one
        os._exit(0)
    os.wait()
""")
    assert command_lines(data).count("python3 forks.py") >= 60


def test_a_program_never_gets_the_line_of_the_one_that_it_becomes(native):
    data = record(native, "operf python3 first.py", first="""
import os, signal
os.kill(os.getppid(), signal.SIGSTOP)
os.execvp("python3", ["python3", "second.py"])
""", second="""
import os, one
os.execvp("python3", ["python3", "third.py"])
""", third="""
import os, signal
os.kill(os.getppid(), signal.SIGCONT)
import one
""")
    assert [line for line in command_lines(data) if "first" not in line] == ["python3 third.py"]


@pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="needs FUSE")
def test_an_argument_on_a_dead_file_system_holds_up_nothing(native):
    data = record(native, """
        mkdir /run/dead; exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none /run/dead
        operf sh -c 'python3 one.py /run/dead/file; python3 two.py'
    """)
    assert python_lines(data) == {"python3 two.py"}


def test_an_archive_keeps_the_lines_of_the_selected_processes_alone(native):
    record(native, """
        operf sh -c 'echo $$ >pid; python3 one.py; exec python3 two.py'
        oparchive --no-sources -x -o archive tgid:$(cat pid)
    """)
    assert python_lines(native.share / "archive") == {"python3 two.py"}


def test_a_trimmed_segment_keeps_its_lines(native):
    data = record(native, """
        SPIN=3 operf --frequency=20000 --max-overhead=100 python3 one.py
        cp data/samples/current/00000001.seg whole
        operf --append --max-size=64K true
    """)
    trimmed = data / "samples/current/00000001.seg"
    assert trimmed.stat().st_size < (native.share / "whole").stat().st_size
    assert python_lines(data) == {"python3 one.py"}
