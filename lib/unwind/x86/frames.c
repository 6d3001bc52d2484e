// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Follows the code from an address to a return, or else from the function's symbol to the address,
 * and keeps track of rsp and rbp.
 */
#include "lib/unwind/x86/frames.h"

#include "lib/base/map.h"
#include "lib/image/elf_symbols.h"
#include "lib/image/layout.h"
#include "lib/unwind/x86/decode.h"

#define INSTRUCTIONS_MAX 4096
#define BRANCHES_MAX 64
#define ENTRY_SIZE_MAX 128
#define FRAME_SIZE_MAX (1 << 28)

enum {
	DWARF_RBX = 3,
	DWARF_RBP = 6,
	DWARF_RSP = 7
};

/* What a register held where the path began, plus an offset. */
struct value {
	uint8_t base; /* a DWARF number, or NO_REGISTER */
	int64_t offset;
};

struct path {
	uint64_t address;
	struct value sp, bp;
	struct value pushed_bp, popped_bp; /* the slots */
	struct value sp_at_call;
};

enum flow {
	FLOW_ON,
	FLOW_BRANCHES,
	FLOW_JUMPS,
	FLOW_RETURNS,
	FLOW_ENDS,
};

static const struct value unknown = { .base = NO_REGISTER };

static bool is_known(struct value value)
{
	return value.base != NO_REGISTER && llabs(value.offset) < FRAME_SIZE_MAX;
}

static struct value value_of(const struct path *path, uint8_t reg, int64_t addend)
{
	struct value value = reg == X86_RSP ? path->sp : reg == X86_RBP ? path->bp : unknown;

	value.offset += addend;
	return value;
}

static void assign(struct path *path, uint8_t reg, struct value value)
{
	if (reg == X86_RSP)
		path->sp = value;
	else if (reg == X86_RBP)
		path->bp = value;
}

static void push(struct path *path, uint8_t reg)
{
	path->sp.offset -= 8;
	if (reg == X86_RBP && !is_known(path->pushed_bp))
		path->pushed_bp = path->sp;
}

static void pop(struct path *path, uint8_t reg)
{
	if (reg == X86_RBP && is_known(path->pushed_bp))
		path->pushed_bp = unknown;
	else if (reg == X86_RBP)
		path->popped_bp = path->sp;
	path->sp.offset += 8;
	assign(path, reg, unknown);
}

static void track_arithmetic(struct path *path, const struct x86_instruction *op)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	struct value value = unknown;

	if (op->digit == CMP)
		return;
	if (op->is_wide && (op->digit == ADD || op->digit == SUB))
		value = value_of(path, op->operand,
				 op->digit == ADD ? op->immediate : -op->immediate);
	assign(path, op->operand, value);
}

static enum flow track_indirect(struct path *path, const struct x86_instruction *op)
{
	enum {
		CALL = 2,
		JUMP = 4,
		PUSH = 6
	};

	if (op->digit == CALL && !is_known(path->sp_at_call))
		path->sp_at_call = path->sp;
	if (op->digit == PUSH)
		push(path, op->operand);
	if (op->digit != JUMP)
		return FLOW_ON;
	/* Through the GOT it is a tail call; through a register it may be a switch. */
	return op->base == X86_RIP ? FLOW_RETURNS : FLOW_ENDS;
}

static enum flow track(struct path *path, const struct x86_instruction *op)
{
	switch (op->opcode) {
	case 0x50 ... 0x57:
		push(path, op->reg);
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
		push(path, X86_NO_REGISTER);
		break;
	case 0x58 ... 0x5f:
		pop(path, op->reg);
		break;
	case 0x8f:
	case 0x9d:
		pop(path, op->operand);
		break;
	case 0xc9: /* leave */
		path->sp = path->bp;
		pop(path, X86_RBP);
		break;
	case 0x81:
	case 0x83:
		track_arithmetic(path, op);
		break;
	case 0x89: /* mov */
		assign(path, op->operand, op->is_wide ? value_of(path, op->reg, 0) : unknown);
		break;
	case 0x8b:
		assign(path, op->reg, op->is_wide ? value_of(path, op->operand, 0) : unknown);
		break;
	case 0x8d: /* lea */
		assign(path, op->reg, value_of(path, op->base, op->displacement));
		break;
	case 0x01: /* add, and, sub, xor */
	case 0x21:
	case 0x29:
	case 0x31:
		assign(path, op->operand, unknown);
		break;
	case 0xe8:
		if (!is_known(path->sp_at_call))
			path->sp_at_call = path->sp;
		break;
	case 0xff:
		return track_indirect(path, op);
	case 0x70 ... 0x7f:
	case X86_ESCAPED + 0x80 ... X86_ESCAPED + 0x8f:
		return FLOW_BRANCHES;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMPS;
	case 0xc3:
		return FLOW_RETURNS;
	case 0xc2:
	case 0xcc:
	case 0xf4:
	case X86_ESCAPED + 0x0b:
		return FLOW_ENDS;
	default:
		break;
	}
	return FLOW_ON;
}

struct search {
	const struct elf_file *file;
	struct path branches[BRANCHES_MAX];
	size_t branch_count;
	struct u64_map seen;
	uint64_t goal; /* 0 to look for a return */
};

static void search_free(struct search *search)
{
	u64_map_free(&search->seen);
}

