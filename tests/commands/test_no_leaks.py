# SPDX-License-Identifier: GPL-2.0-or-later
"""Another user's binary or session makes no report disclose what that user could not read."""

import base64
import grp
import os
import pwd
import re
import shutil
import struct
import tempfile
import zlib
from pathlib import Path

import pytest

from support import PROGRAMS, REPOSITORY
from support.binaries import build, nameless, session_of
from support.host import execute
from support.probes import library_folder
from support.reports import parse_health
from support.sessions import ANONYMOUS, SAME_TICK, Event, Image, Note, Session, Thread
from support.steps import USER, run_steps

SECRET = "the combination is 1234"
needs_root = pytest.mark.skipif(os.geteuid(), reason="needs root")


@pytest.fixture
def top():
    """Unlike pytest's own directories, other users can reach this one."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def secret_at(path, mode=0o600, owner=0, group=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{SECRET}\n" * 3)
    os.chown(path, owner, group)
    path.chmod(mode)
    return path


def program_naming(top, path, owner=USER, name="app", *flags):
    (top / "app.c").write_text(f'#line 1 "{path}"\nint main(void) {{ return {len(name)}; }}\n')
    program = build(top / "app.c", top / name, *flags)
    os.chown(program.path, owner, owner)
    return program


def session_naming(top, path, owner=USER):
    return session_of(top / "data", {program_naming(top, path, owner).functions()["main"]: 1})


def unpacked_page(html):
    texts = [html]
    for packed in re.findall(r"[A-Za-z0-9+/]{100,}={0,2}", html):
        try:
            texts.append(zlib.decompress(base64.b64decode(packed), 47).decode(errors="replace"))
        except (ValueError, zlib.error):
            pass
    return "".join(texts)


def contents(tree):
    return b"".join(path.read_bytes() for path in tree.rglob("*") if path.is_file())


def is_disclosed(tool, top, *words, **options):
    """By all the ways to a source's text, which must agree."""
    for name in ("out", "packed"):
        shutil.rmtree(top / name, ignore_errors=True)
    tool("opannotate", "-s", "-o", top / "out", *words, **options)
    tool("oparchive", "-o", top / "packed", *words, **options)
    ways = [SECRET in tool("opannotate", "-s", *words, **options).stdout,
            SECRET in tool("opannotate", "-sa", *words, **options).stdout,
            SECRET in unpacked_page(tool("opreport", "--format=html", *words, **options).stdout),
            SECRET.encode() in contents(top / "out"), SECRET.encode() in contents(top / "packed")]
    assert len(set(ways)) == 1, ways
    return ways[0]


@needs_root
@pytest.mark.parametrize("mode, owner, directory_mode, expected", [
    (0o600, 0, 0o755, False), (0o640, 0, 0o755, False), (0o644, 0, 0o700, False),
    (0o644, 0, 0o744, False), (0o600, USER + 1, 0o755, False),
    (0o644, 0, 0o711, True), (0o600, USER, 0o755, True)])
def test_a_source_is_read_only_if_the_binarys_owner_could(tool, top, mode, owner, directory_mode,
                                                          expected):
    where = session_naming(top, secret_at(top / "vault/inner/key", mode, owner))
    (top / "vault").chmod(directory_mode)
    assert is_disclosed(tool, top, where, env={"SUDO_UID": str(USER)}) == expected
    told = f"a file of user {USER}, who may not read it" in tool("opannotate", "-s", where).stderr
    assert told != expected


@needs_root
def test_roots_own_program_shows_roots_own_source_and_lends_it_to_no_other(tool, top):
    key = secret_at(top / "key")
    ours, theirs = program_naming(top, key, 0, "ours"), program_naming(top, key, USER, "theirs")
    where = session_of(top / "data", {ours.functions()["main"]: 9, theirs.functions()["main"]: 1})
    assert is_disclosed(tool, top, where, ours.path)
    assert tool("opannotate", "-sa", where).stdout.count(SECRET) == 1
    ours.path.chmod(0o777)
    assert not is_disclosed(tool, top, where, ours.path)


