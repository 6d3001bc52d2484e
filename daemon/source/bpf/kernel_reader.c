// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/kernel_reader.h"

#include <bpf/bpf.h>
#include <string.h>

#include "daemon/source/bpf/abi.h"
#include "daemon/source/bpf/program.h"

DECLARE_PROGRAM(peek);

struct kernel_reader {
	struct bpf_object *object;
	int program_fd, request_fd;
};

static struct error *load(struct kernel_reader *reader)
{
	const uint32_t word_size = sizeof(uint32_t); /* only for fields that we do not look at */

	TRY(program_open(peek_object, peek_object_end, &word_size, sizeof(word_size),
			 &reader->object));
	bpf_program__set_type(bpf_object__next_program(reader->object, NULL),
			      BPF_PROG_TYPE_RAW_TRACEPOINT);
	TRY(program_load(reader->object, &reader->program_fd));
	reader->request_fd = bpf_object__find_map_fd_by_name(reader->object, "request");
	return NULL;
}

struct kernel_reader *kernel_reader_create(void)
{
	struct kernel_reader *reader = calloc(1, sizeof(*reader));
	AUTO(error_free) struct error *err = reader ? load(reader) : NULL;

	if (err)
		kernel_reader_destroy(TAKE(reader));
	return reader;
}

void kernel_reader_destroy(struct kernel_reader *reader)
{
	if (reader)
		bpf_object__close(reader->object);
	free(reader);
}

bool kernel_reader_read(const struct kernel_reader *reader, uint64_t address, void *to, size_t size)
{
	const uint32_t first = 0;

	for (size_t done = 0; done < size; done += PEEK_SIZE_MAX) {
		struct peek peek = { .address = address + done,
				     .size = MIN(size - done, PEEK_SIZE_MAX) };
		struct bpf_test_run_opts run = { .sz = sizeof(run) };

		if (bpf_map_update_elem(reader->request_fd, &first, &peek, BPF_ANY) ||
		    bpf_prog_test_run_opts(reader->program_fd, &run) ||
		    bpf_map_lookup_elem(reader->request_fd, &first, &peek) || !peek.is_done)
			return false;
		memcpy((uint8_t *)to + done, peek.bytes, peek.size);
	}
	return true;
}
