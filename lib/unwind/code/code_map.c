// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/code/code_map.h"

#include "lib/image/elf_symbols.h"

#define WINDOW_SIZE 0xfffff000 /* leaves room to look a little past an address */

void code_map_free(struct code_map *map)
{
	vec_free(&map->known_starts);
}

/* The part of a range that lies in the same 4 GiB as `address`. False unless it holds that. */
static bool code_over(const struct code_map *map, uint64_t start, uint64_t size, uint64_t address,
		      struct code *code)
{
	struct reader r = elf_range(map->file, start, size);
	uint64_t window = address >> 32 << 32, first = MAX(start, window);
	uint64_t end = MIN(start + reader_left(&r), window + WINDOW_SIZE);

	if (address < first || address >= end || end - first > INT32_MAX)
		return false;
	*code = (struct code){ map->file, map->arch, r.next + (first - start), first, end, first };
	return true;
}

bool code_map_find(const struct code_map *map, uint64_t address, struct code *code)
{
	const struct elf_section *section = elf_code_section_at(map->file, address);

	if (section)
		return code_over(map, section->address, section->size, address, code);
	if (map->file->sections.count > 1)
		return false;
	vec_for_each(segment, &map->file->segments) {
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    code_over(map, segment->p_vaddr, segment->p_filesz, address, code))
			return true;
	}
	return false;
}

static struct known_start known_start_at(const struct code_map *map, uint64_t value, uint64_t size)
{
	return (struct known_start){
		.start = value & ~UINT64_C(1),
		.size = size <= UINT32_MAX ? size : 0,
		.set = arch_instruction_set(map->arch, value & 1),
		.kind = value == map->entry ? START_OF_PROGRAM_ENTRY : START_OF_FUNCTION,
	};
}

static bool add_symbols(struct code_map *map, struct elf_symbols symbols, bool may_be_cold)
{
	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_get(&symbols, i);

		if ((symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) ||
		    symbol.section == SHN_UNDEF)
			continue;

		struct known_start known_start = known_start_at(map, symbol.value, symbol.size);

		if (may_be_cold) {
			struct name name = name_at(symbols.strings, symbol.name);

			if (name.length && memmem(name.text, name.length, ".cold", 5))
				known_start.kind = START_OF_COLD_PART;
		}
		if (!vec_push(&map->known_starts, known_start))
			return false;
	}
	return true;
}

/* Of those at one address the largest comes last, and so is the one that is found. */
static bool sort_known_starts(struct code_map *map)
{
	struct known_start *items = map->known_starts.items;

	if (!vec_sort_by(&map->known_starts, start))
		return false;
	for (size_t i = 1; i < map->known_starts.count; i++) {
		if (items[i].start == items[i - 1].start && items[i].size < items[i - 1].size)
			items[i] = items[i - 1];
	}
	return true;
}

/* Some linkers give a mere library an entry too: the start of its text, whatever is there. */
static uint64_t program_entry(const struct elf_file *file)
{
	bool is_program = file->header.e_type == ET_EXEC || elf_segment_of_type(file, PT_INTERP);
	bool is_loader = !elf_dynamic_value(file, DT_NEEDED) && !elf_dynamic_value(file, DT_INIT);

	return is_program || is_loader ? file->header.e_entry : 0;
}

static void read_known_starts(struct code_map *map)
{
	map->entry = program_entry(map->file);

	/* Landmarks only save work, so the analysis goes on without them if memory is short. */
	if (!add_symbols(map, elf_dynamic_symbols(map->file), false) ||
	    !add_symbols(map, elf_static_symbols(map->file), true) ||
	    (map->entry && !vec_push(&map->known_starts, known_start_at(map, map->entry, 0))) ||
	    !sort_known_starts(map))
		vec_free(&map->known_starts);
	map->has_known_starts = true;
}

const struct known_start *code_map_start_before(struct code_map *map, const struct code *code,
						uint64_t address, uint64_t *next)
{
	if (!map->has_known_starts)
		read_known_starts(map);

	size_t after = vec_upper_bound(&map->known_starts, start, address);

	*next = code_full_address(code, code->end);
	if (after < map->known_starts.count)
		*next = MIN(*next, map->known_starts.items[after].start);
	if (!after || map->known_starts.items[after - 1].start < code->full_start)
		return NULL;
	return &map->known_starts.items[after - 1];
}

void code_decode(const struct code *code, uint32_t address, enum instruction_set set,
		 struct instruction *insn)
{
	struct reader r = code_at(code, address);

	decode_next(&r, address, set, insn);
	if (r.overrun || !is_aligned_for(address, set))
		set_invalid(insn);
}
