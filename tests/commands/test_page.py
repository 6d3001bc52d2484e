# SPDX-License-Identifier: GPL-2.0-or-later
"""The report page, used in headless Chromium. Its figures must be those of the text report."""

import base64
import csv
import gzip
import io
import json
import re
import shlex

import pytest
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from support import PROGRAMS
from support.browser import Browser, missing_program
from support.causes import planted
from support.examples import APP, HOSTILE_NAMES, hostile_everywhere, player
from support.probes import PROBED, Calls
from support.perf_data import PerfData
from support.reports import parse_folded, parse_sentences
from support.sessions import Session, Thread


@pytest.fixture(scope="module")
def browser():
    if program := missing_program():
        pytest.skip(f"needs {program}")
    with Browser() as started:
        yield started


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    directory = tmp_path_factory.mktemp("player")
    player(decode_samples=200).write(directory, "before")
    return player().write(directory)


@pytest.fixture
def open_page(browser, tool, tmp_path):
    """Whatever a test then does, the console stays empty and nothing is fetched."""
    path = tmp_path / "report.html"

    def open_report(*arguments):
        tool("opreport", "--format=html", "-o", path, *arguments)
        return browser.open(path)

    browser.requests()
    yield open_report
    assert browser.console() == []
    assert {url for url in browser.requests() if not url.startswith("data:")} == {path.as_uri()}


@pytest.fixture
def page(open_page, session):
    return open_page(session)


@pytest.fixture
def as_text(tool):
    """Runs the page's command line, with another view if one is given."""
    def run(page, *view, format="csv"):
        words = shlex.split(page.text("#command"))
        if view:
            words = [word for word in words if word not in ("-l", "--inclusive")] + list(view)
        text = tool(*words, f"--format={format}").stdout
        return parse_folded(text) if format == "folded" else list(csv.DictReader(io.StringIO(text)))
    return run


@pytest.fixture
def agrees(as_text):
    """Asserts that the table of functions is the text report, and returns their names."""
    def check(page):
        events = page.texts("#event option")
        shown = {(name, events[event]): [number(cell) for cell in costs[2 * event:2 * event + 2]]
                 for name, _, *costs in page.rows("#functions") for event in range(len(events))}
        wanted = {(row["symbol"].lstrip("'"), row["event"]):
                  [int(row["samples"]), int(row["inclusive_samples"])] for row in as_text(page)}
        assert without_zeros(shown) == without_zeros(wanted) != {}
        return {name for name, _ in without_zeros(shown)}
    return check


def without_zeros(costs):
    return {key: pair for key, pair in costs.items() if any(pair)}


def number(text):
    return int(re.search(r"[+−]?\d[\d,]*", text)[0].replace(",", "").replace("−", "-"))


def pick(page, grouping, *labels):
    page.find("#grouping button", grouping).click()
    for label in labels:
        page.find("#series .label", label).click()


def test_the_whole_profile_agrees_with_the_text_report(page, agrees):
    assert len(agrees(page)) == 8
    assert "100,000 CPU_CYCLES (not time)" in page.text("#unit")


def test_each_function_has_the_cause_that_the_text_report_gives(open_page, tool, tmp_path):
    option = planted().write(tmp_path)
    sentences = parse_sentences(tool("opreport", option, "--metrics").stdout)
    del sentences["[total]:"]
    shown = {row[0]: row[-1] for row in open_page(option).rows("#functions")}
    assert len(sentences) == 5 and shown == {**sentences, "main": ""}


def test_a_drag_selects_a_time_and_all_else_follows(page, agrees, as_text):
    page.drag(0.1, 0.25)
    start, end = map(int, re.search(r"time:(\d+)-(\d+)", page.text("#command")).groups())
    assert (start, end) == pytest.approx((300, 750), abs=10)
    assert agrees(page) == {"main", "load", "walk", "draw", "sys_read"}
    samples = as_text(page, "-l", format="folded").samples
    assert number(page.text("#selected")) == number(page.text("#frame")) == samples
    assert page.texts("#series .label") == ["loader", "app"]
    assert "decode" not in page.texts(".frame")

    page.find("#magnify").click()
    page.drag(0.5, 0.9)
    assert float(page.find("#from").get_property("value")) == pytest.approx(525, abs=10)
    agrees(page)
    page.find("#clear").click()
    assert "time:" not in page.text("#command") and len(agrees(page)) == 8


