// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/unwind/calls.h"

#include "lib/unwind/x86/decode.h"

#define X86_CALL_SIZE_MAX 7 /* without prefixes, which change nothing here */

/* The eight bytes before `address`, the nearest one highest. */
static uint64_t bytes_before(const struct elf_file *file, uint64_t address)
{
	int count = sizeof(uint64_t);
	struct reader r = elf_code_around(file, address, &count, 0);
	uint64_t bytes = 0;

	while (count--)
		bytes = bytes >> 8 | (uint64_t)read_u8(&r) << 56;
	return bytes;
}

static enum call_kind a32_call(uint32_t earlier, uint32_t last)
{
	if ((last & 0x0f000000) == 0x0b000000 || last >> 25 == 0x7d) /* bl, blx label */
		return CALL_DIRECT;
	/* blx register; or, before ARMv5, mov lr, pc and any jump. */
	if ((last & 0x0ffffff0) == 0x012fff30 || (earlier & 0x0fffffff) == 0x01a0e00f)
		return CALL_INDIRECT;
	return CALL_NONE;
}

static enum call_kind thumb_call(uint16_t earlier, uint16_t last)
{
	if (earlier >> 11 == 0x1e && last >> 14 == 3) /* bl, blx label */
		return CALL_DIRECT;
	return (last & 0xff87) == 0x4780 ? CALL_INDIRECT : CALL_NONE;
}

static enum call_kind a64_call(uint32_t last)
{
	if (last >> 26 == 0x25) /* bl */
		return CALL_DIRECT;
	/* blr, and its forms that authenticate. */
	return (last & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

static enum call_kind x86_64_call(const struct elf_file *file, uint64_t address, uint64_t bytes)
{
	if ((uint8_t)(bytes >> 24) == 0xe8) {
		int before = 0;
		struct reader target =
			elf_code_around(file, address + (int32_t)(bytes >> 32), &before, 1);

		if (reader_left(&target))
			return CALL_DIRECT;
	}
	for (size_t size = 2; size <= X86_CALL_SIZE_MAX; size++) {
		struct x86_instruction instruction;

		if (x86_decode(elf_range(file, address - size, size), &instruction) &&
		    instruction.size == size && instruction.opcode == 0xff &&
		    instruction.digit == 2)
			return CALL_INDIRECT;
	}
	return CALL_NONE;
}

enum call_kind call_before(const struct elf_file *file, uint64_t address, bool thumb)
{
	uint64_t bytes = bytes_before(file, address);

	switch (arch_instruction_set(file->arch, thumb)) {
	case SET_A32:
		return address & 3 ? CALL_NONE : a32_call(bytes, bytes >> 32);
	case SET_THUMB:
		return thumb_call(bytes >> 32, bytes >> 48);
	case SET_A64:
		return address & 3 ? CALL_NONE : a64_call(bytes >> 32);
	case SET_X86_64:
		return x86_64_call(file, address, bytes);
	default:
		return CALL_NONE;
	}
}
