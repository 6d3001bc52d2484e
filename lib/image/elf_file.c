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

/* The headers are parsed here because libelf would take a third of the time of opening a file. */
static bool read_file_header(struct elf_file *file)
{
	struct reader r = bytes_in_file(file, 0, sizeof(Elf64_Ehdr));
	const uint8_t *ident = read_bytes(&r, EI_NIDENT);
	GElf_Ehdr *header = &file->header;

	if (!ident)
		return false;
	ident = memcpy(header->e_ident, ident, EI_NIDENT);
	file->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	header->e_type = read_le16(&r);
	header->e_machine = read_le16(&r);
	header->e_version = read_le32(&r);
	header->e_entry = read_word(&r, file->word_size);
	header->e_phoff = read_word(&r, file->word_size);
	header->e_shoff = read_word(&r, file->word_size);
	header->e_flags = read_le32(&r);
	header->e_ehsize = read_le16(&r);
	header->e_phentsize = read_le16(&r);
	header->e_phnum = read_le16(&r);
	header->e_shentsize = read_le16(&r);
	header->e_shnum = read_le16(&r);
	header->e_shstrndx = read_le16(&r);
	return !r.overrun && ident[EI_VERSION] == EV_CURRENT &&
	       (ident[EI_CLASS] == ELFCLASS32 || ident[EI_CLASS] == ELFCLASS64) &&
	       (ident[EI_DATA] == ELFDATA2LSB || ident[EI_DATA] == ELFDATA2MSB);
}

/* A table of headers counts only if all of it is in the file. */
static bool holds_table(const struct elf_file *file, uint64_t offset, uint64_t count,
			size_t entry_size)
{
	struct reader r = bytes_in_file(file, offset, UINT64_MAX);

	return offset && count <= reader_left(&r) / entry_size;
}

static size_t section_header_size(const struct elf_file *file)
{
	return file->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

/* Returns the offset of its name. */
static uint32_t read_section(const struct elf_file *file, uint32_t index,
			     struct elf_section *section)
{
	size_t size = section_header_size(file);
	struct reader r = bytes_in_file(file, file->header.e_shoff + (uint64_t)index * size, size);
	uint32_t name = read_le32(&r);

	section->type = read_le32(&r);
	section->flags = read_word(&r, file->word_size);
	section->address = read_word(&r, file->word_size);
	section->offset = read_word(&r, file->word_size);
	section->size = read_word(&r, file->word_size);
	section->link = read_le32(&r);
	section->info = read_le32(&r);
	section->alignment = read_word(&r, file->word_size);
	return name;
}

static struct error *load_sections(struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	struct reader names = reader_over(NULL, 0);
	struct elf_section section;

	/* The first one holds the numbers that are too large for the file's header. */
	read_section(file, 0, &section);

	uint64_t count = header->e_shnum ?: section.size;
	uint32_t names_index = header->e_shstrndx == SHN_XINDEX ? section.link : header->e_shstrndx;

	if (!holds_table(file, header->e_shoff, count, section_header_size(file)))
		return NULL;
	if (names_index < count) {
		read_section(file, names_index, &section);
		names = bytes_in_file(file, section.offset, section.size);
	}
	TRY_ALLOC(vec_resize(&file->sections, MIN(count, SECTIONS_MAX)));
	vec_for_each(next, &file->sections) {
		struct reader name =
			reader_from(names, read_section(file, next - file->sections.items, next));
		size_t length =
			strnlen((const char *)name.next, MIN(reader_left(&name), SECTION_NAME_MAX));

		TRY_ALLOC(next->name = arena_copy(&file->names, name.next, length));
	}
	return NULL;
}

static struct error *load_segments(struct elf_file *file)
{
	bool is_wide = file->word_size == 8;
	struct reader r = bytes_in_file(file, file->header.e_phoff, UINT64_MAX);
	uint32_t count = file->header.e_phnum;

	if (count == PN_XNUM && file->sections.count)
		count = file->sections.items[0].info;
	if (!holds_table(file, file->header.e_phoff, count,
			 is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return NULL;
	TRY_ALLOC(vec_resize(&file->segments, MIN(count, SEGMENTS_MAX)));
	vec_for_each(segment, &file->segments) {
		segment->p_type = read_le32(&r);
		if (is_wide)
			segment->p_flags = read_le32(&r);
		segment->p_offset = read_word(&r, file->word_size);
		segment->p_vaddr = read_word(&r, file->word_size);
		segment->p_paddr = read_word(&r, file->word_size);
		segment->p_filesz = read_word(&r, file->word_size);
		segment->p_memsz = read_word(&r, file->word_size);
		if (!is_wide)
			segment->p_flags = read_le32(&r);
		segment->p_align = read_word(&r, file->word_size);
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

	elf_version(EV_CURRENT); /* for whoever hands the file to libelf */
	if (!read_file_header(file))
		return error_new("%s has a damaged ELF header", path);
	if (file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return error_new("%s is big-endian, which is not supported", path);
	file->arch = arch_for_machine(file->header.e_machine);
	TRY(load_sections(file));
	TRY(load_segments(file));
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
	mapped_file_close(&file->map);
	vec_free(&file->segments);
	vec_free(&file->sections);
	arena_free(&file->names);
	free(file);
}

Elf *elf_file_begin_libelf(const struct elf_file *file)
{
	return elf_memory((char *)file->map.bytes, file->map.size);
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