@needs_root
def test_groups_and_acls_count(tool, top):
    account = pwd.getpwnam("daemon")
    key = secret_at(top / "key")
    where = session_naming(top, key, account.pw_uid)
    other = next(each.gr_gid for each in grp.getgrall()
                 if each.gr_gid != account.pw_gid and "daemon" not in each.gr_mem)
    for group, mode, expected in ((account.pw_gid, 0o640, True), (account.pw_gid, 0o604, False),
                                  (other, 0o640, False), (other, 0o604, True)):
        secret_at(key, mode, 0, group)
        assert (SECRET in tool("opannotate", "-s", where).stdout) == expected
    for own, others in ((4, 0), (0, 4)):
        entries = [(1, 6, -1), (2, own, account.pw_uid), (4, others, -1), (16, 4, -1),
                   (32, others, -1)]
        try:
            os.setxattr(key, "system.posix_acl_access", struct.pack("<I", 2) + b"".join(
                struct.pack("<HHi", *entry) for entry in entries))
        except OSError:
            pytest.skip("this file system has no ACLs")
        assert (SECRET in tool("opannotate", "-s", where).stdout) == bool(own)


@needs_root
def test_groups_of_a_directory_service_count(native, top):
    native.compile("nss_groups.c", "-shared", "-fPIC", output="libnss_groups.so.2")
    where = session_naming(top, top / "key", pwd.getpwnam("daemon").pw_uid)
    secret_at(top / "key", 0o640, 0, 7654)
    steps = run_steps(native, f"""
        step outside opannotate -s {where}
        printf 'passwd: files\\ngroup: groups\\n' >nsswitch.conf
        mount --bind nsswitch.conf /etc/nsswitch.conf
        export LD_LIBRARY_PATH=$PWD
        step inside opannotate -s {where}
        chmod 604 {top}/key
        step barred opannotate -s {where}
    """)
    assert {name for name, step in steps.items() if SECRET in step.ok().out} == {"inside"}


@needs_root
def test_every_hint_for_a_withheld_source_names_the_same_option(tool, top):
    told = tool("opannotate", "-s", session_naming(top, secret_at(top / "key"))).stderr
    assert set(re.findall(r"--[a-z-]+", told)) == {"--search-dirs"}


@needs_root
def test_only_the_directory_that_holds_a_file_gives_it_away(tool, top):
    key = secret_at(top / "vault/key")
    link = top / "theirs/main.c"
    link.parent.mkdir()
    link.symlink_to(key)
    os.lchown(link, USER, USER)
    where = session_naming(top, link)
    for options in ([], ["--debug-dir", link.parent], ["--debug-dir=/"], ["--root=/"]):
        assert not is_disclosed(tool, top, where, *options)
    assert is_disclosed(tool, top, where, "--debug-dir", key.parent)
    assert SECRET in tool("opannotate", "-s", "-d", key.parent, where).stdout
    assert SECRET not in tool("opannotate", "-s", "-d", link.parent, where).stdout


@needs_root
@pytest.mark.parametrize("path", ["/proc/self/environ", "/proc/self/cmdline"])
def test_what_the_kernel_tells_only_us_is_not_read(tool, top, path):
    done = tool("opannotate", "-s", session_naming(top, path), env={"WORD": SECRET})
    assert "/* line 1 */" in done.stdout and "is not read" in done.stderr


@needs_root
def test_a_shortage_of_descriptors_lifts_no_check(top):
    where = session_naming(top, secret_at(top / "key"))
    outputs = [execute("prlimit", f"--nofile={limit}", PROGRAMS / "opannotate", "-s", where,
                       check=False).stdout for limit in range(4, 16)]
    assert SECRET not in "".join(outputs) and "/* line 1 */" in outputs[-1]


@needs_root
def test_a_binary_gains_no_rights_by_being_copied_with_its_archive(tool, top):
    tool("oparchive", "-o", top / "a", session_naming(top, secret_at(top / "key")))
    execute("cp", "-r", top / "a", top / "b")
    assert (top / f"b{top}/app").stat().st_uid == 0
    for archive in "ab":
        assert not is_disclosed(tool, top, f"archive:{top}/{archive}")


