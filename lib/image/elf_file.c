// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/elf_file.h"

#include <lzma.h>

/* Linked files have a few dozen of each. */
#define SEGMENTS_MAX 1024
#define SECTIONS_MAX 65536
#define SECTION_NAME_MAX 64

static struct reader bytes_in_file(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	if (offset >= file->map.size)
		return reader_over(NULL, 0);
	return reader_over(file->map.bytes + offset, MIN(size, file->map.size - offset));
}

static struct error *load_segments(struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(file->elf, i, &segment); i++)
		TRY_ALLOC(vec_push(&file->segments, segment));
	return NULL;
}

static struct error *load_sections(struct elf_file *file)
{
	struct reader names = reader_over(NULL, 0);
	size_t names_index;
	GElf_Shdr header;

	if (!elf_getshdrstrndx(file->elf, &names_index) &&
	    gelf_getshdr(elf_getscn(file->elf, names_index), &header))
		names = bytes_in_file(file, header.sh_offset, header.sh_size);

	for (size_t i = 0; i < SECTIONS_MAX && gelf_getshdr(elf_getscn(file->elf, i), &header);
	     i++) {
		struct reader name = reader_from(names, header.sh_name);
		size_t length =
			strnlen((const char *)name.next, MIN(reader_left(&name), SECTION_NAME_MAX));
		struct elf_section section = { .name = arena_copy(&file->names, name.next, length),
					       .type = header.sh_type,
					       .link = header.sh_link,
					       .info = header.sh_info,
					       .alignment = header.sh_addralign,
					       .flags = header.sh_flags,
					       .address = header.sh_addr,
					       .offset = header.sh_offset,
					       .size = header.sh_size };

		TRY_ALLOC(section.name && vec_push(&file->sections, section));
	}
	return NULL;
}

/* Gives a kernel module addresses: its code end to end from 0, .text first, then all the rest. */
static struct error *lay_out_sections(struct elf_file *file)
{
	uint64_t next = 0;

	for (int is_code = true; is_code >= 0; is_code--) {
		vec_for_each(section, &file->sections) {
			if (!(section->flags & SHF_ALLOC) ||
			    !!(section->flags & SHF_EXECINSTR) != is_code)
				continue;
			section->address = roundup(next, MIN(section->alignment ?: 1, 65536));
			next = section->address + section->size;

			GElf_Phdr segment = { .p_type = PT_LOAD,
					      .p_flags = PF_R | PF_X,
					      .p_vaddr = section->address,
					      .p_offset = section->offset,
					      .p_filesz = section->size };

			if (is_code && section->type != SHT_NOBITS)
				TRY_ALLOC(vec_push(&file->segments, segment));
		}
	}
	return NULL;
}

static struct error *load_headers(struct elf_file *file, const char *path)
{
	TRY_ALLOC(file->path = arena_strdup(&file->names, path));
	if (file->map.size < SELFMAG || memcmp(file->map.bytes, ELFMAG, SELFMAG) != 0)
		return error_new("%s is not an ELF file", path);

	elf_version(EV_CURRENT);
	file->elf = elf_memory((char *)file->map.bytes, file->map.size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return error_new("%s has a damaged ELF header", path);
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s is big-endian, which is not supported", path);
	file->arch = arch_for_machine(file->header.e_machine);
	file->word_size = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	TRY(load_segments(file));
	TRY(load_sections(file));
	return file->header.e_type == ET_REL ? lay_out_sections(file) : NULL;
}

struct error *elf_file_open(int fd, const char *path, struct elf_file **out)
{
	AUTO(elf_file_close) struct elf_file *file = calloc(1, sizeof(*file));

	TRY_ALLOC(file);
	TRY(mapped_file_open(&file->map, fd, path));
	TRY(load_headers(file, path));
	*out = TAKE(file);
	return NULL;
}

struct error *elf_file_copy(const void *bytes, size_t size, const char *name, struct elf_file **out)
{
	AUTO(elf_file_close) struct elf_file *file = calloc(1, sizeof(*file));

