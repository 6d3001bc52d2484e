// SPDX-License-Identifier: GPL-2.0-or-later
/* in_bpf: has the kernel run a long BPF program, attached to nothing, for half a second. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LENGTH 2000

int main(void)
{
	static struct bpf_insn code[LENGTH] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K } };
	static union bpf_attr load, run;
	static char packet[64];

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_ADD, .imm = 1 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (unsigned long)code;
	load.insn_cnt = LENGTH;
	load.license = (unsigned long)"GPL";
	run.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	run.test.data_in = (unsigned long)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	for (clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run))) {
			perror("bpf");
			return 1;
		}
	}
	return 0;
}
