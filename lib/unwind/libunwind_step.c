// SPDX-License-Identifier: GPL-2.0-or-later
/* Has libunwind step over one frame whose CFI needs a whole DWARF expression machine. */
#include <libunwind.h>

#include "lib/image/layout.h"
#include "lib/unwind/cursor.h"

/* libunwind is built for one machine, and numbers its registers as DWARF does. */
#if defined(__x86_64__)
#define NATIVE_PC UNW_X86_64_RIP
#elif defined(__aarch64__)
#define NATIVE_PC UNW_AARCH64_PC
#elif defined(__arm__)
#define NATIVE_PC UNW_ARM_R15
#else
#define NATIVE_PC UNW_REG_IP
#endif

/* An expression can loop, but it cannot run without reading. */
#define READS_MAX 20000
#define EH_FRAME_HDR_SIZE 12

/* Exported for the use of libunwind-ptrace, though no header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *data);

struct request {
	struct cursor *cursor;
	const struct elf_file *file;
	uint64_t address, bias;
	unsigned int reads;
	bool has_found_entry;
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *data)
{
	struct request *request = data;
	const GElf_Phdr *header = elf_segment_of_type(request->file, PT_GNU_EH_FRAME);

	if (!header || header->p_filesz < EH_FRAME_HDR_SIZE)
		return -UNW_EINVAL; /* with UNW_ENOINFO it would guess */

	unw_word_t start = header->p_vaddr + request->bias;
	unw_dyn_info_t table = {
		.start_ip = ip,
		.end_ip = ip + 1,
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.u.rti = { .segbase = start,
			   .table_data = start + EH_FRAME_HDR_SIZE,
			   .table_len =
				   (header->p_filesz - EH_FRAME_HDR_SIZE) / sizeof(unw_word_t) },
	};

	if (search_unwind_table(space, ip, &table, info, need_unwind_info, data) < 0)
		return -UNW_EINVAL;
	request->has_found_entry = true;
	return 0;
}

static void put_unwind_info(UNUSED unw_addr_space_t space, UNUSED unw_proc_info_t *info,
			    UNUSED void *data)
{
}

static int get_dyn_info_list_addr(UNUSED unw_addr_space_t space, UNUSED unw_word_t *address,
				  UNUSED void *data)
{
	return -UNW_ENOINFO;
}

static int access_mem(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
		      int is_write, void *data)
{
	struct request *request = data;
	uint64_t word;

	if (is_write || ++request->reads > READS_MAX)
		return -UNW_EINVAL;
	if (cursor_read(request->cursor, address, &word)) {
		*value = word;
		return 0;
	}

	/* It reads whole words, even the last bytes of a segment. */
	struct reader r = elf_range(request->file, address - request->bias, sizeof(*value));

	*value = 0;
	memcpy(value, r.next, reader_left(&r));
	return reader_left(&r) ? 0 : -UNW_EINVAL;
}

static int access_reg(UNUSED unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value,
		      int is_write, void *data)
{
	const struct request *request = data;

	if (is_write)
		return -UNW_EREADONLYREG;
	if (reg == NATIVE_PC)
		*value = request->address;
	else if (reg >= 0 && reg < ARCH_REGISTERS_MAX && cursor_knows(request->cursor, reg))
		*value = request->cursor->registers[reg];
	else
		return -UNW_EBADREG;
	return 0;
}

static int access_fpreg(UNUSED unw_addr_space_t space, UNUSED unw_regnum_t reg,
			UNUSED unw_fpreg_t *value, UNUSED int is_write, UNUSED void *data)
{
	return -UNW_EBADREG;
}

static enum stack_end adopt_caller(struct cursor *cursor, unw_cursor_t *caller)
{
	const struct arch *arch = cursor->arch;
	unw_word_t pc, sp, values[FRAME_REGISTERS_MAX] = {};
	uint32_t known = register_bit(arch->sp);

	if (unw_get_reg(caller, UNW_REG_IP, &pc) || unw_get_reg(caller, UNW_REG_SP, &sp))
		return STACK_RULE_TOO_COMPLEX;
	if (sp <= cursor_sp(cursor))
		return STACK_NO_PROGRESS;
	for (size_t i = 0; i < arch->frame_register_count; i++)
		if (!unw_get_reg(caller, arch->frame_registers[i], &values[i]))
			known |= register_bit(arch->frame_registers[i]);
	for (size_t i = 0; i < arch->frame_register_count; i++)
		cursor->registers[arch->frame_registers[i]] = values[i];
	cursor->registers[arch->sp] = sp;
	cursor->known_registers = known;
	cursor->pc = pc;
	cursor->role = ROLE_RETURN;
	cursor->sp_is_guess = false;
	return STACK_GOES_ON;
}

static void destroy_space(const unw_addr_space_t *space)
{
	if (*space)
		unw_destroy_addr_space(*space);
}

enum stack_end cursor_step_by_libunwind(struct cursor *cursor, uint64_t address)
{
	unw_accessors_t accessors = { .find_proc_info = find_proc_info,
				      .put_unwind_info = put_unwind_info,
				      .get_dyn_info_list_addr = get_dyn_info_list_addr,
				      .access_mem = access_mem,
				      .access_reg = access_reg,
				      .access_fpreg = access_fpreg };
	struct request request = { .cursor = cursor,
				   .file = image_file(unwind_rules_image(cursor->region->rules)),
				   .address = address,
				   .bias = cursor->region->bias };
	unw_cursor_t frame;

	if (cursor->arch != arch_native())
		return STACK_RULE_TOO_COMPLEX;

	CLEANUP(destroy_space) unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	if (!space || unw_init_remote(&frame, space, &request) || unw_step(&frame) <= 0 ||
	    !request.has_found_entry)
		return STACK_RULE_TOO_COMPLEX;
	return adopt_caller(cursor, &frame);
}
