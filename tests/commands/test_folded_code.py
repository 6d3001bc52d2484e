# SPDX-License-Identifier: GPL-2.0-or-later
"""Code that serves several functions bears all their names, and the lines of none."""

import re
import shutil

import pytest

from support.binaries import build, nameless, session_of
from support.pickle_session import parse_csv


@pytest.fixture(scope="module", params=["lld", "gold", "mold"])
def session(request, tmp_path_factory):
    if not shutil.which(f"ld.{request.param}"):
        pytest.skip(f"needs ld.{request.param}")
    top = tmp_path_factory.mktemp(request.param)
    functions = build("twins.cc", top / "app", "-ffunction-sections", "-fno-ipa-icf",
                      f"-fuse-ld={request.param}", f"-D{request.param}", "-Wl,--icf=all",
                      compiler="g++").functions()
    counts = {"busy": 4, "_ZN3Jar4sealEii": 3, "_ZN3JarC1Ev": 2, "alone": 1}
    return session_of(top, {nameless(functions[name]): count for name, count in counts.items()})


def rows(tool, *words):
    return {row["symbol"]: int(row["samples"])
            for row in parse_csv(tool("opreport", "-l", "--format=csv", *words).stdout)}


def test_folded_functions_are_all_named_but_aliases_are_not(tool, session):
    assert rows(tool, session) == {"busy|idle": 4, "Jar::operator|(int)|Jar::seal(int, int)": 3,
                                   "Jar::Jar()": 2, "alone": 1}


@pytest.mark.parametrize("name, samples", [
    ("busy", 4), ("idle", 4), ("Jar::seal(int, int)", 3), ("Jar::operator|(int)", 3),
    ("_ZN3Jar4sealEii", 3)])
def test_each_name_selects_the_code(tool, session, name, samples):
    assert list(rows(tool, session, "-i", name).values()) == [samples]


def test_folded_code_has_no_line(tool, session):
    report = tool("opreport", "-lg", session).stdout
    assert re.search(r"\(no location information\) +busy\|idle\n", report)
    assert re.search(r"twins.cc:\d+ +alone\n", report)
    assert "busy|idle may be any of these functions" in tool("opannotate", "-s", session).stderr


def test_local_functions_at_one_address_are_all_named(tool, tmp_path):
    """This is what GCC makes of functions that it folds itself."""
    source = tmp_path / "app.c"
    source.write_text("""
        volatile int sink;
        static __attribute__((noinline)) void one(int n) { while (n--) sink += n; }
        static void two(int n) __attribute__((alias("one")));
        int main(int n, char **words) { n > 5 ? one(n) : two(n + 1); }""")
    hot = nameless(build(source, tmp_path / "app", "-O0").functions()["one"])
    assert rows(tool, session_of(tmp_path, {hot: 1})) == {"one|two": 1}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("twin_flags", ["-g", "-g0"])
def test_dwarf_tells_an_alias_from_a_folded_function(tool, tmp_path, compiler, twin_flags):
    """Without the DWARF of the second file, nothing rules out that it defines the alias."""
    loop = "__attribute__((noinline)) void {}(int n) {{ while (n--) sink {}= n; }}\n".format
    (tmp_path / "twin.c").write_text(
        "extern volatile int sink __attribute__((visibility(\"hidden\")));\n"
        "__attribute__((weak)) " + loop("hook", "^") + loop("odd", "*"))
    (tmp_path / "app.c").write_text(
        "volatile int sink;\n" + loop("one", "+") + loop("busy", "^")
        + 'void two(int) __attribute__((alias("one")));\nint main(void) { return 0; }\n')
    build(tmp_path / "twin.c", tmp_path / "twin.o", "-c", "-ffunction-sections", twin_flags,
          compiler=compiler)
    functions = build(tmp_path / "app.c", tmp_path / "app", tmp_path / "twin.o", "-fuse-ld=lld",
                      "-ffunction-sections", "-Wl,--icf=all", compiler=compiler).functions()
    session = session_of(tmp_path, {nameless(functions[name]): 1 for name in ("one", "busy")})
    report = tool("opreport", "-lg", session).stdout
    assert re.search(r"\(no location information\) +busy\|hook\n", report)
    assert bool(re.search(r"app.c:2 +one\|two\n", report)) == (twin_flags == "-g")
