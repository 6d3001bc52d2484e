# SPDX-License-Identifier: GPL-2.0-or-later
"""Two profiles against each other, and one event against another."""

import random

import pytest

from support.pickle_session import (BRINE, CHOP, COOK, CYCLES, MAIN, PICKLE, SEAL, SOAK, STIR,
                                    parse_csv, pickling)
from support.sessions import AT_TICK, Event, Image, Session, Thread

REPEATS = ("{", "session:a0,a1,a2", "}", "{", "session:b0,b1,b2", "}")
BEFORE_AND_AFTER = ("{", "session:previous", "}", "{", "}")
REBUILT = Image(PICKLE.path, build_id=b"rebuilt")
INSTRUCTIONS = Event("INSTRUCTIONS", 1000, "INST_RETIRED")


def compare(tool, *words):
    rows = parse_csv(tool("opreport", "--compare", "--format=csv", *words).stdout)
    return {row["symbol"]: row for row in rows}


@pytest.fixture
def rebuilt(tmp_path):
    """After `pickling`: chop is twice as fast, brine_soak is gone and seal is new."""
    cook = Thread("pickle", 500, REBUILT)
    pickling().write(tmp_path, "previous")
    return (Session(CYCLES).add(50, cook, REBUILT.function("chop", 0x3000))
            .add(50, cook, REBUILT.function("stir", 0x1100))
            .add(25, cook, REBUILT.function("seal", 0x1200)).write(tmp_path))


def test_differential_table_has_oprofile_s_layout(tool, rebuilt):
    assert tool("opreport", rebuilt, "-l", *BEFORE_AND_AFTER).stdout.splitlines()[2:] == [
        "samples  %        diff %    image name               symbol name",
        "50       40.0000  -20.0000  pickle                   chop",
        "50       40.0000  +60.0000  pickle                   stir",
        "40       ---      ---       libbrine.so              brine_soak",
        "25       20.0000  +++       pickle                   seal",
        "10       ---      ---       kallsyms                 sys_write"]
    assert "chop" not in tool("opreport", rebuilt, "-lt", "21", *BEFORE_AND_AFTER).stdout
    common = tool("opreport", rebuilt, "-ln", "lib-image:*/pickle", "{", "session:previous", "}",
                  "{}")
    assert common.stdout.splitlines()[1] == "50       40.0000  +20.0000  stir"


def test_differential_table_as_csv(tool, rebuilt):
    rows = parse_csv(tool("opreport", rebuilt, "-l", "--format=csv", *BEFORE_AND_AFTER).stdout)
    assert [(row["symbol"], row["old_samples"], row["samples"], row["diff_percent"])
            for row in rows[1:4]] == [("stir", "50", "50", "60.0000"),
                                      ("brine_soak", "40", "0", "-100.0000"),
                                      ("seal", "0", "25", "")]


def test_differential_table_needs_the_same_events_and_counts(tool, tmp_path):
    pickling().write(tmp_path, "previous")
    option = Session(Event("CPU_CYCLES", 7500)).add(1, COOK, CHOP).write(tmp_path)
    done = tool("opreport", option, "-l", *BEFORE_AND_AFTER, check=False)
    assert done.returncode == 1 and "profile classes are incompatible" in done.stderr


def test_comparison_shows_that_a_larger_share_can_be_no_change(tool, rebuilt):
    rows = compare(tool, rebuilt, *BEFORE_AND_AFTER)
    assert [rows["stir"][key] for key in ("change", "old_percent", "new_percent", "verdict")] == [
        "0.0", "25.0000", "40.0000", ""]
    assert (rows["chop"]["change_percent"], rows["chop"]["verdict"]) == ("-50.0000", "down")
    assert float(rows["[total]"]["change"]) == -75 * CYCLES.count
    text = tool("opreport", rebuilt, "--compare", *BEFORE_AND_AFTER).stdout
    assert "only sampling noise is known" in text
    assert text.splitlines()[5].split() == ["50000000", "25000000", "-25000000", "12002279",
                                            "-50.00", "50.00", "40.00", "down", "pickle", "chop"]


def test_functions_pair_across_a_rebuild_that_renames_and_moves_them(tool, tmp_path):
    program, library = Image("/tmp/pickle-fast"), Image("/opt/libbrine.so.2")
    cook = Thread("pickle-fast", 7, program)
    (Session().add(10, COOK, CHOP).add(5, COOK, SOAK).add(3, COOK, BRINE.function("", 0x700))
     .write(tmp_path, "previous"))
    option = (Session().add(6, cook, program.function("chop.isra.0", 0x100))
              .add(4, cook, program.function("chop.cold", 0x200))
              .add(5, cook, library.function("brine_soak", 0x900))
              .add(3, cook, library.function("", 0x1700)).write(tmp_path))
    rows = compare(tool, option, *BEFORE_AND_AFTER)
    assert {name: row["change"] for name, row in rows.items()} == dict.fromkeys(
        ["[total]", "chop", "brine_soak", "(no symbols)"], "0.0")


def test_the_interval_of_repeats_is_welch_s(tool, tmp_path):
    for side, totals in (("a", (100_000, 110_000, 120_000)), ("b", (80_000, 90_000, 100_000))):
        for i, total in enumerate(totals):
            option = Session(Event("CPU_CYCLES", 1)).add(total, COOK, MAIN, CHOP).write(
                tmp_path, f"{side}{i}")
    row = compare(tool, option, *REPEATS)["chop"]
    margin = 2.7764 * 10_000 * (2 / 3)**0.5  # t for 4 degrees of freedom
    assert float(row["change_low"]) == pytest.approx(-20_000 - margin, abs=1)
    assert float(row["change_high"]) == pytest.approx(-20_000 + margin, abs=1)
    assert row["verdict"] == ""
    assert compare(tool, option, "--inclusive", *REPEATS)["main"]["change"] == "-20000.0"
    assert "only sampling noise" not in tool("opreport", option, "--compare", *REPEATS).stdout


