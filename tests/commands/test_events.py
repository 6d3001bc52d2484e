# SPDX-License-Identifier: GPL-2.0-or-later
"""ophelp, ocount and doctor, on this machine and on made-up sysfs trees."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import host

A53 = {"cpu_cycles": 0x11, "l1d_cache_refill": 3, "ld_retired": 6, "br_mis_pred": 0x10}
A72 = {"cpu_cycles": 0x11, "l1d_cache_refill": 3, "br_mis_pred": 0x10}


def write(path: Path, text: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def board(root: Path, parts: list[int], pmus: dict[str, tuple]) -> dict[str, str]:
    """The environment for a machine with these part numbers, and PMUs (type, CPUs, events)."""
    for name in ("possible", "online"):
        write(root / "sys/devices/system/cpu" / name, f"0-{len(parts) - 1}")
    write(root / "proc/cpuinfo", "".join(
        f"processor\t: {cpu}\nCPU implementer\t: 0x41\nCPU part\t: {part:#x}\n"
        f"CPU architecture: {8 if part >= 0xd00 else 7}\n\n" for cpu, part in enumerate(parts)))
    for name, (number, cpus, events) in pmus.items():
        pmu = root / "sys/bus/event_source/devices" / name
        write(pmu / "type", number)
        write(pmu / "cpus", cpus)
        for event, code in events.items():
            write(pmu / "events" / event, f"event={code:#06x}")
    return {**os.environ, "OPSCOPE_MACHINE_ROOT": str(root)}


def ophelp(*arguments: str, **options):
    return host.tool("ophelp", *arguments, **options)


@pytest.mark.parametrize("core, names, codes", [
    ("arm/armv6", "cycles branch-misses l1d_cache_refill", "255 6 11"),
    ("arm/mpcore", "BR_INST_MISS_PRED instructions", "7 8"),
    ("cortex-a15", "CPU_CYCLES BR_INST_MISS_PRED DCACHE_MISS L2D_CACHE_ST", "255 16 3 81"),
    ("cortex-a9", "INST_RETIRED PC_BRANCH_MIS_PRED", "104 16"),
    ("cortex-a72", "Cycles BRANCH_MISPRED cache-misses rC2", "17 16 3 194"),
    ("cortex-a76", "L1D_READ_REFILL exception_svc", "66 130"),
    ("cortex-a55", "branches BR_COND_MIS_PRED", "33 204"),
])
def test_every_kind_of_name_gets_the_code_of_the_core(core, names, codes):
    assert ophelp("-c", core, *names.split()).stdout.split() == codes.split()


def test_arm1136_encodes_the_classic_sequence(tmp_path):
    env = board(tmp_path, [0xb36], {"armv6_1136": (6, "0", {})})
    specs = ["CPU_CYCLES:7500", "BR_INST_MISS_PRED:7500", "DCACHE_MISS:7500"]
    assert ophelp(*specs, env=env).stdout.split() == ["255", "6", "11"]
    assert ophelp("-e", *specs, env=env).stdout == "2 0 1 \n"


def test_unknown_core_has_the_architected_events_and_warns_of_unadvertised_ones(tmp_path):
    env = board(tmp_path, [0xdff], {"armv8_pmuv3_0": (8, "0", A72)})
    done = ophelp("dcache_miss", "STALL_BACKEND", env=env)
    assert done.stdout.split() == ["3", "36"]
    assert "does not advertise STALL_BACKEND" in done.stderr and "DCACHE" not in done.stderr


def test_event_that_one_cluster_lacks_is_not_available_there(tmp_path):
    env = board(tmp_path, [0xd03, 0xd08],
                {"armv8_cortex_a53": (8, "0", A53), "armv8_cortex_a72": (9, "1", A72)})
    assert "LD_RETIRED is n/a on cortex-a72" in ophelp("ld_retired", env=env).stderr
    assert ophelp(env=env).stdout.count("available events for CPU type") == 2


def test_each_armv7_cluster_takes_its_own_cycle_counter(tmp_path):
    env = board(tmp_path, [0xc07, 0xc0f], {"armv7_cortex_a7": (4001, "0", {"cpu_cycles": 0x11}),
                                           "armv7_cortex_a15": (4002, "1", {"cpu_cycles": 0x11})})
    said = host.tool("ocount", "-V", "true", env=env, check=False).stderr
    assert "cortex-a7: type 4001, config 0xff" in said
    assert "cortex-a15: type 4002, config 0xff" in said


@pytest.mark.parametrize("specs, message", [
    ("dcache_mis:500", "did you mean DCACHE_MISS"),
    ("LD_SPEC", "Cannot find event LD_SPEC"),
    ("r100", "end at rff"),
    ("CPU_CYCLES:many", "Invalid count for event CPU_CYCLES"),
    ("CPU_CYCLES:99999999999999999999999", "a whole number below 2^63"),
    ("CPU_CYCLES:500:1", "Invalid unit mask 0x1 for event CPU_CYCLES"),
    ("CPU_CYCLES:500:0:0:0", "neither kernel nor user"),
    ("cycles CPU_CYCLES", "All events must be distinct."),
    ("cycles r1 r2 r3", "Not enough hardware counters. Need 4 counters but only has 3."),
    ("r1 r2 r3", "Couldn't allocate hardware counters for the selected events."),
])
def test_bad_specs_get_a_message_and_a_remedy(specs, message):
    done = ophelp("-c", "arm/armv6", "-e", *specs.split(), check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr and "hint: " in done.stderr


@pytest.fixture
def traced(tmp_path):
    ids = {"timer:timer_start": 301, "9p:9p_client_req": 302, "xhci-hcd:xhci_dbg_init": 303,
           "block:block_rq_issue": 304, "block:block_rq_insert": 305}
    tracefs = tmp_path / "sys/kernel/tracing"
    write(tracefs / "available_events", "\n".join(ids))
    for name, number in {**ids, "ftrace:function": 1}.items():
        write(tracefs / "events" / name.replace(":", "/") / "format", f"name: x\nID: {number}")
    return board(tmp_path, [0xd03], {"armv8_cortex_a53": (8, "0", A53)})


def test_tracepoints_are_told_from_events_with_counts(traced):
    specs = ("timer:timer_start 9p:9p_client_req:5 XHCI_HCD:xhci_dbg_init "
             "block:block_rq_issue:100:0:1:1 timer:500000")
    assert ophelp(*specs.split(), env=traced).stdout.split() == ["301", "302", "303", "304", "0"]


def test_software_events_go_by_perf_s_names(traced):
    names = ("task-clock faults cs migrations minor-faults major-faults alignment-faults "
             "emulation-faults cgroup-switches")
    assert ophelp(*names.split(), env=traced).stdout.split() == "0 2 3 4 5 6 7 8 11".split()


def test_ophelp_lists_tracepoints(traced):
    assert "ophelp --list-tracepoints" in ophelp(env=traced).stdout
    assert len(ophelp("--list-tracepoints", env=traced).stdout.split()) == 5
    assert ophelp("--list-tracepoints", "block:*", env=traced).stdout.split() == [
        "block:block_rq_insert", "block:block_rq_issue"]


@pytest.mark.parametrize("spec, message", [
    ("block:block_rq_isue", "did you mean block:block_rq_issue"),
    ("block_rq_issue", "did you mean block:block_rq_issue"),
    ("block:*", "name each tracepoint"),
    ("ftrace:function", "Cannot find event ftrace:function"),
    ("block:../block/block_rq_issue", "Cannot find event"),
    ("block:block_rq_issue:often", "Invalid count for event block:block_rq_issue"),
    ("block:block_rq_issue:1:2", "Invalid unit mask 0x2"),
    ("cycles:many", "Invalid count for event cycles"),
])
def test_bad_tracepoints_get_a_message_and_a_remedy(traced, spec, message):
    done = ophelp(spec, env=traced, check=False)
    assert done.returncode == 1 and message in done.stderr and "hint: " in done.stderr


def test_without_a_pmu_the_default_is_the_timer_and_cycles_are_refused(tmp_path):
    env = board(tmp_path, [0xd03], {})
    assert ophelp("-d", env=env).stdout.startswith("TIMER:")
    done = ophelp("-e", "CPU_CYCLES:7500", env=env, check=False)
    assert done.returncode == 1 and "--event=TIMER" in done.stderr
    assert "did you mean CPU_CYCLES" in ophelp("-e", "CPU_CYCELS", env=env, check=False).stderr


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 has x86 tables only on x86")
def test_x86_takes_libpfm4_names_unit_masks_and_sysfs_events(tmp_path):
    env = board(tmp_path, [0], {"cpu": (4, "0", {"cpu-cycles": 0x3c, "branch-misses": 0xc5})})
    write(tmp_path / "proc/cpuinfo", "vendor_id\t: GenuineIntel")
    said = host.tool("ocount", "-V", "-e", "cycles,BR_MIS_PRED,br_inst_retired:near_call", "true",
                     env={**env, "LIBPFM_FORCE_PMU": "skl"}, check=False).stderr
    assert [line.split()[-1] for line in said.splitlines()[:3]] == ["0x3c", "0xc5", "0x2c4"]


def test_xml_gives_the_counters_of_each_event():
    root = ElementTree.fromstring(ophelp("-X", "-c", "arm/armv7-ca9").stdout)
    masks = {event.get("event_name"): event.get("counter_mask") for event in root.iter("event")}
    assert root.find("header").get("title") == "ARM Cortex-A9"
    assert (masks["CPU_CYCLES"], masks["INS_RENAME"]) == ("1", "126")


@pytest.mark.skipif(os.geteuid() != 0 or not {0, 1} <= os.sched_getaffinity(0),
                    reason="needs root, and CPUs 0 and 1")
def test_counts_are_not_scaled_for_time_on_another_type_of_core(tmp_path):
    # The kernel's software PMU (type 1) stands in for both clusters': its code 5 is minor faults.
    events = {"l1d_tlb_refill": 5}
    env = board(tmp_path, [0xd03, 0xd08],
                {"armv8_cortex_a53": (1, "0", events), "armv8_cortex_a72": (1, "1", events)})
    output = host.tool("ocount", "-b", "-e", "r5,PAGE_FAULTS", "sh", "-c",
                       "taskset -c 0 env true; taskset -c 1 env true", env=env).stdout
    counts = {row[0]: int(row[1]) for row in (line.split(",") for line in output.split())}
    assert counts["R5@cortex-a53"] > 0 and counts["R5@cortex-a72"] > 0
    assert counts["R5@cortex-a53"] + counts["R5@cortex-a72"] == counts["R5"]
    assert counts["R5"] == pytest.approx(counts["PAGE_FAULTS"], rel=0.1)


def test_doctor_names_a_pmu_node_without_interrupts(tmp_path):
    env = board(tmp_path, [0xc09], {"armv7_cortex_a9": (6, "0", {})})
    write(tmp_path / "sys/firmware/devicetree/base/soc/pmu/compatible", "arm,cortex-a9-pmu")
    output = host.tool("opscope", "doctor", env=env).stdout
    assert '!!   device tree: /soc/pmu (arm,cortex-a9-pmu)\n     -> add "interrupts"' in output
    assert "cannot tell user from kernel mode" in output
