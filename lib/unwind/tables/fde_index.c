// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/tables/fde_index.h"

#include <dwarf.h>

#define TABLE_ROW_SIZE 8

static int compare_starts(const void *a, const void *b)
{
	const struct fde_range *left = a, *right = b;

	return COMPARE(left->start, right->start);
}

static bool use_linker_table(struct fde_index *index, const struct elf_file *image)
{
	const GElf_Phdr *segment = elf_segment_of_type(image, PT_GNU_EH_FRAME);
	struct reader r = elf_segment_bytes(image, segment);

	/* The version and three encodings, which every linker chooses alike. */
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const void *header = read_bytes(&r, sizeof(usual));

	if (!header || memcmp(header, usual, sizeof(usual)) != 0)
		return false;
	read_le32(&r);

	uint32_t count = read_le32(&r);

	index->header_address = segment->p_vaddr;
	index->table = r.next;
	index->table_count = MIN(count, reader_left(&r) / TABLE_ROW_SIZE);
	return index->table_count;
}

/* Compilers for our machines give the start as a 32-bit distance from `address`, its own place. */
static struct fde_range read_relative_range(struct reader *r, uint64_t address)
{
	int32_t distance = read_le32(r);

	return (struct fde_range){ address + distance, read_le32(r) };
}

static void add_range(struct fde_index *index, const struct elf_file *image, struct fde_range range)
{
	struct reader code = elf_bytes_at(image, range.start);

	if (range.size && range.size <= reader_left(&code))
		(void)vec_push(&index->ranges, range); /* without memory, other methods take over */
}

void fde_index_eh_frame(struct fde_index *index, const struct elf_file *image)
{
	if (use_linker_table(index, image))
		return;

	const struct elf_section *section = elf_section_named(image, ".eh_frame");
	struct reader r = elf_section_bytes(image, section);

	while (reader_left(&r)) {
		uint64_t start_field = section->address + reader_offset(&r) + 8;
		struct reader entry = read_slice(&r, read_le32(&r));

		if (read_le32(&entry)) /* not a CIE */
			add_range(index, image, read_relative_range(&entry, start_field));
	}
	vec_sort(&index->ranges, compare_starts);
}

void fde_index_debug_frame(struct fde_index *index, const struct elf_file *image, uint8_t *bytes,
			   size_t size)
{
	struct reader r = reader_over(bytes, size);

	while (reader_left(&r)) {
		struct reader entry = read_slice(&r, read_le32(&r));

		if (read_le32(&entry) == DW_CIE_ID_32)
			continue;

		struct fde_range range = { .start = read_word(&entry, image->word_size) };

		range.size = read_word(&entry, image->word_size);
		if (entry.overrun)
			continue;
		if (range.start)
			add_range(index, image, range);
		else /* at address 0 it would hide a library's first functions from libdw */
			memset(bytes + (entry.next - r.start) - image->word_size, 0,
			       image->word_size);
	}
	vec_sort(&index->ranges, compare_starts);
}

void fde_index_free(struct fde_index *index)
{
	vec_free(&index->ranges);
}

/* The table was found to have room for all its rows. */
static ALWAYS_INLINE uint64_t table_address(const struct fde_index *index, uint32_t row,
					    unsigned int column)
{
	uint32_t distance;

	memcpy(&distance, index->table + (size_t)row * TABLE_ROW_SIZE + column * sizeof(distance),
	       sizeof(distance));
	return index->header_address + (int32_t)le32toh(distance);
}

static struct fde_range search_linker_table(const struct fde_index *index,
					    const struct elf_file *image, uint64_t address)
{
	uint32_t low = 0, high = index->table_count;

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (table_address(index, middle, 0) <= address)
			low = middle;
		else
			high = middle;
	}

	uint64_t start = table_address(index, low, 0);
	uint64_t start_field = table_address(index, low, 1) + 8;
	struct reader fields = elf_bytes_at(image, start_field);
	struct fde_range range = read_relative_range(&fields, start_field);

	return range.start == start ? range : (struct fde_range){};
}

bool fde_index_find(const struct fde_index *index, const struct elf_file *image, uint64_t address,
		    struct fde_range *range)
{
	if (index->table_count) {
		*range = search_linker_table(index, image, address);
	} else {
		size_t count = vec_upper_bound(&index->ranges, start, address);

		*range = count ? index->ranges.items[count - 1] : (struct fde_range){};
	}
	return address - range->start < range->size;
}