def noisy_runs(directory, generator, gain=0.0):
    """Runs differ by 2% as a whole, and each count by its root."""
    for name in ("a0", "a1", "a2", "b0", "b1", "b2"):
        session, speed = Session(), generator.gauss(1, 0.02)
        for function, mean in ((CHOP, 6000), (STIR, 3000), (SEAL, 900), (SOAK, 100)):
            mean *= speed * (1 - gain if function == STIR and name[0] == "b" else 1)
            session.add(round(generator.gauss(mean, mean**0.5)), COOK, function)
        option = session.write(directory, name)
    return option


def test_a_program_seldom_differs_from_itself(tool, tmp_path):
    generator = random.Random(1)
    trials = [compare(tool, noisy_runs(tmp_path / str(i), generator), *REPEATS) for i in range(100)]
    assert sum(rows["[total]"]["verdict"] != "" for rows in trials) <= 10


def test_a_planted_gain_is_found_in_its_function(tool, tmp_path):
    generator = random.Random(2)
    trials = [compare(tool, noisy_runs(tmp_path / str(i), generator, gain=0.1), *REPEATS)
              for i in range(20)]
    assert sum(rows["stir"]["verdict"] == "down" for rows in trials) >= 16
    assert sum(rows[name]["verdict"] in ("up", "down") for rows in trials
               for name in ("chop", "seal", "brine_soak")) <= 3


def test_comparison_warns_of_what_else_differs(tool, tmp_path):
    cpus = ("cortex-a53", "cortex-a72")
    pickling(Event("BR_MIS_PRED"), cpus=cpus).write(tmp_path, "previous")
    option = (Session(CYCLES, cpus=cpus, governor="powersave").add(1, COOK, CHOP)
              .add(1, COOK, CHOP, cpu=1).write(tmp_path))
    told = tool("opreport", option, "--compare", *BEFORE_AND_AFTER).stderr
    assert "only the old profile counted BR_MIS_PRED" in told
    assert "governors differ: performance in " in told
    assert ("mix of core types differs: CPU_CYCLES was cortex-a53 100.0%, cortex-a72 0.0%, "
            "and is cortex-a53 50.0%, cortex-a72 50.0%") in told
    assert "warning" not in tool("opreport", option, "--compare", "{", "cpu:all", "}", "{}").stderr


def test_ratios_are_apart_for_each_core_type(tool, tmp_path):
    option = (Session(Event("CPU_CYCLES"), INSTRUCTIONS, Event("BR_MIS_PRED", 10, core_types=2),
                      cpus=("cortex-a53", "cortex-a72"))
              .add(400, COOK, CHOP).add(200, COOK, CHOP, event=1)
              .add(100, COOK, CHOP, cpu=1).add(200, COOK, CHOP, cpu=1, event=1)
              .add(100, COOK, CHOP, cpu=1, event=2)
              .add(300, COOK, STIR, cpu=1).add(30, COOK, STIR, cpu=1, event=1).write(tmp_path))
    assert [line.split() for line in tool("opreport", option, "--ratios", "-n").stdout.splitlines()
            ] == [["400", "100.000", "0.500", "n/a", "-", "[total]"],
                  ["400", "100.000", "0.500", "n/a", "pickle", "chop"],
                  ["400", "100.000", "0.575", "4.348", "-", "[total]"],
                  ["300", "75.0000", "0.100?", "0.000?", "pickle", "stir"],
                  ["100", "25.0000", "2.000", "5.000", "pickle", "chop"]]
    rows = parse_csv(tool("opreport", option, "--ratios", "--format=csv").stdout)
    of_chop = [row for row in rows if row["symbol"] == "chop"]
    assert [(row["core"], row["ratio"], row["value"]) for row in of_chop] == [
        ("cortex-a53", "IPC", "0.5"), ("cortex-a53", "BR_MIS_PRED/kinst", "n/a"),
        ("cortex-a72", "IPC", "2"), ("cortex-a72", "BR_MIS_PRED/kinst", "5")]


def test_without_instructions_misses_are_per_thousand_cycles(tool, tmp_path):
    option = pickling(Event("DCACHE_MISS", 7500)).add(200, COOK, CHOP, event=1).write(tmp_path)
    lines = tool("opreport", option, "--ratios").stdout.splitlines()
    assert lines[-6].split()[2] == "DCACHE_MISS/kcycle"
    assert lines[-4].split() == ["100", "50.0000", "30.000", "pickle", "chop"]


def test_no_ratio_is_derived_from_events_that_do_not_belong_together(tool, tmp_path):
    def refusal(*words):
        done = tool("opreport", "--ratios", *words, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        return done.stderr

    def record(name, *events, flags=0):
        session = Session(*events)
        for i in range(len(events)):
            session.add(9, COOK, CHOP, event=i, flags=flags)
        return session.write(tmp_path, name)

    assert "read at timer ticks" in refusal(record("current", CYCLES, INSTRUCTIONS, flags=AT_TICK))
    record("modes", CYCLES, Event("INST_RETIRED", kernel=False))
    record("both", CYCLES, INSTRUCTIONS)
    option = record("cycles", CYCLES)
    for sessions in ("modes", "cycles", "both,cycles"):
        assert "from the same runs and modes" in refusal(option, f"session:{sessions}")
