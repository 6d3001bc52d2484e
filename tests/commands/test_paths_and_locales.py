# SPDX-License-Identifier: GPL-2.0-or-later
"""Every command takes paths with spaces and accents, and prints the same in any locale."""

import shutil

import pytest

from support import WORKLOADS
from support.host import execute

FOLDER = "mes données (été)"
PROGRAM = f"{FOLDER}/le café"
SOURCE = f"{FOLDER}/crème brûlée.c"
SESSION = f"--session-dir={FOLDER}/séance n°1"
REPORTS = [
    ("opreport",), ("opreport", "-l", "-t", "0.5"), ("opreport", "-c"), ("opreport", "--health"),
    ("opreport", "-lg", "--format=csv"), ("opreport", "--format=json"), ("opreport", "--xml"),
    ("opreport", "--format=html"), ("opreport", "--activity=50", "time:0.05s-0.25s"),
    ("opannotate", "-s"), ("opannotate", "-a", "-i", "scramble"),
]


@pytest.fixture(scope="module")
def run(native, tool):
    """Runs a command beside two recordings: operf's, and one that opcontrol has saved."""
    (native.share / FOLDER).mkdir()
    shutil.copy(WORKLOADS / "hot_line.c", native.share / SOURCE)
    execute("gcc", "-O2", "-g", "-o", PROGRAM, SOURCE, cwd=native.share)
    native.run(f"""
        mkdir "{SESSION.partition('=')[2]}"
        operf "{SESSION}" -e TIMER:1000000 "./{PROGRAM}" 300
        opcontrol "{SESSION}-bis" --image="$PWD/{PROGRAM}" --event=TIMER:1000000
        opcontrol --start
        "./{PROGRAM}" 200
        opcontrol --save="déjà vu"
        opcontrol --shutdown
        opcontrol --status >status
        ocount -b -e PAGE_FAULTS -f "{FOLDER}/comptés.csv" "./{PROGRAM}" 1""")
    return lambda *words, **options: tool(*words, cwd=native.share, **options).stdout


def test_reports_name_and_select_the_program(run):
    assert "le café" in run("opreport", SESSION)
    for spec in (f"./{PROGRAM}", "image:*/le café", "process:le café"):
        assert "scramble" in run("opreport", SESSION, "-l", spec)
    assert "crème brûlée.c:" in run("opreport", SESSION, "-lg")


def test_saved_settings_and_sessions_keep_their_names(run, native):
    assert f"Image filter: {native.share / PROGRAM}\n" in native.read("status")
    assert "scramble" in run("opreport", f"{SESSION}-bis", "-l", "session:déjà vu")


def test_output_files_are_written(run, native):
    run("opreport", SESSION, "-l", "-o", f"{FOLDER}/résumé 1")
    run("opgprof", SESSION, "-o", f"{FOLDER}/gmön out", f"./{PROGRAM}")
    run("opannotate", SESSION, "-s", "-o", f"{FOLDER}/annoté 1")
    assert "scramble" in native.read(f"{FOLDER}/résumé 1")
    assert "scramble" in execute("gprof", "-bp", PROGRAM, f"{FOLDER}/gmön out",
                                 cwd=native.share).stdout
    assert "the hot line" in native.read(f"{FOLDER}/annoté 1/{native.share}/{SOURCE}")
    assert native.read(f"{FOLDER}/comptés.csv").startswith("PAGE_FAULTS,")


def test_an_archive_is_read_back(run):
    run("oparchive", SESSION, "-o", f"{FOLDER}/archivé 1")
    assert "the hot line" in run("opannotate", "-s", f"archive:{FOLDER}/archivé 1")


def test_a_recording_of_perf_is_imported(run, native):
    shutil.copy(WORKLOADS.parent / "fuzz/corpus/perf_data/file", native.share / FOLDER / "pérf 1")
    run("opimport", f"{FOLDER}/pérf 1", f"{SESSION}-importée")
    assert "samples kept: 5\n" in run("opreport", f"{SESSION}-importée", "--health")


@pytest.fixture(scope="module")
def turkish(tmp_path_factory):
    """It has a decimal comma, an 8-bit character set, and a capital of i that is not I."""
    folder = tmp_path_factory.mktemp("locales")
    execute("localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR")
    env = {"LOCPATH": str(folder), "LC_ALL": "tr_TR"}
    assert execute("/usr/bin/printf", "%.1f", "1", env=env).stdout == "1,0"
    return env


@pytest.mark.parametrize("words", REPORTS, ids=" ".join)
def test_a_report_is_the_same_in_any_locale(run, turkish, words):
    assert run(*words, SESSION, env=turkish) == run(*words, SESSION, env={"LC_ALL": "C"}) != ""


def test_event_names_take_any_case_in_any_locale(tool, turkish):
    assert tool("ophelp", "--cpu-type=cortex-a53", "inst_retired", env=turkish).stdout == "8\n"
