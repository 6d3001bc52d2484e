# SPDX-License-Identifier: GPL-2.0-or-later
"""Sessions on NFS, as many boards have their files. The guest serves itself, and squashes root."""

import shutil

import pytest
from rig.guests import ALL_GUESTS

from support.probes import PROBED, Calls, library_folder
from support.reports import parse_folded, parse_health

pytestmark = pytest.mark.machines("arm64")

# Each after those that it needs.
DRIVERS = ("sunrpc", "grace", "lockd", "auth_rpcgss", "nfs_acl", "nfsd", "nfs", "dns_resolver",
           "nfsv4")


@pytest.fixture(scope="module")
def served(guest):
    """What the server holds in the end."""
    for name in DRIVERS:
        shutil.copy(next(ALL_GUESTS[guest.name].kernel.modules().rglob(f"{name}.ko")), guest.share)
    guest.compile("probed.c", *PROBED, library_folder(guest) / "libopprobe.a")
    guest.compile("counted_loop.c")
    guest.run(f"""
        for driver in {" ".join(DRIVERS)}; do insmod $driver.ko; done
        mkdir -p /var/lib/nfs/v4recovery; touch /var/lib/nfs/etab /etc/exports
        mkdir -m 777 /export
        mount -t nfsd nfsd /proc/fs/nfsd
        exportfs -o rw,fsid=0,no_subtree_check,root_squash 127.0.0.1:/export
        rpc.mountd -N3; rpc.nfsd -N3 --grace-time 10 --lease-time 10 2
        mount -t nfs4 127.0.0.1:/ /mnt

        opcontrol --session-dir=/mnt/system --start --event=TIMER:1000000
        ./counted_loop 300
        opcontrol --shutdown
        OPSCOPE_SESSION_DIR=/mnt/exited ./probed recursion
        OPSCOPE_SESSION_DIR=/mnt/killed ./probed dies 9 || true
        while pidof opprobe; do sleep 0.1; done
        umount /mnt
        cp -r /export served""", packages=["nfs-kernel-server"], icount=True, cpus=1)
    return guest.share / "served"


def test_a_recording_reaches_the_server_whole(served, tool):
    option = f"--session-dir={served / 'system'}"
    health = parse_health(tool("opreport", option, "--health").stdout)
    assert health["samples kept"] == health["samples taken"]
    stacks = parse_folded(tool("opreport", option, "--format=folded").stdout).thread("counted_loop")
    assert stacks.samples == pytest.approx(300, rel=0.1)


def test_probe_data_reaches_the_server_also_after_kill_9(guest, served):
    assert Calls(served / "exited", "-p", guest.share).counts["fib"] == 21891
    assert Calls(served / "killed", "-p", guest.share).counts["leaf"] == 1234
