/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The headers of one little-endian ELF file, copied and checked once. Sections are optional. */
#pragma once

#include <gelf.h>

#include "lib/base/arena.h"
#include "lib/base/reader.h"
#include "lib/base/vec.h"
#include "lib/image/image.h"
#include "lib/image/mapped_file.h"

struct elf_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, address, offset, size, alignment;
};

struct elf_file {
	const char *path;
	struct mapped_file map;
	GElf_Ehdr header;
	const struct arch *arch;
	uint8_t word_size;
	VEC(GElf_Phdr) segments;
	VEC(struct elf_section) sections; /* by index */
	struct image_id id;		  /* empty until elf_file_identify() */
	bool has_changed;
	struct arena names;
};

struct error *elf_file_open(int fd, const char *path, struct elf_file **out);
struct error *elf_file_copy(const void *bytes, size_t size, const char *name,
			    struct elf_file **out);
void elf_file_close(struct elf_file *file); /* accepts NULL */
DEFINE_AUTO(struct elf_file *, elf_file_close)

/* For libdw. The caller ends it before the file is closed. NULL if libelf refuses the file. */
Elf *elf_file_begin_libelf(const struct elf_file *file);

/* From the bytes of a note section or segment. */
bool elf_notes_build_id(struct reader notes, struct image_id *id);
/* Sets `id`, which reads all the code if there is no build ID. */
void elf_file_identify(struct elf_file *file);
bool elf_file_has_changed(struct elf_file *file);

/* These give the first match, or NULL. A section counts only if its bytes are in the file. */
const struct elf_section *elf_section_named(const struct elf_file *file, const char *name);
const struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type);
const GElf_Phdr *elf_segment_of_type(const struct elf_file *file, uint32_t type);
/* The executable section that holds `address`, even in a debug file, which lacks its bytes. */
const struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address);

/* These readers end where the file does, if that is sooner. NULL gives an empty one. */
struct reader elf_section_bytes(const struct elf_file *file, const struct elf_section *section);
struct reader elf_segment_bytes(const struct elf_file *file, const GElf_Phdr *segment);
/* From `address` to the end of its loadable segment. */
struct reader elf_bytes_at(const struct elf_file *file, uint64_t address);
/* The same for at most `size` bytes. */
struct reader elf_range(const struct elf_file *file, uint64_t address, uint64_t size);
/*
 * Up to `*before` bytes before `address` and `after` from it on, within its executable segment.
 * Sets `*before` to the number that there are.
 */
struct reader elf_code_around(const struct elf_file *file, uint64_t address, int *before,
			      int after);

/* The value of a tag such as DT_SYMTAB, or 0. */
uint64_t elf_dynamic_value(const struct elf_file *file, uint64_t tag);

static inline uint64_t read_word(struct reader *r, uint8_t word_size)
{
	return word_size == 8 ? read_le64(r) : read_le32(r);
}

/* A reader over what `r` holds from `offset` on. */
static inline struct reader reader_from(struct reader r, uint64_t offset)
{
	r.next = r.start;
	read_bytes(&r, offset);
	r.start = r.next;
	return r;
}
