// SPDX-License-Identifier: GPL-2.0-or-later
#include "tests/unit/support/own_process.h"

#include <link.h>
#include <sys/auxv.h>

#include "lib/base/vec.h"

extern void *__libc_stack_end;

static VEC(struct code_region) regions;
static const struct arch *arch;

static struct error *open_object(const struct dl_phdr_info *object, struct image **image)
{
	const ElfW(Ehdr) *vdso = (void *)getauxval(AT_SYSINFO_EHDR);

	if (vdso && object->dlpi_addr == (uintptr_t)vdso)
		return image_open_memory(vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize,
					 "[vdso]", image);
	return image_open(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", image);
}

static int add_object(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *data)
{
	struct image *image = NULL;
	struct unwind_rules *rules = NULL;
	AUTO(error_free)
	struct error *err = open_object(object, &image) ?: unwind_rules_create(image, &rules);

	if (err)
		return -1;
	arch = arch_for_machine(image_machine(image));
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uint64_t start = object->dlpi_addr + segment->p_vaddr;
		struct code_region region = { start, start + segment->p_memsz, CODE_IMAGE, rules,
					      object->dlpi_addr };

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    !vec_push(&regions, region))
			return -1;
	}
	return 0;
}

static const struct code_region *find_region(UNUSED struct address_space *space, uint64_t address)
{
	vec_for_each(region, &regions)
		if (address >= region->start && address < region->end)
			return region;
	return NULL;
}

struct address_space *own_address_space(void)
{
	static struct address_space space = { .find = find_region };

	return dl_iterate_phdr(add_object, NULL) ? NULL : &space;
}

const struct arch *own_arch(void)
{
	return arch;
}

/* Instrumented, it would trip over the guards between the frames that it copies. */
__attribute__((no_sanitize_address)) void own_stack_copy(struct own_stack *stack, uintptr_t pc,
							 const uintptr_t *registers)
{
	const volatile uint8_t *sp = (const uint8_t *)registers[arch->sp];
	size_t size = MIN((size_t)((uint8_t *)__libc_stack_end - sp), sizeof(stack->bytes));

	stack->context = (struct user_context){ .arch = arch,
						.pc = pc,
						.thumb = THUMB_UNKNOWN,
						.ranges = &stack->range,
						.range_count = 1 };
	for (int reg = 0; reg < arch->register_count; reg++) {
		stack->context.registers[reg] = registers[reg];
		stack->context.known_registers |= UINT32_C(1) << reg;
	}
	for (size_t i = 0; i < size; i++)
		stack->bytes[i] = sp[i];
	stack->range = (struct stack_range){ (uintptr_t)sp, size, stack->bytes };
}