@needs_root
def test_an_ordinary_user_is_protected_too(top):
    where = session_naming(top, secret_at(top / "key", owner=USER + 1))
    shutil.copy(PROGRAMS / "opscope", top)
    (top / "a").mkdir()
    os.chown(top / "a", USER + 1, -1)

    def run(*words):
        return execute(top / "opscope", *words, user=USER + 1, group=USER + 1, extra_groups=[])

    run("oparchive", "-o", top / "a", where)
    for source in (where, f"archive:{top}/a"):
        assert "/* line 1 */" in run("opannotate", "-s", source).stdout
    assert SECRET in run("opannotate", "-s", "-d", top, where).stdout


@needs_root
def test_a_debug_file_counts_for_its_owner_and_only_if_the_binarys_could_read_it(tool, top):
    full = program_naming(top, secret_at(top / "key"), 0, "full")
    debug = full.copy(top / "app.debug", "--only-keep-debug")
    program = full.copy(top / "app", "--strip-all")
    where = session_of(top / "data", {nameless(full.functions(str(program.path))["main"]): 1})
    full.path.unlink()
    assert is_disclosed(tool, top, where)
    os.chown(debug.path, USER, USER)
    assert not is_disclosed(tool, top, where)
    os.chown(debug.path, 0, 0)
    debug.path.chmod(0o600)
    os.chown(program.path, USER, USER)
    done = tool("oparchive", "-l", where)
    assert "app.debug" not in done.stdout and "app.debug is not read" in done.stderr
    assert "app.debug" in tool("oparchive", "-l", where, "--debug-dir", top).stdout


@needs_root
def test_a_shared_debug_file_must_be_readable_too(tool, top):
    programs = [build("hot_line.c", top / name) for name in ("app", "other")]
    execute("dwz", "-m", top / "common", "-M", top / "common", *(each.path for each in programs))
    where = session_of(top / "data", {programs[0].functions()["scramble"]: 1})
    os.chown(programs[0].path, USER, USER)
    for mode, expected in ((0o644, True), (0o600, False)):
        (top / "common").chmod(mode)
        assert (f"{top}/common\n" in tool("oparchive", "-l", where).stdout) == expected


@needs_root
def test_split_dwarf_must_be_readable_and_a_regular_file(tool, top):
    program = build("hot_line.c", top / "app", "-gsplit-dwarf")
    churn = program.functions()["churn"]
    where = session_of(top / "data", {churn + offset: 1 for offset in range(churn.size)})
    os.chown(program.path, USER, USER)
    split, = top.glob("*.dwo")

    def rows():
        return len(tool("opreport", "-ln", "--inline", where, timeout=20).stdout.splitlines())

    assert rows() > 1
    split.chmod(0o600)
    assert rows() == 1
    split.unlink()
    os.mkfifo(split)
    assert rows() == 1


@needs_root
def test_a_users_session_opens_no_binary_that_is_closed_to_them(tool, top):
    program = build("hot_line.c", top / "app")
    program.path.chmod(0o711)
    where = session_of(top / "data", {program.functions()["scramble"]: 1})
    os.chown(top / "data/samples/current/00000001.seg", USER, USER)

    def is_packed(*words, **options):
        return f"{program.path}\n" in tool("oparchive", "-l", where, *words, **options).stdout

    assert not is_packed() and "(code not available)" in tool("opannotate", "-a", where).stdout
    assert is_packed("-p", top) and is_packed(env={"SUDO_UID": str(USER)})


@needs_root
@pytest.mark.parametrize("place", ["samples", "samples/current", "samples/current/00000001.seg"])
def test_a_users_link_opens_no_session_that_is_closed_to_them(tool, top, place):
    session_of(top / "private", {Image("/opt/app").function("main", 0x100): 1})
    link = top / "theirs" / place
    link.parent.mkdir(parents=True)
    link.symlink_to(top / "private" / place)
    os.lchown(link, USER, USER)
    for mode, status in ((0o644, 0), (0o600, 1)):
        (top / "private/samples/current/00000001.seg").chmod(mode)
        assert tool("opreport", f"--session-dir={top}/theirs", check=False).returncode == status


@needs_root
def test_a_users_link_counts_behind_one_of_roots_and_in_the_list_of_sessions(tool, top):
    tool("operf", "-d", top / "private", "true", "password")
    (top / "private").chmod(0o700)
    (top / "theirs").symlink_to("private")
    (top / "ours").symlink_to(top / "theirs")
    for owner, is_open in ((0, True), (USER, False)):
        os.lchown(top / "theirs", owner, owner)
        for view in ("--health", "--sessions"):
            done = tool("opreport", view, f"--session-dir={top}/ours", check=False)
            assert ("password" in done.stdout) == is_open


