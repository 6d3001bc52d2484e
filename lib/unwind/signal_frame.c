// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the registers that the kernel saved for a signal handler. The layouts are kernel ABI. */
#include "lib/unwind/cursor.h"

#define SIGINFO_SIZE 128
#define ARM_NO_SIGINFO_MAGIC 0x5ac3c35a /* in uc_flags, which then come first */
#define ARM_CPSR_THUMB 0x20

/* No signal frame is larger, so an sp further away lies on another stack. */
#define SAME_STACK_DISTANCE (1 << 16)
#define STACK_SWITCHES_MAX 4

static const uint8_t x86_64_order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7 };

/* The general registers lie in a row, `offset` bytes above the trampoline's sp. */
static const struct signal_layout {
	const struct arch *arch;
	uint16_t offset;
	uint8_t pc_index;
	const uint8_t *order; /* NULL if they go by number */
} layouts[] = {
	{ &arch_arm, SIGINFO_SIZE + 32, 15, NULL },
	{ &arch_arm64, SIGINFO_SIZE + 184, 32, NULL },
	{ &arch_x86_64, 40, 16, x86_64_order },
};

static const struct signal_layout *layout_of(const struct arch *arch)
{
	const struct signal_layout *layout = layouts;

	while (layout->arch != arch)
		layout++;
	return layout;
}

enum stack_end cursor_cross_signal_frame(struct cursor *cursor)
{
	const struct arch *arch = cursor->arch;
	const struct signal_layout *layout = layout_of(arch);
	uint64_t frame = cursor_sp(cursor), row = frame + layout->offset, first = 0;
	uint64_t words[ARCH_REGISTERS_MAX + 2] = {}; /* with the pc and the flags */

	if (arch == &arch_arm && cursor_read(cursor, frame, &first) &&
	    first == ARM_NO_SIGINFO_MAGIC)
		row -= SIGINFO_SIZE;
	for (size_t i = 0; i < layout->pc_index + 2U; i++)
		if (!cursor_read(cursor, row + i * arch->word_size, &words[i]))
			return cursor_read_failure(cursor, row + i * arch->word_size);

	cursor->known_registers = 0;
	for (size_t i = 0; i < layout->pc_index; i++) {
		uint8_t reg = layout->order ? layout->order[i] : i;

		cursor->registers[reg] = words[i];
		cursor->known_registers |= register_bit(reg);
	}
	cursor->pc = words[layout->pc_index];
	if (arch == &arch_arm && words[layout->pc_index + 1] & ARM_CPSR_THUMB)
		cursor->pc |= 1;
	cursor->role = ROLE_INTERRUPTED;
	cursor->sp_is_guess = false;

	uint64_t sp = cursor_sp(cursor);

	if ((sp <= frame || sp - frame > SAME_STACK_DISTANCE) &&
	    ++cursor->stack_switches > STACK_SWITCHES_MAX)
		return STACK_NO_PROGRESS;
	return STACK_GOES_ON;
}
