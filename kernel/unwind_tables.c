// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>
#include <linux/rculist.h>

#include "compat.h"
#include "unwind_tables.h"

/* From Arm's Exception Handling ABI. */
#define CANNOT_UNWIND 1
#define IS_COMPACT BIT(31)
#define MODEL_SHORT 0x80
#define MODEL_LONG 0x81
#define POP_MASK 0x80 /* with the top of the mask in its low half */
#define FINISH 0xb0
#define POP_LOW_MASK 0xb1
#define ADD_TO_SP 0xb2

static unsigned long target_of(const unsigned long *offset)
{
	return (unsigned long)offset + sign_extend32(*offset, 30);
}

static u8 byte_at(const unsigned long *words, unsigned int index)
{
	return words[index / 4] >> (24 - 8 * (index % 4));
}

/* The kernel knows no opcode above ADD_TO_SP, such as those that restore NEON's registers. */
static bool has_known_opcodes(const struct unwind_idx *entry)
{
	if (entry->insn == CANNOT_UNWIND)
		return true;

	const unsigned long *words = entry->insn & IS_COMPACT ?
					     &entry->insn :
					     (const unsigned long *)target_of(&entry->insn);
	bool is_long = byte_at(words, 0) == MODEL_LONG;
	unsigned int end = 4 + (is_long ? 4 * byte_at(words, 1) : 0);

	if (!is_long && byte_at(words, 0) != MODEL_SHORT)
		return false;
	for (unsigned int at = is_long ? 2 : 1; at < end && byte_at(words, at) != FINISH; at++) {
		u8 opcode = byte_at(words, at);

		if (opcode > ADD_TO_SP)
			return false;
		if (opcode == ADD_TO_SP)
			while (++at < end && byte_at(words, at) & 0x80)
				continue;
		else if (opcode == POP_LOW_MASK || (opcode & 0xf0) == POP_MASK)
			at++;
	}
	return true;
}

/* Assembly that is linked first has no entry, and lies below that of the first C function. */
static bool has_usable_entry(const struct unwind_table *table, unsigned long pc)
{
	const struct unwind_idx *low = table->start, *high = table->stop;

	if (pc < table->begin_addr || pc >= table->end_addr)
		return false;
	while (low < high) {
		const struct unwind_idx *middle = low + (high - low) / 2;

		if (target_of(&middle->addr_offset) <= pc)
			low = middle + 1;
		else
			high = middle;
	}
	return low != table->start && has_known_opcodes(low - 1);
}

/*
 * A live module's tables change no more, and session.c holds up a leaving one until we are done.
 * A kernel that cannot unload modules frees their exit code, but goes on searching its tables.
 */
static bool may_unwind_in(const struct module *module, unsigned long pc)
{
	return IS_ENABLED(CONFIG_MODULE_UNLOAD) && READ_ONCE(module->state) == MODULE_STATE_LIVE &&
	       !opscope_module_has_init(module) &&
	       opscope_any_unwind_table(module, has_usable_entry, pc);
}

/*
 * Generated code, such as BPF's or a PLT, has no entry. No search for a module is exported. Our own
 * entry leads into their list, whose head is in the kernel's image, and RCU keeps the others.
 */
bool may_unwind_from(unsigned long pc)
{
	struct module *module;

	if (pc >= PAGE_OFFSET && pc < (unsigned long)high_memory)
		return true;
	if (within_module(pc, THIS_MODULE))
		return may_unwind_in(THIS_MODULE, pc);
	list_for_each_entry_rcu(module, &THIS_MODULE->list, list)
		if (!virt_addr_valid(&module->list) && within_module(pc, module))
			return may_unwind_in(module, pc);
	return IS_ENABLED(CONFIG_XIP_KERNEL); /* whose own code lies among the modules */
}
