// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/plt.h"

#include "lib/image/relocations.h"

#define STUB_SIZE_MAX 24

#define X86_ENDBR64 0xfa1e0ff3
#define A64_BTI_C 0xd503245f
#define A64_BR_X17 0xd61f0220
#define THUMB_BX_PC 0x4778
#define A32_ADD_IP_IP_PC 0xe08cc00f
#define A32_LDR_PC_IP 0xe59cf000

/*
 * A decoder reads the stub at `address` from `r`, up to its last byte, and returns the address of
 * the slot that it jumps through, or 0.
 */
typedef uint64_t stub_decoder(struct reader *r, uint64_t address);

static bool skip_if(struct reader *r, uint32_t value, size_t size)
{
	uint32_t bytes = htole32(value);

	return reader_left(r) >= size && !memcmp(r->next, &bytes, size) && read_bytes(r, size);
}

static uint64_t decode_x86_64(struct reader *r, uint64_t address)
{
	skip_if(r, X86_ENDBR64, 4);
	if (skip_if(r, 0xbb41, 2)) /* mold's mov $index, %r11d */
		read_le32(r);
	skip_if(r, 0xf2, 1);	    /* bnd */
	if (!skip_if(r, 0x25ff, 2)) /* jmp *slot(%rip) */
		return 0;

	int32_t distance = read_le32(r);
	uint64_t slot = address + reader_offset(r) + distance;

	if (skip_if(r, 0x68, 1)) /* push $index; jmp to the lazy binder */
		read_bytes(r, 9);
	return slot;
}

static uint64_t decode_a64(struct reader *r, uint64_t address)
{
	skip_if(r, A64_BTI_C, 4);

	uint64_t page = (address + reader_offset(r)) & ~UINT64_C(0xfff);
	uint32_t adrp = read_le32(r), load = read_le32(r);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;

	int32_t pages = (int32_t)((adrp >> 5 << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	/* An add, and perhaps an authentication, come before the branch. */
	for (int i = 0; i < 3; i++)
		if (read_le32(r) == A64_BR_X17)
			return page + (int64_t)pages * 4096 + (load >> 10 & 0xfff) * 8;
	return 0;
}

static uint32_t a32_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff, rotation = instruction >> 7 & 30;

	return value >> rotation | value << (-rotation & 31);
}

static uint64_t decode_arm(struct reader *r, uint64_t address)
{
	if (skip_if(r, THUMB_BX_PC, 2))
		read_le16(r);

	uint32_t pc = address + reader_offset(r) + 8, word = read_le32(r);

	if (word == 0xe59fc004) { /* ldr ip, [pc, #4]: the long form of lld and mold */
		if (!skip_if(r, A32_ADD_IP_IP_PC, 4) || !skip_if(r, A32_LDR_PC_IP, 4))
			return 0;
		return (uint32_t)(pc + 4 + read_le32(r));
	}
	if (word >> 12 != 0xe28fc) /* add ip, pc, #n */
		return 0;

	uint32_t slot = pc + a32_immediate(word);

	for (word = read_le32(r); word >> 12 == 0xe28cc; word = read_le32(r)) /* add ip, ip, #n */
		slot += a32_immediate(word);
	return word >> 12 == 0xe5bcf ? slot + (word & 0xfff) : 0; /* ldr pc, [ip, #n]! */
}

static const struct stub_format {
	uint8_t alignment;
	stub_decoder *decode;
} formats[SET_COUNT] = {
	[SET_A32] = { 4, decode_arm },
	[SET_A64] = { 4, decode_a64 },
	[SET_X86_64] = { 8, decode_x86_64 },
};

struct slot_search {
	const struct elf_file *file;
	uint64_t slot;
	struct plt_stub *stub;
};

static bool search_relocations(const struct slot_search *search, struct reader r, bool has_addends)
{
	const struct elf_file *file = search->file;
	struct relocation relocation;

	while (read_relocation(&r, file, has_addends, &relocation)) {
		if (relocation.offset != search->slot)
			continue;
		if (relocation.type == file->arch->relocations.irelative) {
			struct reader stored = elf_bytes_at(file, search->slot);

			search->stub->resolver =
				(uint64_t)relocation.addend ?: read_word(&stored, file->word_size);
			return true;
		}

		struct elf_symbols symbols = elf_dynamic_symbols(file);

		search->stub->import =
			name_at(symbols.strings, elf_symbol_get(&symbols, relocation.symbol).name);
		return search->stub->import.length;
	}
	return false;
}

/* Linkers list the slots in their order, so its distance from the first gives a slot's place. */
static struct reader likely_relocation(const struct slot_search *search, struct reader r,
				       bool has_addends)
{
	uint8_t word_size = search->file->word_size;
	size_t words = has_addends ? 3 : 2;
	struct reader first = r;
	uint32_t distance = search->slot - read_word(&first, word_size);

	read_bytes(&r, (uint64_t)(distance / word_size) * word_size * words);
	return read_slice(&r, word_size * words);
}

static struct reader dynamic_range(const struct elf_file *file, uint64_t start_tag,
				   uint64_t size_tag)
{
	return elf_range(file, elf_dynamic_value(file, start_tag),
			 elf_dynamic_value(file, size_tag));
}

static bool find_target(const struct slot_search *search)
{
	const struct elf_file *file = search->file;
	struct reader slots = dynamic_range(file, DT_JMPREL, DT_PLTRELSZ);
	bool has_addends = elf_dynamic_value(file, DT_PLTREL) == DT_RELA;

	if (search_relocations(search, likely_relocation(search, slots, has_addends),
			       has_addends) ||
	    search_relocations(search, slots, has_addends))
		return true;
	/* The slots of .plt.got and of static programs are listed elsewhere. */
	vec_for_each(section, &file->sections)
		if ((section->type == SHT_REL || section->type == SHT_RELA) &&
		    section->flags & SHF_ALLOC &&
		    search_relocations(search, elf_section_bytes(file, section),
				       section->type == SHT_RELA))
			return true;
	return false;
}

static bool may_be_in_plt(const struct elf_file *file, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(file, address);

	return section ? strstr(section->name, "plt") != NULL : file->sections.count <= 1;
}

bool plt_stub_at(const struct elf_file *file, uint64_t address, struct plt_stub *stub)
{
	struct slot_search search = { .file = file, .stub = stub };
	const struct stub_format *format = &formats[file->arch->instruction_set];

	if (!format->decode || !may_be_in_plt(file, address))
		return false;

	/* The earliest start that decodes takes in the prefixes. */
	uint64_t step = format->alignment, last = address & -step;

	for (uint64_t start = last - MIN(last, STUB_SIZE_MAX); start != last + step;
	     start += step) {
		struct reader r = elf_range(file, start, STUB_SIZE_MAX);

		search.slot = format->decode(&r, start);
		*stub = (struct plt_stub){ .start = start,
					   .size = roundup(reader_offset(&r), step) };
		if (search.slot && !r.overrun && address - start < stub->size)
			return find_target(&search);
	}
	return false;
}
