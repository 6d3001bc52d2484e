# SPDX-License-Identifier: GPL-2.0-or-later
"""An ordinary user's stacks at the end of a 32-bit space, where the kernel's copy can warn.

The rig fails a test on any warning. Without randomisation, every stack starts there.
"""

import pytest

from support.steps import run_steps

pytestmark = pytest.mark.machines("armv7", "armv7-noirq", "arm64-compat", "armv7-5.10")
ROUNDS = 20


def record(name, arguments, prefix=""):
    return f"""
        step {name} as_user {prefix} operf -e TIMER:200000 -d {name} {arguments}
        stacks {name}_stacks --session-dir={name}
        """


@pytest.fixture(scope="module")
def steps(guest):
    guest.compile("odd_sp.c", "-nostdlib", "-static")
    return run_steps(guest, f"""
        cp odd_sp spin_in /tmp && cd /tmp
        echo 1 >/proc/sys/kernel/perf_event_paranoid
        echo 0 >/proc/sys/kernel/randomize_va_space
        echo 'for i in $(seq {ROUNDS}); do env -i ./odd_sp; done' >rounds
        {record("cleared", "sh rounds")}
        {record("replaced", "env -i ./odd_sp")}
        {record("padded", "sh -c './spin_in apple 200; ./spin_in pear 200'")}

        as_user sh -c 'echo $$ >pid; until [ -e attached/samples/current/*.seg ]; do sleep 0.1; done
            sh rounds' &
        await test -s pid
        {record("attached", "--pid $(cat pid)")}
        """, icount=True, cpus=1)


def cuts_every_copy(guest):
    """Before Linux 5.13, an exec cannot be made to remove a counter."""
    return guest.name == "armv7-5.10"


@pytest.mark.parametrize("name", ["cleared", "replaced", "attached"])
def test_a_program_without_our_padding_is_sampled_and_draws_no_warning(steps, guest, name):
    stacks = steps[f"{name}_stacks"].stacks
    # It runs 20 million instructions, which take as many nanoseconds here.
    expected = 100 * (1 if name == "replaced" else ROUNDS)
    assert 0.8 * expected < stacks.thread("odd_sp").samples < 1.5 * expected
    if guest.has_32_bit_kernel and not cuts_every_copy(guest):
        assert "has its stack at the end of user space" in steps[name].ok().err


def test_the_children_of_a_command_have_whole_stacks_or_the_user_hears_why(steps, guest):
    spinning = steps["padded_stacks"].stacks.where(lambda stack: stack.leaf in ("apple", "pear"))
    if cuts_every_copy(guest):
        assert "most user stacks will be truncated" in steps["padded"].ok().err
        assert spinning.percent("[truncated]") == 100
    else:
        assert spinning.percent("__libc_start_main", "main") == 100
