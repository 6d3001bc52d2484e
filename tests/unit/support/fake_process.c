// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support/fake_process.h"

#include "lib/image/layout.h"
#include "tests/unit/support/suite.h"

static const struct code_region *find_region(struct address_space *space, uint64_t address)
{
	struct fake_process *process = container_of(space, struct fake_process, space);

	vec_for_each(region, &process->regions)
		if (address >= region->start && address < region->end)
			return region;
	return NULL;
}

void fake_process_init(struct fake_process *process, struct image *image, const struct arch *arch)
{
	*process = (struct fake_process){
		.space.find = find_region,
		.image = image,
		.ranges = { { FAKE_SP, FAKE_STACK_SIZE, process->stack } },
		.context = { .arch = arch,
			     .known_registers = UINT32_MAX,
			     .ranges = process->ranges,
			     .range_count = 1 },
	};
	process->context.registers[arch->sp] = FAKE_SP;
	assert_ok(unwind_rules_create(image, &process->rules));
	vec_for_each(segment, &image_file(image)->segments) {
		struct code_region region = { .start = segment->p_vaddr,
					      .end = segment->p_vaddr + segment->p_memsz,
					      .rules = process->rules };

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			ck_assert(vec_push(&process->regions, region));
	}
}

void fake_process_free(struct fake_process *process)
{
	vec_free(&process->regions);
	unwind_rules_destroy(process->rules);
	image_close(process->image);
}

void fake_process_map(struct fake_process *process, uint64_t start, enum code_kind kind)
{
	ck_assert(vec_push(
		&process->regions,
		(struct code_region){ .start = start, .end = start + 4096, .kind = kind }));
}

void fake_process_store(struct fake_process *process, size_t offset, uint64_t word)
{
	word = htole64(word);
	memcpy(process->stack + offset, &word, process->context.arch->word_size);
}

enum stack_end fake_process_walk(struct fake_process *process, uint64_t pc)
{
	process->context.pc = pc;
	return unwind_walk(&process->context, &process->space, process->frames, FAKE_FRAMES_MAX,
			   &process->frame_count);
}