	TRY_ALLOC(file);
	TRY(mapped_file_copy(&file->map, bytes, size));
	TRY(load_headers(file, name));
	*out = TAKE(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	mapped_file_close(&file->map);
	vec_free(&file->segments);
	vec_free(&file->sections);
	arena_free(&file->names);
	free(file);
}

bool elf_notes_build_id(struct reader notes, struct image_id *id)
{
	while (reader_left(&notes)) {
		uint64_t owner_size = read_le32(&notes), size = read_le32(&notes);
		uint32_t type = read_le32(&notes);
		const void *owner = read_bytes(&notes, roundup(owner_size, 4));
		const void *bytes = read_bytes(&notes, size);

		if (notes.overrun)
			break;
		if (type == NT_GNU_BUILD_ID && size && owner_size == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(owner, ELF_NOTE_GNU, owner_size)) {
			*id = (struct image_id){ .size = MIN(size, IMAGE_ID_MAX) };
			memcpy(id->bytes, bytes, id->size);
			return true;
		}
		read_bytes(&notes, -size & 3);
	}
	return false;
}

static bool elf_file_build_id(const struct elf_file *file, struct image_id *id)
{
	vec_for_each(section, &file->sections)
		if (section->type == SHT_NOTE &&
		    elf_notes_build_id(elf_section_bytes(file, section), id))
			return true;
	vec_for_each(segment, &file->segments)
		if (segment->p_type == PT_NOTE &&
		    elf_notes_build_id(elf_segment_bytes(file, segment), id))
			return true;
	return false;
}

/* Sessions store this hash, so its recipe is part of their format. */
static struct image_id hash_code(const struct elf_file *file)
{
	/* The first segment may hold the ELF and program headers, which strip rewrites. */
	uint64_t headers_end = file->header.e_ehsize;
	uint64_t crc = 0, size = 0;

	if (file->header.e_phoff == headers_end)
		headers_end += (uint64_t)file->header.e_phnum * file->header.e_phentsize;
	vec_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    size > file->map.size)
			continue;

		struct reader code = elf_segment_bytes(file, segment);

		if (segment->p_offset < headers_end)
			read_bytes(&code, headers_end - segment->p_offset);
		crc = lzma_crc64(code.next, reader_left(&code), crc);
		size += reader_left(&code);
	}

	uint64_t words[] = { htole64(crc), htole64(size) };
	struct image_id id = { .is_code_hash = true, .size = sizeof(words) };

	memcpy(id.bytes, words, sizeof(words));
	return id;
}

static struct image_id identity_now(const struct elf_file *file)
{
	struct image_id id;

	return elf_file_build_id(file, &id) ? id : hash_code(file);
}

void elf_file_identify(struct elf_file *file)
{
	file->id = identity_now(file);
}

bool elf_file_has_changed(struct elf_file *file)
{
	if (file->has_changed)
		return true;

	enum file_change change = mapped_file_check(&file->map);

	if (change == FILE_STATUS_CHANGED) {
		struct image_id id = identity_now(file);

		file->has_changed = !image_id_equal(&id, &file->id);
	} else {
		file->has_changed = change == FILE_REWRITTEN;
	}
	return file->has_changed;
}

const struct elf_section *elf_section_named(const struct elf_file *file, const char *name)
{
	vec_for_each(section, &file->sections)
		if (section->type != SHT_NOBITS && !strcmp(section->name, name))
			return section;
	return NULL;
}

const struct elf_section *elf_section_of_type(const struct elf_file *file, uint32_t type)
{
	vec_for_each(section, &file->sections)
		if (section->type == type)
			return section;
	return NULL;
}

const GElf_Phdr *elf_segment_of_type(const struct elf_file *file, uint32_t type)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const struct elf_section *elf_code_section_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(section, &file->sections)
		if (section->flags & SHF_EXECINSTR && address - section->address < section->size)
			return section;
	return NULL;
}

struct reader elf_section_bytes(const struct elf_file *file, const struct elf_section *section)
{
	if (!section || section->type == SHT_NOBITS)
		return reader_over(NULL, 0);
	return bytes_in_file(file, section->offset, section->size);
}

struct reader elf_segment_bytes(const struct elf_file *file, const GElf_Phdr *segment)
{
	if (!segment)
		return reader_over(NULL, 0);
	return bytes_in_file(file, segment->p_offset, segment->p_filesz);
}

struct reader elf_bytes_at(const struct elf_file *file, uint64_t address)
{
	vec_for_each(segment, &file->segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
			return reader_from(elf_segment_bytes(file, segment), offset);
	}
	return reader_over(NULL, 0);
}

struct reader elf_range(const struct elf_file *file, uint64_t address, uint64_t size)
{
	struct reader r = elf_bytes_at(file, address);

	return read_slice(&r, MIN(size, reader_left(&r)));
}

struct reader elf_code_around(const struct elf_file *file, uint64_t address, int *before, int after)
{
	vec_for_each(segment, &file->segments) {
		uint64_t offset = address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    offset > segment->p_filesz)
			continue;
		*before = MIN(offset, (uint64_t)*before);

		struct reader r = reader_from(elf_segment_bytes(file, segment), offset - *before);

		return read_slice(&r, MIN((size_t)(*before + after), reader_left(&r)));
	}
	*before = 0;
	return reader_over(NULL, 0);
}

uint64_t elf_dynamic_value(const struct elf_file *file, uint64_t tag)
{
	struct reader r = elf_segment_bytes(file, elf_segment_of_type(file, PT_DYNAMIC));

	for (;;) {
		uint64_t found = read_word(&r, file->word_size);
		uint64_t value = read_word(&r, file->word_size);

		if (found == DT_NULL)
			return 0;
		if (found == tag)
			return value;
	}
}