def test_a_copy_of_a_file_in_a_private_directory_is_private(tool, top):
    key = secret_at(top / "home/key", 0o644, os.geteuid(), os.getegid())
    where = session_naming(top, key, os.geteuid())
    key.parent.chmod(0o700)
    tool("oparchive", "-o", top / "a", where)
    tool("opannotate", "-s", "-o", top / "b", where)
    assert [(top / f"{tree}{key}").stat().st_mode & 0o77 for tree in "ab"] == [0, 0]
    assert (top / f"a{top}/app").stat().st_mode & 0o4


def unpacked_segments(archive):
    text = b""
    for path in archive.rglob("*.seg"):
        data, at = path.read_bytes(), 16
        while at < len(data):
            size, = struct.unpack_from("<I", data, at + 4)
            text += execute("zstd", "-dc", input=data[at + 12:at + 12 + size].decode(
                errors="surrogateescape")).stdout.encode(errors="surrogateescape")
            at += 12 + size
    return text


@pytest.mark.parametrize("spec", ["/opt/app", "process:app", "tgid:1", "cpu:0", "time:0-45",
                                  "image-exclude:/opt/payroll", "event:BR_MIS_PRED"])
def test_an_archive_holds_only_the_selected_samples(tool, tmp_path, spec):
    app, payroll, libc = Image("/opt/app"), Image("/opt/payroll"), Image("/lib/libc.so")
    jit = Image("", ANONYMOUS, pid=1, start=0x1000, end=0x2000)
    ours, theirs = Thread("app", 1, app), Thread("payroll", 2, payroll)
    session = Session(Event("CPU_CYCLES", 0), Event("BR_MIS_PRED"))
    for stack in [(app.function("main", 0x100), libc.function("memcpy", 0x100)), (jit.at(8),)] * 9:
        session.add(1, ours, *stack, weight=700, step_us=0)
        session.add(1, ours, *stack, event=1, flags=SAME_TICK)
    session.next_segment().frame(jit.function("named_late", 0, 16), False)
    session.add(30, theirs, payroll.function("payroll_main", 0x100), libc.function("crypt", 0x200),
                weight=100, cpu=1, at_ms=50)
    session.note(Note.WARNING, text="/opt/payroll was overwritten")
    where = session.write(tmp_path / "data")
    (tmp_path / "data/samples/operf.log").write_text("payroll")
    tool("oparchive", "-o", tmp_path / "a", where, spec)

    archive = f"archive:{tmp_path}/a"
    report = tool("opreport", "--format=folded", archive, spec).stdout
    assert report == tool("opreport", "--format=folded", where, spec).stdout
    assert "app;main;memcpy " in report and "named_late" in report
    health = parse_health(tool("opreport", "--health", archive).stdout)
    assert health["samples taken"] == health["samples kept"] == 18
    held = unpacked_segments(tmp_path / "a") + contents(tmp_path / "a")
    assert b"memcpy" in held and b"payroll" not in held and b"crypt" not in held


def test_an_archive_holds_only_the_selected_waits_and_probe_data(native):
    native.compile("probed_timers.c", "-DOPPROBE", f"-I{REPOSITORY}/probe", "-pthread",
                   library_folder(native) / "libopprobe.a")
    steps = run_steps(native, """
        cp /bin/sleep nap; cp /bin/sleep payroll; cp probed_timers payroll_timers
        export OPSCOPE_SESSION_DIR=$PWD/waits
        operf --off-cpu sh -c './payroll 0.1 & ./nap 0.1; ./spin_in apple 50; ./payroll_timers'
        oparchive -o some nap spin_in; oparchive -o all
        for name in some all; do step $name opreport --waits --format=csv archive:$name; done
        step original opreport --waits --format=csv process:nap
    """)
    assert "payroll" in steps["all"].out and "payroll" not in steps["some"].out
    assert steps["some"].out.count("nanosleep") == steps["original"].out.count("nanosleep")
    assert "nap" in steps["some"].out
    assert b"payroll" not in unpacked_segments(native.share / "some")
    assert [len(list((native.share / name).rglob("*.probe"))) for name in ("some", "all")] == [0, 1]
