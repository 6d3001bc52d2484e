# SPDX-License-Identifier: GPL-2.0-or-later
"""opreport --calls and the other tools on probe data; the library's limits and its failures."""

import os
import random
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support import REPOSITORY, WORKLOADS
from support.host import environment, execute
from support.probes import PROBED, Calls, calls_csv, library_folder

FIXTURES = REPOSITORY / "tests/fixtures/format-1"
MS = 1_000_000


@pytest.fixture(scope="module")
def library(native):
    return library_folder(native)


@pytest.fixture(scope="module")
def probed(native, library):
    return native.compile("probed.c", *PROBED, library / "libopprobe.a")


@pytest.fixture(scope="module")
def timers(native, library):
    return native.compile("probed_timers.c", *PROBED, library / "libopprobe.a")


@pytest.fixture
def run(tmp_path):
    """Runs a program in a fresh folder, and gives its default session dir."""
    def run(*command, **variables):
        run.done = execute(*command, cwd=tmp_path, env=variables)
        return tmp_path / "oprofile_data"
    return run


@pytest.fixture
def waiting(probed, tmp_path):
    with subprocess.Popen([probed, "waits"], cwd=tmp_path, env=environment(), bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as program:
        assert program.stdout.readline() == b"ready\n"
        yield program


def probe_file(session_dir: Path) -> Path:
    (file,) = session_dir.glob("samples/current/*.probe")
    return file


def keeper_of(session_dir: Path) -> int:
    return struct.unpack_from("<I", probe_file(session_dir).read_bytes(), 56)[0]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_gone(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_text_report_has_functions_timers_and_the_probes_cost(run, timers, tool):
    text = tool("opreport", "--calls", cwd=run(timers).parent).stdout
    assert re.search(r"^ +6 +53\.000 ms +9\.46 +53\.000 ms +8\.833 ms +probed_timers +work$", text,
                     re.M)
    assert re.search(r"^ +1( +50\.000 ms){7} +recursive_timer$", text, re.M)
    assert "Probe cost, taken out of the times" in text


def test_call_graph_puts_callers_above_and_callees_below(run, timers, tool):
    text = tool("opreport", "--calls", "-c", "-n", "-i", "work", cwd=run(timers).parent).stdout
    assert [line.split()[:1] + line.split("probed_timers")[1].split()
            for line in text.splitlines()[:-1]] == \
        [["1", "from", "main"], ["5", "from", "recursive"], ["6", "work"]]


def test_csv_has_functions_timers_and_arcs(run, timers):
    session_dir = run(timers)
    rows = {row["name"]: row for row in calls_csv(session_dir)}
    assert [rows["recursive"][key] for key in ("kind", "calls", "total", "self", "unit")] == \
        ["function", "6", str(50 * MS), "0", "ns"]
    assert [rows["request"][key] for key in ("kind", "calls", "min")] == ["timer", "1000", "1000"]
    assert all(None not in row and None not in row.values() for row in rows.values())
    arcs = {(row["caller"], row["callee"]): row for row in calls_csv(session_dir, "-c")}
    assert [arcs["recursive", "work"][key] for key in ("calls", "total")] == ["5", str(50 * MS)]


def test_rows_can_be_filtered_and_sorted(run, timers):
    def names(*options):
        return [row["name"] for row in calls_csv(session_dir, *options) if row["kind"] != "timer"]

    session_dir = run(timers)
    assert names("-t", "9") == ["spread", "work", "main"]
    assert names("-t", "9", "--inclusive", "-r") == ["work", "spread", "main"]
    assert names("-e", "main,work", "-s", "symbol") == \
        ["begin_elsewhere", "overlap", "recursive", "spread"]


@pytest.mark.parametrize("view", ["", "--separate=thread", "{ session:old } { }"])
def test_filters_keep_each_rows_figures_and_every_row_above_the_threshold(run, library, tmp_path,
                                                                          view):
    chance, names = random.Random(view), [f"f{i}(int, long)" for i in range(12)]
    for session in ("old", "current"):
        (tmp_path / "tree.cc").write_text(
            'static long now; extern "C" unsigned long opprobe_clock() { return now; }\n' + "".join(
                f"void f{i}(int, long) {{ now += {chance.randrange(1, 500)};"
                + "".join(f"f{j}(0, 0);" for j in chance.sample(range(i), min(i, 2))) + "}"
                for i in range(12)) + "int main() { f11(0, 0); f10(0, 0); }")
        run("g++", "tree.cc", *PROBED, library / "libopprobe.a", "-o", session)
        session_dir = run(f"./{session}", OPPROBE_SESSION=session)
    whole = calls_csv(session_dir, *view.split())
    sums = {side: sum(int(row[f"{side}self"]) for row in whole)
            for side in ("", "old_") if f"{side}self" in whole[0]}
    for _ in range(8):
        listed, option = chance.sample(names, 5), chance.choice(("-i", "-e"))
        percent = chance.choice((0, 3, 20, 50))
        assert calls_csv(session_dir, f"-t{percent}", option, ",".join(listed), *view.split()) == [
            row for row in whole if (row["name"] in listed) == (option == "-i") and
            any(100 * int(row[f"{side}total"]) >= percent * sums[side] for side in sums)]


def test_two_runs_of_two_builds_are_compared_by_name(run, probed, native, library, tool):
    rebuilt = native.compile("probed.c", *PROBED, library / "libopprobe.a", "-O1", output="rebuilt")
    run(probed, "calls", 100, OPPROBE_SESSION="old")
    session_dir = run(rebuilt, "calls", 150)
    both = ("{", "session:old", "}", "{", "}")
    rows = {row["name"]: row for row in calls_csv(session_dir, *both)}
    assert (rows["leaf"]["old_calls"], rows["leaf"]["calls"]) == ("100", "150")
    assert re.search(r"^ +100 +150 +\+50\.0% .* leaf$",
                     tool("opreport", "--calls", *both, cwd=session_dir.parent).stdout, re.M)
    changes = {change["name"]: change for change in Calls(session_dir, *both).json["changes"]}
    assert (changes["leaf"]["old"]["calls"], changes["leaf"]["new"]["calls"]) == (100, 150)


def test_runs_add_up_but_not_across_clocks(run, probed):
    run(probed, "calls", 1, OPPROBE_CLOCK="cpu")
    run(probed, "calls", 10)
    session_dir = run(probed, "calls", 100)
    calls = Calls(session_dir)
    assert calls.counts["leaf"] == 110 and "event:cpu" in calls.warnings
    assert Calls(session_dir, "event:cpu").counts["leaf"] == 1


def test_the_probes_cost_is_taken_out(run, probed):
    calls = Calls(run(probed, "calls", 100_000, OPPROBE_CLOCK="cpu"))
    assert calls.functions["main"]["total"] < calls.json["probe_cost"]["removed"]


def test_data_size_does_not_follow_the_number_of_calls(run, probed, tmp_path):
    for count in (1, 1_000_000):
        run(probed, "calls", count, OPSCOPE_SESSION_DIR=str(count))
    assert probe_file(tmp_path / "1").stat().st_size == \
        probe_file(tmp_path / "1000000").stat().st_size


def test_a_thousand_short_threads_share_tables_and_lose_nothing(run, probed):
    session_dir = run(probed, "churn")
    assert Calls(session_dir).counts["leaf"] == 3000
    groups = Calls(session_dir, "--separate=thread").json["groups"]
    assert len(groups) <= 260 and sum(group["threads"] for group in groups) == 1001


def test_waves_of_live_threads_take_over_the_tables_of_the_last(run, library, tmp_path):
    (tmp_path / "waves.c").write_text("""
        #include <pthread.h>
        #include "probe/opprobe.h"
        static pthread_barrier_t all;
        void counted(void) {}
        void skipped(void) {}
        void *work(void *unused) {
            opprobe_stop_thread(); skipped(); pthread_barrier_wait(&all);
            opprobe_start_all(); counted(); return unused;
        }
        int main(void) {
            pthread_t threads[400];
            pthread_barrier_init(&all, 0, 400);
            for (int wave = 0; wave < 3; wave++) {
                for (int i = 0; i < 400; i++) pthread_create(&threads[i], 0, work, 0);
                for (int i = 0; i < 400; i++) pthread_join(threads[i], 0);
            }
        }""")
    run("gcc", "waves.c", "-pthread", f"-I{REPOSITORY}", *PROBED, library / "libopprobe.a")
    session_dir = run("./a.out")
    assert Calls(session_dir).counts == {"main": 1, "work": 1200, "counted": 1200}
    groups = Calls(session_dir, "--separate=thread").json["groups"]
    assert sorted(group["threads"] for group in groups) == [1] + [3] * 400


def test_tables_grow_to_the_cap_and_count_what_overflows(run, library, tmp_path):
    names = [f"f{i}" for i in range(1500)]
    (tmp_path / "many.c").write_text(
        "".join(f"void {name}(void) {{}}\n" for name in names) +
        "int main(void) { for (int i = 0; i < 2; i++) {" + "();".join(names) + "(); } }")
    run("gcc", "many.c", *PROBED, library / "libopprobe.a")
    assert Calls(run("./a.out")).counts == {"main": 1, **dict.fromkeys(names, 2)}
    run("./a.out", OPPROBE_MAX_SIZE="64K", OPSCOPE_SESSION_DIR="capped")
    calls = Calls(tmp_path / "capped")
    assert probe_file(tmp_path / "capped").stat().st_size <= 65536
    assert sum(calls.counts.values()) == 3001
    assert f"{calls.counts['[overflow]']} calls are counted under [overflow]" in calls.warnings
    assert calls.functions["f0"]["at_least"] == "count time"


def test_a_running_program_is_read_up_to_its_latest_call(waiting, tmp_path):
    for count in (500, 1000):
        calls = Calls(tmp_path / "oprofile_data")
        assert (calls.counts["leaf"], calls.json["processes"][0]["state"]) == (count, "running")
        assert not calls.warnings
        waiting.stdin.write(b"\n")
        waiting.stdout.readline()


def test_the_program_keeps_its_threads_descriptors_and_children(waiting):
    assert os.listdir(f"/proc/{waiting.pid}/task") == [str(waiting.pid)]
    assert sorted(os.listdir(f"/proc/{waiting.pid}/fd")) == ["0", "1", "2"]
    assert "oprofile_data" not in Path(f"/proc/{waiting.pid}/maps").read_text()
    assert execute("pgrep", "-P", waiting.pid, check=False).stdout == ""


def test_killing_the_process_group_loses_nothing_and_leaves_no_keeper(waiting, tmp_path):
    keeper = keeper_of(tmp_path / "oprofile_data")
    os.killpg(waiting.pid, signal.SIGKILL)
    wait_until(lambda: has_gone(keeper))
    assert Calls(tmp_path / "oprofile_data").counts["leaf"] == 500


def test_killing_the_keeper_too_leaves_the_last_snapshot(waiting, tmp_path):
    session_dir = tmp_path / "oprofile_data"
    wait_until(lambda: probe_file(session_dir).stat().st_size > 256)
    keeper = keeper_of(session_dir)
    os.kill(keeper, signal.SIGKILL)
    waiting.kill()
    wait_until(lambda: has_gone(keeper))
    calls = Calls(session_dir)
    assert calls.counts["main"] == 1 and "snapshot from before their end" in calls.warnings
    assert calls.functions["main"]["at_least"] == "count time"


def test_a_killed_run_that_is_deleted_at_once_does_not_come_back(waiting, run, probed, tmp_path):
    keeper = keeper_of(tmp_path / "oprofile_data")
    os.kill(keeper, signal.SIGSTOP)
    try:
        waiting.kill()
        waiting.wait()
        shutil.rmtree(tmp_path / "oprofile_data")
        session_dir = run(probed, "calls", 7)
    finally:
        os.kill(keeper, signal.SIGCONT)
    wait_until(lambda: has_gone(keeper))
    assert Calls(session_dir).counts["leaf"] == 7


def test_a_stalled_writer_does_not_stall_the_program(waiting, tmp_path):
    keeper = keeper_of(tmp_path / "oprofile_data")
    os.kill(keeper, signal.SIGSTOP)
    try:
        waiting.communicate(b"\n" * 9, timeout=60)
        assert Calls(tmp_path / "oprofile_data").counts["leaf"] == 5000
    finally:
        os.kill(keeper, signal.SIGCONT)


@pytest.mark.parametrize("setting, complaint", [
    ("OPSCOPE_SESSION_DIR=/dev/null/data", "cannot write to /dev/null/data"),
    ("OPPROBE_CLOCK=sundial", "unknown OPPROBE_CLOCK=sundial"),
    ("OPPROBE_MAX_SIZE=lots", "bad OPPROBE_MAX_SIZE=lots"),
    ("ulimit -f 0;", "File too large"),
    ("ulimit -v 30000;", "nothing is recorded"),
    ("ulimit -n 4;", "saved only if the program exits normally"),
])
def test_a_failure_of_the_library_is_told_and_the_program_goes_on(run, probed, setting, complaint):
    run("sh", "-c", f"{setting} exec {probed} callback")
    assert complaint in run.done.stderr and int(run.done.stdout) > 0


def test_a_complaint_to_a_closed_pipe_does_not_kill_the_program(probed):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([probed, "calls", "1"], stderr=writing,
                          env={"OPSCOPE_SESSION_DIR": "/dev/null/data"})
    os.close(writing)
    assert done.returncode == 0


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_without_opprobe_the_macros_leave_no_code(run, compiler):
    def assembly(body):
        source = f'#include "probe/opprobe.h"\nint f(int x) {{ {body} return x; }}'
        return execute(compiler, "-x", "c" if compiler == "gcc" else "c++", f"-I{REPOSITORY}",
                       "-Wall", "-Wpedantic", "-Werror", "-S", "-o-", "-", input=source).stdout

    assert assembly("OPPROBE_SCOPE(a); OPPROBE_START(b); OPPROBE_STOP(b); opprobe_stop_all();") \
        == assembly("")


@pytest.mark.parametrize("flags", [
    "gcc -static", "gcc -no-pie -fno-pie", "gcc -O3 -flto", "gcc -Os -Wl,--build-id=none",
    "clang -O2"])
def test_other_ways_to_build_give_the_same_arcs(run, library, flags):
    run(*flags.split(), "-D_GNU_SOURCE", f"-I{REPOSITORY}", WORKLOADS / "probed.c", *PROBED,
        library / "libopprobe.a")
    run("./a.out", "jumps")
    run("./a.out", "clocks")
    calls = Calls(run("./a.out", "recursion"))
    assert calls.callers("fib") == {"recursion": 1, "fib": 21890}
    assert calls.callers("large_frame") == calls.callers("small_frame") == {"jumps": 100}
    assert calls.timers["nap"]["count"] == 1


def test_clang_exceptions_which_skip_the_exit_hooks_leave_callers_right(run, library):
    run("clang++", "-O2", f"-I{REPOSITORY}", WORKLOADS / "probed_cxx.cc", *PROBED,
        library / "libopprobe.a")
    calls = Calls(run("./a.out"))
    assert calls.callers("shop::apologise()") == calls.callers("shop::pay(int)") == {"main": 100}
    assert calls.timers["refusal"]["count"] == 100


def test_pkg_config_links_a_timer_that_a_shared_library_stops(run, library, tmp_path):
    flags = execute("pkg-config", "--cflags", "--libs", "opprobe",
                    env={"PKG_CONFIG_PATH": str(library / "pkgconfig")}).stdout.split()
    (tmp_path / "stop.c").write_text(
        "#include <opprobe.h>\nvoid stop(void) { OPPROBE_STOP(t); }\n"
        "__attribute__((destructor)) static void late(void) { OPPROBE_SCOPE(late); }")
    (tmp_path / "main.c").write_text(
        "#include <opprobe.h>\nvoid stop(void);\nint main(void) { OPPROBE_START(t); stop(); }")
    run("gcc", "-shared", "-fPIC", "stop.c", "-o", "libstop.so", *flags)
    run("gcc", "main.c", "-L.", "-lstop", *flags)
    timers = Calls(run("./a.out", LD_LIBRARY_PATH=f".:{library}")).timers
    assert (timers["t"]["count"], timers["t"]["stray_stops"], timers["late"]["count"]) == (1, 0, 1)
    assert re.findall(r"NEEDED.*\[(lib\w+)", execute("readelf", "-d", library / "libopprobe.so")
                      .stdout) == ["libc"]


@pytest.mark.parametrize("compiler", ["g++ -O0", "g++ -O2 -flto", "clang++ -O2"])
def test_a_timer_starts_in_a_cxx_template_and_stops_in_c(run, library, tmp_path, compiler):
    flags = ("-DOPPROBE", f"-I{REPOSITORY}/probe", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
    (tmp_path / "stop.c").write_text("#include <opprobe.h>\nvoid stop(void) { OPPROBE_STOP(t); }")
    (tmp_path / "main.cc").write_text(
        '#include <opprobe.h>\nextern "C" void stop();\n'
        "namespace { template <class T> void start() { OPPROBE_START(t); } }\n"
        "int main() { start<int>(); stop(); start<char>(); stop(); }")
    run("gcc", "-std=c89", "-c", "stop.c", *flags)
    run(*compiler.split(), "main.cc", "stop.o", *flags, library / "libopprobe.a")
    timer = Calls(run("./a.out")).timers["t"]
    assert (timer["count"], timer["stray_stops"]) == (2, 0)


def test_a_plugin_that_holds_the_library_can_be_closed(run, library, tmp_path):
    (tmp_path / "plugin.c").write_text(
        '#include "probe/opprobe.h"\nvoid entry(void) { OPPROBE_SCOPE(plugin); }')
    (tmp_path / "host.c").write_text(
        '#include <dlfcn.h>\nint main(void) { void *plugin = dlopen("./plugin.so", RTLD_NOW);'
        '((void (*)(void))dlsym(plugin, "entry"))(); return dlclose(plugin); }')
    run("gcc", "-shared", "-fPIC", "-DOPPROBE", f"-I{REPOSITORY}", "plugin.c", "-o", "plugin.so",
        library / "libopprobe.a")
    run("gcc", "host.c")
    assert Calls(run("./a.out")).timers["plugin"]["count"] == 1


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_survives_its_threads_and_loses_nothing(run, library, tmp_path,
                                                                    sanitizer):
    (tmp_path / "dies.c").write_text(
        "#include <pthread.h>\n#include <signal.h>\nvoid *work(void *p) { return p; }\n"
        "int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0);"
        "raise(SIGKILL); }")
    run("gcc", f"-fsanitize={sanitizer}", "dies.c", *PROBED, library / "libopprobe.a")
    session_dir = run("sh", "-c", "setarch -R ./a.out; echo $?")
    assert run.done.stdout == "137\n"
    assert Calls(session_dir).counts == {"main": 1, "work": 1}


def test_plain_opreport_points_to_the_probe_data(run, timers, tool):
    done = tool("opreport", cwd=run(timers).parent, check=False)
    assert done.returncode == 1 and "opreport --calls" in done.stderr


def test_a_reset_deletes_the_probe_data(native, probed):
    native.run("OPSCOPE_SESSION_DIR=reset ./probed calls 1; ls reset/samples/current/*.probe\n"
               "opcontrol --session-dir=reset --reset")
    assert not list((native.share / "reset").rglob("*.probe"))


def test_names_come_only_from_the_matching_binary(run, probed, timers, tmp_path):
    run("strip", probed, "-o", "probed")
    session_dir = run("./probed", "calls", 77)
    (tmp_path / "probed").unlink()
    shutil.copy(timers, tmp_path / "probed")
    calls = Calls(session_dir)
    assert "not the build that was profiled" in calls.warnings
    assert all(name.startswith("probed+0x") for name in calls.counts)
    assert Calls(session_dir, "-p", probed.parent).counts["leaf"] == 77


def test_an_archive_brings_the_names_along(run, probed, tool, tmp_path):
    run(shutil.copy(probed, tmp_path), "calls", 5)
    tool("oparchive", "-o", "packed", cwd=tmp_path)
    (tmp_path / "probed").unlink()
    assert Calls("/nonexistent", f"archive:{tmp_path}/packed").counts["leaf"] == 5


def gprof_calls(folder: Path, program: Path) -> dict[str, str]:
    graph = execute("gprof", "-b", "-q", program, cwd=folder).stdout
    return {name: calls for calls, name in re.findall(r"^\[.* ([\d+]+) +(\w+) \[", graph, re.M)}


@pytest.mark.parametrize("clock", ["wall", "none"])
def test_gprof_gets_the_true_counts(run, probed, tool, tmp_path, clock):
    run(probed, "threads", 1000, OPPROBE_CLOCK=clock)
    run(probed, "recursion", OPPROBE_CLOCK=clock)
    tool("opgprof", probed, cwd=tmp_path)
    counts = gprof_calls(tmp_path, probed)
    assert (counts["leaf"], counts["worker"], counts["fib"]) == ("8000", "8", "1+21890")


def test_gprof_gets_the_probes_times(run, timers, tool, tmp_path):
    run(timers)
    tool("opgprof", cwd=tmp_path)
    assert re.search(r" 0\.50 +1 +500\.50 +500\.50 +spread$",
                     execute("gprof", "-b", "-p", timers, cwd=tmp_path).stdout, re.M)


def test_beside_samples_gprof_gets_true_counts_and_timers_get_session_times(native, probed, tool):
    native.run("mkdir both; operf -d both -e TIMER:1000000 ./probed clocks")
    tool("opgprof", "--session-dir=both", probed, cwd=native.share)
    assert gprof_calls(native.share, probed)["sleeper"] == "1"
    nap = Calls(native.share / "both").timers["nap"]["slowest"][0]["session_ms"]
    before, during = (tool("opreport", "--session-dir=both", "--format=folded", f"time:{span}",
                           cwd=native.share, check=False).stdout
                      for span in (f"0-{nap - 1:.0f}", f"{nap + 1:.0f}-"))
    assert "spinner" in before and "spinner" not in during


def test_gprof_gets_true_counts_where_all_samples_are_the_kernels(native, probed, tool):
    native.run("mkdir kernel; operf -d kernel -e TIMER:100000:0:1:0 ./probed clocks")
    tool("opgprof", "--session-dir=kernel", probed, cwd=native.share)
    assert gprof_calls(native.share, probed)["sleeper"] == "1"


def test_damage_is_told_and_never_changes_a_count(run, probed, tool):
    session_dir = run(probed, "recursion")
    file, truth = probe_file(session_dir), Calls(session_dir).arcs
    whole = file.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
               for at in range(0, len(whole), 41)]
    for damaged in (*flipped, *(whole[:at] for at in range(0, len(whole), 150))):
        file.write_bytes(damaged)
        done = tool("opreport", "--calls", f"--session-dir={session_dir}", check=False)
        assert "warning" in done.stderr and done.returncode in (0, 1)
        if not done.returncode:
            calls = Calls(session_dir)
            assert calls.arcs.items() <= truth.items()
            assert all(row["at_least"] == "count time" for row in calls.functions.values())


def change_header(file: Path, offset: int, bits: int) -> None:
    data = bytearray(file.read_bytes())
    data[offset] |= bits
    checksum = 0xffffffff
    for (word,) in struct.iter_unpack("<I", data[20:256]):
        checksum = (checksum ^ word) * 0x9e3779b1 & 0xffffffff
        checksum ^= checksum >> 15
    struct.pack_into("<I", data, 16, checksum)
    file.write_bytes(data)


@pytest.mark.parametrize("offset, bits, function, timer, lines", [
    pytest.param(20, 16, "time", "time", (
        "6 >=53.000 ms ? >=53.000 ms ? probed_timers work",
        "1 >=50.000 ms ? ? ? ? ? ? recursive_timer"), id="failed clock"),
    pytest.param(128, 1, "count time", "", (
        ">=6 >=53.000 ms ? >=53.000 ms ? probed_timers work",
        "1" + " 50.000 ms" * 7 + " recursive_timer"), id="lost calls"),
    pytest.param(136, 1, "", "count time", (
        "6 53.000 ms 9.46 53.000 ms 8.833 ms probed_timers work",
        ">=1 >=50.000 ms" + " 50.000 ms" * 6 + " recursive_timer"), id="lost intervals"),
])
def test_a_gap_turns_the_figures_that_it_touches_into_lower_bounds(run, timers, tool, offset, bits,
                                                                   function, timer, lines):
    session_dir = run(timers)
    change_header(probe_file(session_dir), offset, bits)
    text = tool("opreport", "--calls", cwd=session_dir.parent).stdout
    assert set(lines) <= {" ".join(line.split()) for line in text.splitlines()}
    assert {(row["kind"], row["at_least"]) for row in calls_csv(session_dir)} == \
        {("function", function), ("timer", timer)}
    assert {row["at_least"] for row in calls_csv(session_dir, "-c")} == {function}


def test_only_the_process_with_the_gap_has_lower_bounds(run, probed):
    change_header(probe_file(run(probed, "calls", 5)), 128, 1)
    rows = calls_csv(run(probed, "calls", 7), "--separate=process", "-i", "leaf")
    assert {row["calls"]: row["at_least"] for row in rows} == {"5": "count time", "7": ""}


@pytest.mark.parametrize("size", [100, 256])
def test_a_change_from_a_run_that_lost_a_file_is_unknown(run, probed, tool, size):
    (file,) = run(probed, "calls", 5, OPPROBE_SESSION="old").glob("samples/old/*.probe")
    os.truncate(file, size)
    run(probed, "calls", 10, OPPROBE_SESSION="old")
    session_dir, both = run(probed, "calls", 15), ("{", "session:old", "}", "{", "}")
    assert re.search(r"^ +>=10 +15 +\? +>=.* \? +\? .* leaf$",
                     tool("opreport", "--calls", *both, cwd=session_dir.parent).stdout, re.M)
    assert {(row["old_at_least"], row["at_least"]) for row in calls_csv(session_dir, *both)} == \
        {("count time", "")}


def test_a_library_that_holds_ours_and_follows_libc_can_jump(run, library, tmp_path):
    (tmp_path / "inner.c").write_text(
        "#include <setjmp.h>\nint inner(void) { jmp_buf b; if (!setjmp(b)) longjmp(b, 1); "
        "return 0; }")
    (tmp_path / "outer.c").write_text("int inner(void); int outer(void) { return inner(); }")
    (tmp_path / "main.c").write_text("int outer(void); int main(void) { return outer(); }")
    run("gcc", "-shared", "-fPIC", "-Wl,-Bsymbolic", "inner.c", *PROBED, library / "libopprobe.a",
        "-o", "libinner.so")
    run("gcc", "-shared", "-fPIC", "outer.c", "-L.", "-linner", "-o", "libouter.so")
    run("gcc", "main.c", "-L.", "-louter", "-Wl,-rpath-link,.")
    assert Calls(run("./a.out", LD_LIBRARY_PATH=".")).counts == {"inner": 1}


def test_a_newer_format_is_refused_by_name(tool, tmp_path):
    shutil.copytree(FIXTURES / "probe-arm", tmp_path, dirs_exist_ok=True)
    file = probe_file(tmp_path)
    file.write_bytes(file.read_bytes()[:8] + struct.pack("<ii", 2, ~2) + file.read_bytes()[16:])
    done = tool("opreport", "--calls", f"--session-dir={tmp_path}", check=False)
    assert done.returncode == 1 and "probe format 2" in done.stderr and not done.stdout


@pytest.mark.parametrize("arch", ["arm", "arm64"])
def test_format_1_still_opens(tool, arch):
    folder = FIXTURES / f"probe-{arch}"
    done = tool("opreport", "--calls", "-c", f"--session-dir={folder}")
    assert done.stdout == (folder / "expected.txt").read_text()


@pytest.mark.parametrize("options, complaint", [
    (["session:absent"], "no probe data in"),
    (["thread:absent"], "no readable probe data matches"),
    (["time:1-2"], "not kept by time"),
    (["--tree"], "--calls is incompatible with --tree"),
    (["-c", "{", "session:old", "}", "{", "}"], "leave out -c"),
    (["--format=folded"], "text, csv, html, json"),
])
def test_requests_that_cannot_be_met_say_why(run, timers, tool, options, complaint):
    done = tool("opreport", "--calls", *options, cwd=run(timers).parent, check=False)
    assert done.returncode == 1 and complaint in done.stderr


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-pie"])
def test_dlclose_still_unloads(run, library, tmp_path, linking):
    (tmp_path / "plugin.c").write_text("int bump(void) { static int count; return ++count; }")
    (tmp_path / "host.c").write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\nint main(void) { for (int i = 0; i < 3; i++) {"
        'void *plugin = dlopen("./plugin.so", RTLD_NOW);'
        'printf("%d", ((int (*)(void))dlsym(plugin, "bump"))());'
        "if (dlclose(plugin) || dlerror()) return 1; } }")
    run("gcc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so")
    run("gcc", linking, "host.c", *PROBED, library / "libopprobe.a")
    assert Calls(run("./a.out")).counts == {"main": 1} and run.done.stdout == "111"
