// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/kernel_text.h"

#include <elf.h>
#include <fcntl.h>

#include "daemon/source/bpf/kernel_reader.h"
#include "lib/base/vec.h"

static struct {
	bool has_tried_core, has_tried_bpf;
	int core_fd;
	VEC(Elf64_Phdr) segments;
	struct kernel_reader *reader;
} text = { .core_fd = -1 };

void kernel_text_prepare(void)
{
	if (!text.has_tried_core)
		text.core_fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	text.has_tried_core = true;
}

/* A container may have /dev/null in the file's place. */
static bool read_segments(void)
{
	Elf64_Ehdr header;

	if (pread(text.core_fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || !vec_resize(&text.segments, header.e_phnum))
		return false;

	size_t size = text.segments.count * sizeof(Elf64_Phdr);

	return pread(text.core_fd, text.segments.items, size, header.e_phoff) == (ssize_t)size;
}

/* The headers' size, and so every offset, changes when memory is plugged in. */
static bool read_core(uint64_t address, void *to, size_t size)
{
	if (text.core_fd < 0 || !read_segments())
		return false;
	vec_for_each(segment, &text.segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_filesz &&
		    size <= segment->p_filesz - offset)
			return pread(text.core_fd, to, size, segment->p_offset + offset) ==
			       (ssize_t)size;
	}
	return false;
}

bool kernel_text_read(uint64_t address, void *to, size_t size)
{
	kernel_text_prepare();
	if (read_core(address, to, size))
		return true;
	if (!text.has_tried_bpf && !geteuid())
		text.reader = kernel_reader_create();
	text.has_tried_bpf = true;
	return text.reader && kernel_reader_read(text.reader, address, to, size);
}

void kernel_text_release(void)
{
	kernel_reader_destroy(TAKE(text.reader));
	vec_free(&text.segments);
	text.has_tried_bpf = false;
}
