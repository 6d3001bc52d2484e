// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads kernel memory for kernel_layout.c and kernel_reader.c, in the caller's own thread. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "daemon/source/bpf/abi.h"
#include "daemon/source/bpf/mapping_lock.h"

char licence[] SEC("license") = "GPL";

const volatile __u32 word_size;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__uint(value_size, sizeof(struct peek));
} request SEC(".maps");

SEC("perf_event")
int opscope_peek(void *context)
{
	__u32 first = 0;
	struct peek *peek = bpf_map_lookup_elem(&request, &first);

	if (!peek || peek->is_done)
		return 0;

	__u64 size = peek->size;

	if (peek->takes_lock)
		try_to_lock_mappings(context);
	peek->task = current_task(word_size);
	/* Behind the context that programs see, the kernel's starts with a pointer to them. */
	bpf_probe_read_kernel(&peek->regs, word_size, context);
	peek->is_done = size <= sizeof(peek->bytes) &&
			!bpf_probe_read_kernel(peek->bytes, size, (const void *)peek->address);
	return 0;
}
