# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=sh
# In a guest: sh -e module_stress.sh ROUNDS, beside module_client. Loads, starts, stops and unloads
# opscope.ko while processes come and go, a CPU goes off and on, and memory is short.

until_done() {
	while [ ! -e /tmp/done ]; do "$@"; done &
	loads="$loads $!"
}

fork_storm() {
	sh -c 'true | true | cat /proc/self/maps' >/dev/null
}

cycle_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	sleep 0.1
	echo 1 >/sys/devices/system/cpu/cpu1/online
	sleep 0.2
}

# The slab objects and mapped rings that open files of the device own.
count_allocations() {
	cat /sys/kernel/debug/slab/*/alloc_traces /proc/vmallocinfo |
		grep -cwE 'session_create|sampler_create|counter_open|ring_init|opscope_ioctl' || :
}

grep -q debugfs /proc/mounts || mount -t debugfs debugfs /sys/kernel/debug
mkdir /tmp/ballast
mount -t tmpfs -o size=100% ballast /tmp/ballast
available_kb=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
fallocate -l $((available_kb * 3 / 4))K /tmp/ballast/file

loads=
until_done fork_storm
until_done cycle_cpu
for _ in $(seq "$1"); do
	modprobe opscope
	./module_client round &
	./module_client round
	wait $!
	rmmod opscope
done

# Leaks are sought under one load, since a call site has a name only while its module is there.
modprobe opscope
./module_client round
./module_client round
touch /tmp/done
for load in $loads; do wait "$load"; done
umount /tmp/ballast
exec 3</dev/opscope
echo "allocations while open: $(count_allocations)"
exec 3<&-
# perf frees through RCU, and kfree_rcu() collects objects for 5 seconds first.
for _ in $(seq 20); do
	[ "$(count_allocations)" -gt 0 ] || break
	sleep 1
done
echo "allocations after close: $(count_allocations)"
rmmod opscope
