# SPDX-License-Identifier: GPL-2.0-or-later
"""Binaries and JIT maps that change, vanish or are not what they seem while the daemon records."""

import pytest

from support.known_work import build_known_work
from support.steps import USER, run_steps

DIR = "/var/lib/oprofile"
IMAGES = ",".join(f"/run/work/{name}"
                  for name in ("cut", "rebuilt", "swapped", "gone", "known_work"))
MAPS = {
    "fifo": "mkfifo $map",
    "device": "mknod $map c 1 5",
    "link": "echo 0 7fffffffffffffff planted >/run/names; ln -s /run/names $map",
    "strangers": f"echo 0 7fffffffffffffff planted >$map; chown {USER} $map",
    "own": "echo 0 7fffffffffffffff planted >$map",
}


@pytest.fixture(scope="module")
def steps(native):
    build_known_work(native)
    # Each process waits at the FIFO, so that its files can be changed behind a stopped daemon.
    return run_steps(native, f"""
        mkdir /run/work; cp known_work spin_in lib*.so /run/work; cd /run/work; mkfifo go
        opcontrol --start --stack-limit=16K --image={IMAGES}
        daemon=$(cat {DIR}/lock)
        report() {{ opcontrol --dump; stacks $1; opcontrol --reset; }}

        cp spin_in cut
        ./cut apple 100; sleep 0.3
        kill -STOP $daemon
        ./cut pear 100
        truncate -s 0 cut
        kill -CONT $daemon
        report truncated

        cp spin_in rebuilt
        kill -STOP $daemon
        ./rebuilt apple 100
        cat known_work >rebuilt
        kill -CONT $daemon
        ./rebuilt split 800
        report overwritten

        for kind in p "c 1 5"; do
            cp spin_in swapped
            kill -STOP $daemon
            ./swapped apple 100
            rm swapped; mknod swapped $kind
            kill -CONT $daemon
            report "swapped_${{kind%% *}}"
            rm swapped
        done

        cp libloaded.so libgone.so; cp known_work gone
        kill -STOP $daemon
        LIBRARY=./libgone.so ./gone unloaded 1200 <>go >said &
        await grep -q worked said
        rm libgone.so gone
        kill -CONT $daemon
        report deleted
        kill $!; wait
    """ + "".join(f"""
        sh -c 'read word <go; exec ./known_work generated 1200' &
        map=/tmp/perf-$!.map; rm -f $map
        {plant}
        echo >go; wait $!
        report map_{kind}
        rm $map
    """ for kind, plant in MAPS.items()))


def leaves(stacks):
    return {stack.leaf for stack in stacks}


def test_a_binary_truncated_while_open_keeps_its_earlier_names_and_kills_nobody(steps):
    stacks = steps["truncated"].stacks.thread("cut")
    assert 30 < stacks.percent("apple") < 70
    assert stacks.percent("pear") == 0


def test_samples_of_an_overwritten_binary_get_none_of_its_successors_names(steps):
    stacks = steps["overwritten"].stacks
    assert stacks.thread("rebuilt").samples > 20
    assert not stacks.thread("rebuilt").where(lambda stack: stack.has("main"))
    assert stacks.thread("split").percent("main", "split", "own_work") > 40


@pytest.mark.parametrize("kind", ["p", "c"], ids=["fifo", "device"])
def test_a_special_file_in_place_of_a_binary_stalls_nothing(steps, kind):
    assert steps[f"swapped_{kind}"].stacks.thread("swapped").samples > 20


def test_deleted_files_are_read_through_the_process_that_maps_them(steps):
    assert steps["deleted"].stacks.thread("unloaded").percent("main", "loaded_work") > 80


@pytest.mark.parametrize("kind", MAPS)
def test_only_a_plain_jit_map_of_the_processs_owner_is_read(steps, kind):
    stacks = steps[f"map_{kind}"].stacks.thread("generated")
    assert stacks.samples > 20
    assert ("planted" in leaves(stacks)) == (kind == "own")