@pytest.mark.parametrize("grouping, labels, spec", [
    ("Thread", ["loader", "app"], "thread:loader,app"),
    ("Thread", ["worker (13)"], "tid:13"),
    ("Thread", ["[idle]"], "tid:0"),
    ("Process", ["logger (20)"], "process:logger"),
    ("Image", ["libcodec.so"], "lib-image:/usr/lib/libcodec.so"),
    ("CPU", ["CPU 1"], "cpu:1"),
])
def test_a_pick_agrees_with_its_command_line(page, agrees, grouping, labels, spec):
    pick(page, grouping, *labels)
    assert spec in shlex.split(page.text("#command"))
    agrees(page)


@pytest.mark.parametrize("threads, bucket_ms", [(250, 1), (251, 4)])
def test_time_is_coarsened_only_until_the_cells_fit(open_page, tmp_path, agrees, threads,
                                                    bucket_ms):
    """1,200,000 cells fit. Intervals of 2 ms merge none of these samples, and 4 ms merges pairs."""
    session = Session()
    for tid in range(1, threads + 1):
        for half in range(2):
            session.add(2400, Thread(f"pool{tid % 2}", tid),
                        APP.function(f"step{tid % 3 + half}", 0x1000 * (1 + tid % 3 + half)),
                        at_ms=4800 * half, step_us=2000)
    page = open_page(session.write(tmp_path))
    packed = re.search(r'id="tables">([^<]*)', (tmp_path / "report.html").read_text())[1]
    tables = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert tables["sides"][0]["bucket_ms"] == bucket_ms
    assert number(page.text("#selected")) == 4800 * threads
    page.drag(0.2, 0.6)
    assert len(agrees(page)) == 4


def test_core_types_have_a_tab_where_there_are_several(open_page, session, tmp_path, agrees):
    tabs = ["Thread", "Process", "Image", "CPU", "Core type"]
    assert open_page(session).texts("#grouping button:not([hidden])") == tabs[:-1]
    mixed = Session(cpus=("cortex-a53", "cortex-a72", "cortex-a72"))
    for cpu in range(3):
        mixed.add(10, Thread("app", 1, APP), APP.function(f"on_{cpu}", cpu << 12), cpu=cpu)
    page = open_page(mixed.write(tmp_path))
    assert page.texts("#grouping button:not([hidden])") == tabs
    pick(page, "Core type", "cortex-a72")
    assert agrees(page) == {"on_1", "on_2"}


def test_picks_and_drags_narrow_what_the_page_was_made_from(open_page, session, agrees):
    page = open_page(session, "time:500-1100,1500-2200", "thread:w*,app", "-e", "draw")
    agrees(page)
    page.drag(0.2, 0.8)
    pick(page, "CPU", "CPU 0")
    pick(page, "Thread", "worker (13)")
    assert re.search(r"time:\d+-1100,1500-\d+ ", page.text("#command"))
    assert agrees(page) == {"main", "decode", "filter"}


def test_an_import_shows_an_unknown_cpu_and_date_as_unknown(open_page, tool, tmp_path, agrees):
    for has_cpus in (False, True):
        data = PerfData(cpus=has_cpus)
        data.map(7, f"/lib/{has_cpus}.so", 0x10000, 0x1000)
        data.sample(7, 0x10010, 1)
        (tmp_path / "perf.data").write_bytes(data.file())
        tool("opimport", tmp_path / "perf.data", f"--session-dir={tmp_path}", "--append")
    page = open_page(f"--session-dir={tmp_path}")
    assert "date unknown" in page.text("#facts")
    pick(page, "CPU", "Unknown CPU")
    assert agrees(page) == {"/lib/False.so"}


def test_a_filter_leaves_the_costs_of_a_caller_whole(open_page, session):
    whole = [row for row in open_page(session).rows("#functions") if row[0] == "main"]
    assert open_page(session, "-i", "main").rows("#functions") == whole != []


def test_a_renamed_thread_is_picked_under_one_name(open_page, tmp_path, agrees):
    first, second = APP.function("first", 0x100), APP.function("second", 0x200)
    session = Session().add(10, Thread("a", 1), first).add(20, Thread("b", 1), second)
    page = open_page(session.add(40, Thread("a", 2), second).write(tmp_path))
    pick(page, "Thread", "a (1)")
    assert agrees(page) == {"first"}


def test_the_legends_filter_picks_by_wildcard(page, agrees):
    page.find("#legend-filter").send_keys("lo*er", Keys.ENTER)
    assert "thread:loader,logger" in page.text("#command")
    agrees(page)