/* True if `path` came to what is sought. */
static bool follow(struct search *search, struct path *path)
{
	struct x86_instruction op;

	while (path->address != search->goal) {
		if (search->seen.count == INSTRUCTIONS_MAX ||
		    u64_map_get(&search->seen, path->address) ||
		    !u64_map_set(&search->seen, path->address, 1) ||
		    !x86_decode(elf_bytes_at(search->file, path->address), &op))
			return false;
		path->address += op.size;

		enum flow flow = track(path, &op);

		if (flow == FLOW_RETURNS || flow == FLOW_ENDS)
			return flow == FLOW_RETURNS && !search->goal;
		if (flow == FLOW_BRANCHES && search->branch_count < BRANCHES_MAX) {
			search->branches[search->branch_count] = *path;
			search->branches[search->branch_count++].address += op.immediate;
		}
		if (flow == FLOW_JUMPS)
			path->address += op.immediate;
	}
	return search->goal;
}

static struct frame_rule rule_of(struct value cfa, struct place bp)
{
	struct frame_rule rule = rule_at_entry(&arch_x86_64, METHOD_CODE);

	rule.cfa_register = cfa.base;
	rule.cfa_offset = cfa.offset;
	rule_set_place(&rule, &arch_x86_64, DWARF_RBP, bp);
	rule_set_place(&rule, &arch_x86_64, DWARF_RBX, (struct place){ .kind = PLACE_LOST });
	return rule;
}

static bool rule_from_return(const struct path *path, struct frame_rule *rule)
{
	struct value cfa = value_of(path, X86_RSP, 8), slot = path->popped_bp;

	if (!is_known(cfa) || cfa.offset < 8 || (is_known(slot) && slot.base != cfa.base))
		return false;
	/*
	 * A call that never returns leads on into the next function, whose return leaves sp where
	 * it was. The ABI's alignment at calls gives that away.
	 */
	if (path->sp_at_call.base == cfa.base && (cfa.offset - path->sp_at_call.offset) % 16)
		return false;
	*rule = rule_of(cfa, is_known(slot) ? place_on_stack(slot.offset - cfa.offset) :
					      place_in_register(DWARF_RBP));
	return true;
}

static bool rule_from_entry(const struct path *path, struct frame_rule *rule)
{
	bool by_sp = is_known(path->sp);
	struct value base = by_sp ? path->sp : path->bp, slot = path->pushed_bp;

	if (!is_known(base) || base.base != DWARF_RSP || base.offset > 0)
		return false;
	*rule = rule_of((struct value){ by_sp ? DWARF_RSP : DWARF_RBP, 8 - base.offset },
			is_known(slot) ? place_on_stack(slot.offset - 8) :
					 place_in_register(DWARF_RBP));
	return true;
}

static bool find_rule(const struct elf_file *file, uint64_t start, bool is_return, uint64_t goal,
		      struct frame_rule *rule)
{
	CLEANUP(search_free)
	struct search search = { .file = file, .branch_count = 1, .goal = goal };
	struct value sp = { .base = DWARF_RSP };

	search.branches[0] = (struct path){ .address = start,
					    .sp = sp,
					    .bp = { .base = DWARF_RBP },
					    .pushed_bp = unknown,
					    .popped_bp = unknown,
					    .sp_at_call = is_return ? sp : unknown };
	while (search.branch_count) {
		struct path path = search.branches[--search.branch_count];

		if (follow(&search, &path) &&
		    (goal ? rule_from_entry(&path, rule) : rule_from_return(&path, rule)))
			return true;
	}
	return false;
}

/* The entry code of programs and loaders runs straight to a jump or a hlt. */
static bool is_in_entry_code(const struct elf_file *file, uint64_t address)
{
	struct path path = { .address = file->header.e_entry };
	struct x86_instruction op;

	if (address - path.address >= ENTRY_SIZE_MAX || !elf_is_program_or_loader(file))
		return false;
	while (x86_decode(elf_bytes_at(file, path.address), &op)) {
		path.address += op.size;
		if (address < path.address)
			return true;
		if (track(&path, &op) != FLOW_ON || op.opcode == 0x90 ||
		    op.opcode == X86_ESCAPED + 0x1f)
			break; /* or to padding */
	}
	return false;
}

/* A stub of the lazy binder has pushed its index, and then the binder's first argument. */
static bool is_in_lazy_plt(const struct elf_file *file, uint64_t address)
{
	const struct elf_section *section = elf_code_section_at(file, address);
	struct x86_instruction op;

	return section && !strcmp(section->name, ".plt") &&
	       (address - section->address < 16 || !x86_decode(elf_bytes_at(file, address), &op) ||
		op.opcode == 0xe9 || op.opcode == 0x68);
}

struct frame_rule x86_code_rule(struct image *image, uint64_t address, bool is_return)
{
	const struct elf_file *file = image_file(image);
	struct frame_rule rule = { .kind = RULE_UNKNOWN };
	struct image_symbol symbol;

	if (is_in_entry_code(file, address - is_return))
		return (struct frame_rule){ .kind = RULE_OUTERMOST, .method = METHOD_CODE };
	if (is_in_lazy_plt(file, address) || find_rule(file, address, is_return, 0, &rule))
		return rule;
	/* The cold part of a function is entered with the frame already made. */
	if (image_symbol_at(image, address - is_return, &symbol) && !strstr(symbol.name, ".cold"))
		find_rule(file, symbol.start, false, address, &rule);
	return rule;
}
