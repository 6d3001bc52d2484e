// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/tables/patch_sites.h"

#include "lib/image/relocations.h"

#define NO_OP_BYTES_MAX 512
#define A64_BTI_C 0xd503245f

/* The length of the no-op that `code` starts with, or 0. */
static unsigned int no_op_length(const struct elf_file *file, struct reader code)
{
	uint32_t word = read_le32(&code);

	if (file->arch->instruction_set != SET_A32)
		return file->arch->instruction_set == SET_A64 && word == 0xd503201f ? 4 : 0;
	/* Each 32-bit set has its own, and an older `mov` of a register to itself. */
	if (word == 0xe320f000 || word == 0xe1a00000)
		return 4;
	return (uint16_t)word == 0xbf00 || (uint16_t)word == 0x46c0 ? 2 : 0;
}

static struct patch_site site_at(const struct elf_file *file, uint64_t address)
{
	struct patch_site site = { address, address };
	struct reader before = elf_bytes_at(file, address - 4);

	for (unsigned int length = 1; length && site.body - address < NO_OP_BYTES_MAX;
	     site.body += length)
		length = no_op_length(file, elf_bytes_at(file, site.body));
	if (site.body > address && file->arch->instruction_set == SET_A64 &&
	    read_le32(&before) == A64_BTI_C)
		site.start -= 4;
	return site;
}

struct patch_site patch_site_guess(const struct elf_file *file, uint64_t address)
{
	unsigned int length = address & 1 ? 0 : no_op_length(file, elf_bytes_at(file, address));
	uint64_t start = address;

	if (!length)
		return (struct patch_site){ 0 };
	while (address - start < NO_OP_BYTES_MAX &&
	       no_op_length(file, elf_bytes_at(file, start - length)) == length)
		start -= length;
	return (struct patch_site){ start, site_at(file, address).body };
}

static bool read_sites(struct patch_sites *sites)
{
	const struct elf_file *file = sites->file;
	const struct elf_section *section = elf_section_named(file, "__patchable_function_entries");
	struct reader table = elf_section_bytes(file, section);
	size_t size = reader_left(&table);

	if (!size || !file->arch->is_arm)
		return true;

	AUTO(free) uint8_t *copy = malloc(size);

	if (!copy)
		return false;
	relocations_apply(file, section - file->sections.items, memcpy(copy, table.next, size),
			  size);
	table = reader_over(copy, size);
	while (reader_left(&table) >= file->word_size) {
		uint64_t address = read_word(&table, file->word_size) & ~UINT64_C(1);
		struct patch_site site = site_at(file, address);

		if (site.body > site.start && !vec_push(&sites->list, site))
			return false;
	}
	return vec_sort_by(&sites->list, start);
}

void patch_sites_free(struct patch_sites *sites)
{
	vec_free(&sites->list);
}

const struct patch_site *patch_sites_find(struct patch_sites *sites, uint64_t address,
					  uint64_t *next)
{
	if (!sites->is_read && !read_sites(sites))
		patch_sites_free(sites);
	sites->is_read = true;

	size_t after = vec_upper_bound(&sites->list, start, address);

	*next = after < sites->list.count ? sites->list.items[after].start : UINT64_MAX;
	return after ? &sites->list.items[after - 1] : NULL;
}