def test_zoom_gives_a_frame_the_width_and_its_cost(page, as_text):
    stacks = as_text(page, "-l", format="folded")
    page.find(".frame", "load").click()
    assert number(page.text("#frame")) == pytest.approx(
        stacks.where(lambda stack: stack.has("main", "load")).samples, abs=1)
    width = page.find(".frame", "all").size["width"]
    assert page.find(".frame", "load").size["width"] == width
    assert 100 * page.find(".frame", "sys_read").size["width"] / width == pytest.approx(
        stacks.thread("loader").percent("sys_read_[k]"), abs=0.5)
    assert "decode" not in page.texts(".frame") and page.text("#chosen") == "load"
    page.find("#unzoom").click()
    assert "decode" in page.texts(".frame")


def test_a_frame_too_narrow_for_its_name_can_be_clicked(open_page, tmp_path):
    main, thread = APP.function("main", 0x1000), Thread("app", 1, APP)
    session = Session().add(10, thread, main, APP.function("brief", 0x2000))
    page = open_page(session.add(990, thread, main, APP.function("long", 0x3000)).write(tmp_path))
    assert "brief" not in page.texts(".frame")
    above = page.find(".frame", "main")
    ActionChains(page.driver).move_to_element_with_offset(
        above, 5 - above.size["width"] // 2, 20).click().perform()
    assert page.text("#chosen") == "brief" and number(page.text("#frame")) == 10


def test_a_long_table_starts_with_the_right_rows_and_breaks_ties_by_total(open_page, tmp_path):
    session, thread = Session(), Thread("app", 1, APP)
    for cost in range(1, 61):
        session.add(cost, thread, APP.function(f"outer{cost}", 0x1000 * cost),
                    APP.function(f"inner{cost}", 0x1000 * cost + 0x800))
    page = open_page(session.write(tmp_path))
    assert [row[0] for row in page.rows("#functions")] == [f"inner{n}" for n in range(60, 10, -1)]
    page.find("#functions th button", "Self").click()
    assert [row[0] for row in page.rows("#functions")] == [f"outer{n}" for n in range(1, 51)]


def test_the_inverted_graph_starts_from_self_costs(page, as_text):
    own = {row["symbol"]: int(row["samples"]) for row in as_text(page)
           if row["event"] == "CPU_CYCLES"}
    page.find("#direction button", "Inverted").click()
    page.find(".frame", "filter").click()
    assert number(page.text("#frame")) == own["filter"]
    assert sorted(page.texts(".frame")) == ["[truncated]", "all", "decode", "filter", "main"]


@pytest.mark.parametrize("text, names", [("WALK", {"walk"}), ("^d", {"draw", "decode"}),
                                         ("(", set())])
def test_search_counts_each_matching_stack_once(page, as_text, text, names):
    stacks = as_text(page, "-l", format="folded").where(lambda stack: names & {*stack.frames})
    page.find("body").send_keys("/")
    page.press(text)
    assert number(page.text("#matched")) == pytest.approx(stacks.samples, abs=2)
    assert {row[0] for row in page.rows("#functions")} == set(page.texts(".match")) == names


def test_sorting_gives_the_order_of_the_text_report(page, as_text):
    def order(*view):
        return [row["symbol"] for row in as_text(page, "event:CPU_CYCLES", *view)]

    def shown():
        return [row[0] for row in page.rows("#functions")]

    assert shown()[:6] == order("-l")
    page.find("#functions th button", "CPU_CYCLES\nTotal").click()
    assert shown() == order("-l", "--inclusive")
    page.find("#functions th button", "Function").click()
    assert shown() == order("-l", "--inclusive", "--sort=symbol")
    page.press(Keys.ENTER)
    assert shown() == order("-l", "--inclusive", "--sort=symbol", "-r")


def test_callers_and_callees_are_those_of_the_call_graph(page, as_text):
    page.find("#event option", "L1D_CACHE_REFILL").click()
    page.find("#functions td", "walk").click()
    arcs = {(row["symbol"], row["callee"]): int(row["samples"]) for row in as_text(page, "-c")
            if row["event"] == "L1D_CACHE_REFILL" and row["callee"] != "[self]"}
    assert {name: number(cost) for name, cost in page.rows("#callers")} == {
        caller: cost for (caller, callee), cost in arcs.items() if callee == "walk"} != {}
    assert {name: number(cost) for name, cost in page.rows("#callees")} == {
        callee: cost for (caller, callee), cost in arcs.items() if caller == "walk"}
    assert "binary was not found" in page.text("#listing-title")


def test_the_keyboard_selects_zooms_and_chooses(page, agrees):
    page.find("#plot").send_keys(Keys.RIGHT, Keys.RIGHT, Keys.SHIFT + Keys.RIGHT)
    assert "time:150-450" in page.text("#command")
    agrees(page)
    page.find("#flame").send_keys(Keys.DOWN, Keys.DOWN, Keys.LEFT, Keys.ENTER)
    assert page.text("#chosen") == "draw" and "load" not in page.texts(".frame")
    page.press(Keys.ESCAPE)
    assert "load" in page.texts(".frame")
    page.find("#functions tbody tr").send_keys(Keys.DOWN)
    page.press(Keys.ENTER)
    assert page.text("#chosen") == page.rows("#functions")[1][0]


def test_gaps_and_marks_are_shown(page):
    assert page.text("#gaps").startswith("Gaps: 40 of 2290 stacks")  # the worst
    assert any("25 samples were lost" in line for line in page.texts("#warnings li"))
    assert any("truncated in /usr/lib/libcodec.so" in line for line in page.texts("#warnings li"))
    assert page.texts("#overlay .mark") == ["first frame"] and page.find("#overlay .loss")


def test_the_theme_follows_the_system_and_the_page_fits_a_laptop(open_page, session, browser):
    def brightness():
        return number(browser.run("return getComputedStyle(document.body).backgroundColor"))

    browser.prefer_scheme("dark")
    page = open_page(session)
    assert brightness() < 40
    page.find("#theme").click()
    assert brightness() > 220
    assert page.run("return document.body.scrollWidth <= innerWidth")
    browser.prefer_scheme("light")


def test_a_comparison_shows_what_changed(open_page, session, as_text):
    page = open_page(session, "{", "session:before", "}", "{", "session:current", "}")
    changes = {row["symbol"]: float(row["change"]) / 100000 for row in as_text(page)
               if row["event"] == "CPU_CYCLES"}
    name, _, change, old, new, *_ = page.rows("#functions")[0]
    assert (name, number(change)) == ("decode", round(changes["decode"]))
    colour = page.find(".frame", "decode").value_of_css_property("background-color")
    red, _, blue = map(int, re.findall(r"\d+", colour)[:3])
    assert red > 2 * blue

    page.find("#side button", "Old profile").click()
    page.drag(0.05, 0.2)
    assert re.search(r"\{ time:\d+-\d+ session:before \} \{ session:current \}",
                     page.text("#command"))
    assert {row[0]: number(row[3]) for row in page.rows("#functions")}["decode"] == 0


def test_hostile_names_are_text_and_can_be_picked(open_page, tmp_path, agrees):
    page = open_page(hostile_everywhere().write(tmp_path))
    shown = set(HOSTILE_NAMES.values())
    assert set(page.texts("#series .label")) == set(page.texts("#overlay .mark")) == shown
    assert {row[0] for row in page.rows("#functions")} == set(page.texts(".frame")) - {"all"} \
        == {"main", *shown}
    assert page.texts("b") == []
    for name in shown:
        pick(page, "Thread", name)
        assert agrees(page) == {"main", name}
        page.find("#clear").click()


@pytest.fixture(scope="module")
def recorded(native):
    native.compile("phases.c", "-pthread")
    native.run("operf -e TIMER:2000000 --off-cpu ./phases")
    return f"--session-dir={native.share}/oprofile_data"


def test_source_lines_follow_the_selection(open_page, recorded):
    page = open_page(recorded)
    page.find("#functions td", "parse_tokens").click()
    whole = number(page.text("#chosen-image").split("self")[1])
    costs = {text.strip(): cost for cost, _, text in page.rows("#listing") if cost}
    assert "phases.c" in page.text("#listing-title")
    assert number(costs["work_until(PHASE_MS, 5);"]) == pytest.approx(whole, abs=2) != 0
    pick(page, "Thread", "reader")
    assert not any(cost for cost, *_ in page.rows("#listing"))


def test_a_binary_without_source_shows_its_instructions(open_page, native):
    native.compile("phases.c", "-pthread", "-g0", output="bare")
    native.run("mkdir plain; operf -d plain -e TIMER:2000000 ./bare")
    page = open_page(f"--session-dir={native.share}/plain")
    assert "by instruction" in page.text("#listing-title")
    assert any(cost and re.match(r"[a-z]+", text) for cost, _, text in page.rows("#listing"))


def test_waits_are_those_of_the_text_report(open_page, recorded, as_text):
    page = open_page(recorded)
    pick(page, "Thread")
    # A new thread has this name too, if it waits before taking its own. Their ids then follow.
    main = min((label for label in page.texts("#series .label") if label.startswith("phases")),
               key=lambda label: (len(label), label))
    pick(page, "Thread", main)
    wanted = as_text(page, "--waits")
    rows = page.rows("#longest-waits")

    def cause(wait):
        is_sure = wait["cause"] != "blocked" or wait["ready_ms"] or wait["ran_instead_tid"] == "0"
        return wait["cause"] if is_sure else "blocked or pre-empted"

    assert [(float(row[0]), row[3]) for row in rows[:4]] == [
        (float(wait["duration_ms"]), cause(wait)) for wait in wanted[:4]]
    assert "← main ←" in rows[0][-1] and "← main ←" in page.rows("#wait-stacks")[0][-1]

    page.find("#clear").click()
    page.find("#longest-waits tbody tr").click()
    length, start = map(float, rows[0][:2])
    assert f"time:{int(start)}-{int(start + length) + 1} " in page.text("#command")
    assert "phases was blocked" in page.text("#wait-stack")


def test_two_probed_runs_are_compared_and_stray_stops_are_told(open_page, native):
    native.compile("probed_timers.c", "-DOPPROBE", "-finstrument-functions",
                   PROGRAMS.parent / "lib/libopprobe.a")
    native.run("export OPSCOPE_SESSION_DIR=two\n"
               "OPPROBE_SESSION=old ./probed_timers; ./probed_timers; ./probed_timers")
    page = open_page(f"--session-dir={native.share}/two", "--calls", *"{ session:old } { }".split())
    rows = {name: figures for name, *figures in page.rows("#call-changes")}
    assert rows["work"][:2] == ["6", "12"] and rows["work"][2].startswith("+53")
    assert rows["recursive_timer (timer)"][:2] == ["1", "2"]
    assert "stray: 4 stops without a start" in page.find("#probe-note").text


def test_timers_have_their_figures(open_page, native):
    native.compile("probed_timers.c", "-DOPPROBE", PROGRAMS.parent / "lib/libopprobe.a")
    native.run("OPSCOPE_SESSION_DIR=timed ./probed_timers")
    page = open_page(f"--session-dir={native.share}/timed")
    rows = {name: figures for name, *figures in page.rows("#timers")}
    assert list(rows) == ["request", "recursive_timer", "second", "first", "stray"]
    assert rows["second"][:3] == ["1", "6 ms", "6 ms"]
    count, total, mean, median, p99, longest = rows["request"]
    assert (count, total, longest) == ("1,000", "501 ms", "1 ms")
    assert [float(figure.removesuffix(" µs")) for figure in (mean, median, p99)] == \
        pytest.approx([500.5, 500, 990], rel=1 / 32)


def test_figures_in_doubt_are_shown_so(open_page, native):
    native.compile("probed_coroutines.c", *PROBED, PROGRAMS.parent / "lib/libopprobe.a")
    native.run("OPSCOPE_SESSION_DIR=shared ./probed_coroutines swap heap star")
    page = open_page(f"--session-dir={native.share}/shared")
    count, total, *lengths = {name: rest for name, *rest in page.rows("#timers")}["across_yield"]
    assert count[0] == total[0] == "≥" and lengths == ["?"] * 4


def test_choosing_a_timer_selects_its_longest_run(open_page, native, tool):
    native.compile("probed.c", *PROBED, PROGRAMS.parent / "lib/libopprobe.a", output="napping")
    native.compile("spin_in.c")
    # The time line ends at the last sample, so something must run after the nap.
    native.run("mkdir naps\n"
               "operf -d naps -e TIMER:1000000 sh -c './napping clocks; ./spin_in apple 50'")
    nap = Calls(native.share / "naps").timers["nap"]["slowest"][0]
    page = open_page(f"--session-dir={native.share}/naps")
    page.find("#timers td", "nap").click()
    start, end = map(float, re.search(r"time:([\d.]+)-([\d.]+)", page.text("#command")).groups())
    assert 0 <= nap["session_ms"] - start < 10
    assert 0 <= end - nap["session_ms"] - nap["length"] / 1e6 < 10


def test_probe_data_makes_a_page_without_samples(open_page, native, tool):
    native.compile("phases.c", "-pthread", "-finstrument-functions",
                   PROGRAMS.parent / "lib/libopprobe.a", output="probed")
    native.run("mkdir calls; OPSCOPE_SESSION_DIR=calls ./probed")
    directory = f"--session-dir={native.share}/calls"
    text = tool("opreport", directory, "--calls", "--format=csv").stdout
    table = csv.DictReader(io.StringIO(text))
    page = open_page(directory)
    shown = {name: number(calls) for name, calls, *_ in page.rows("#calls")}
    assert shown == {row["name"]: int(row["calls"]) for row in table} and shown["run_phase"] == 4
    assert not page.find("#activity").is_displayed()
