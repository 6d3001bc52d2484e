// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the registers that the kernel saved for a signal handler. */
#include "lib/unwind/cursor.h"

/* No signal frame is larger, so an sp further away lies on another stack. */
#define SAME_STACK_DISTANCE (1 << 16)
#define STACK_SWITCHES_MAX 4

enum stack_end cursor_cross_signal_frame(struct cursor *cursor)
{
	const struct arch *arch = cursor->arch;
	const struct signal_frame *layout = &arch->signal_frame;
	uint64_t frame = cursor_sp(cursor), row = frame + layout->offset, first = 0;
	uint64_t words[ARCH_REGISTERS_MAX + 2] = {}; /* with the pc and the flags */

	if (layout->no_siginfo_magic && cursor_read(cursor, frame, &first) &&
	    first == layout->no_siginfo_magic)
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
	if (words[layout->pc_index + 1] & layout->thumb_flag)
		cursor->pc |= 1;
	cursor->role = ROLE_INTERRUPTED;
	cursor->sp_is_guess = false;

	uint64_t sp = cursor_sp(cursor);

	if ((sp <= frame || sp - frame > SAME_STACK_DISTANCE) &&
	    ++cursor->stack_switches > STACK_SWITCHES_MAX)
		return STACK_NO_PROGRESS;
	return STACK_GOES_ON;
}
