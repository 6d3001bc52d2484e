// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_record.h"

#include <elf.h>

#include "daemon/source/stack_padding.h"

#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define MISC_MMAP_BUILD_ID (1U << 14)
#define SAMPLE_WEIGHT_STRUCT (1U << 24)
#define KERNEL_HALF (UINT64_C(1) << 55)
#define STATUS_THUMB 0x20
#define UNSIGNED_BITS 36 /* of an arm64 address, which no signature takes */
#define BUILD_ID_FIELD_SIZE 20
#define USUAL_CHAIN_LIMIT 127 /* kernel.perf_event_max_stack, unless it was changed */

#define PC ARCH_REGISTERS_MAX
#define NONE NO_REGISTER

/* The DWARF number of each register, in perf_event's order. */
static const uint8_t arm_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, PC };
static const uint8_t arm64_registers[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC };
static const uint8_t x86_64_registers[] = { 0,	3,    2,    1,	  4,	5,    6,    7,
					    PC, NONE, NONE, NONE, NONE, NONE, NONE, NONE,
					    8,	9,    10,   11,	  12,	13,   14,   15 };
/* We cannot unwind i386 code: with the pc alone, its stacks are marked as cut. */
static const uint8_t i386_registers[] = { NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, PC };

struct register_set {
	uint16_t kernel_machine;
	uint64_t abi;
	const struct arch *arch;
	const uint8_t *numbers;
	size_t count;
};

#define REGISTERS(numbers) numbers, ARRAY_SIZE(numbers)

/* The first row of a kernel is that of its own ABI. */
static const struct register_set register_sets[] = {
	{ EM_ARM, PERF_SAMPLE_REGS_ABI_32, &arch_arm, REGISTERS(arm_registers) },
	{ EM_AARCH64, PERF_SAMPLE_REGS_ABI_64, &arch_arm64, REGISTERS(arm64_registers) },
	{ EM_AARCH64, PERF_SAMPLE_REGS_ABI_32, &arch_arm, REGISTERS(arm_registers) },
	{ EM_X86_64, PERF_SAMPLE_REGS_ABI_64, &arch_x86_64, REGISTERS(x86_64_registers) },
	{ EM_X86_64, PERF_SAMPLE_REGS_ABI_32, &arch_x86_64, REGISTERS(i386_registers) },
};

static const struct register_set *find_registers(uint16_t kernel_machine, uint64_t abi)
{
	for (size_t i = 0; i < ARRAY_SIZE(register_sets); i++)
		if (register_sets[i].kernel_machine == kernel_machine &&
		    (!abi || register_sets[i].abi == abi))
			return &register_sets[i];
	return NULL;
}

uint64_t perf_user_register_mask(uint16_t kernel_machine)
{
	const struct register_set *set = find_registers(kernel_machine, 0);
	uint64_t mask = 0;

	for (size_t i = 0; set && i < set->count; i++)
		mask |= (uint64_t)(set->numbers[i] != NONE) << i;
	return mask;
}

uint64_t perf_user_pc_mask(uint16_t kernel_machine)
{
	return UINT64_C(1) << (find_registers(kernel_machine, 0)->count - 1);
}

struct perf_layout perf_layout_of(const struct perf_event_attr *attr, uint16_t kernel_machine)
{
	return (struct perf_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.sample_regs_user = attr->sample_regs_user,
		.sample_regs_intr =
			attr->sample_type & PERF_SAMPLE_REGS_INTR ? attr->sample_regs_intr : 0,
		.branch_sample_type = attr->branch_sample_type,
		.chain_limit = attr->sample_max_stack ?: USUAL_CHAIN_LIMIT,
		.sample_id_all = attr->sample_id_all,
		.kernel_machine = kernel_machine,
		.kernel_arch = arch_for_machine(kernel_machine),
	};
}

struct perf_record perf_record_read(struct reader *in)
{
	struct perf_record record = { .type = read_le32(in) };

	record.misc = read_le16(in);
	record.body = read_slice(in, (uint64_t)read_le16(in) - sizeof(struct perf_event_header));
	return record;
}

static uint64_t read_if(struct reader *in, uint64_t is_there)
{
	return is_there ? read_le64(in) : 0;
}

void perf_values_read(struct reader *in, uint64_t format, struct perf_values *out)
{
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t first = read_le64(in), count = is_group ? first : 1;

	out->time_enabled = read_if(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	out->time_running = read_if(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	out->count = MIN(count, PERF_VALUES_MAX);
	out->lost = 0;
	for (uint64_t i = 0; i < count && !in->overrun; i++) {
		uint64_t value = is_group ? read_le64(in) : first;

		if (i < PERF_VALUES_MAX)
			out->values[i] = value;
		read_if(in, format & PERF_FORMAT_ID);
		out->lost += read_if(in, format & PERF_READ_LOST);
	}
}

static void read_chain(struct reader *in, size_t limit, bool in_user_mode,
		       struct perf_sample *sample)
{
	uint64_t count = read_le64(in);
	size_t depth = 0, kernel_depth = 0;

	for (uint64_t i = 0; i < count && !in->overrun; i++) {
		uint64_t address = read_le64(in);

		if (address == CONTEXT_USER_DEFERRED) {
			sample->is_deferred = true;
			sample->cookie = read_if(in, ++i < count);
		} else if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			in_user_mode = address == (uint64_t)PERF_CONTEXT_USER;
		} else if (depth < PERF_CHAIN_MAX && (in_user_mode || kernel_depth == depth)) {
			sample->chain[depth++] = address;
			kernel_depth += !in_user_mode;
		}
	}
	sample->raw.kernel_depth = kernel_depth;
	sample->raw.kernel_cut = kernel_depth >= MIN(limit, PERF_CHAIN_MAX);
	sample->user_chain = sample->chain + kernel_depth;
	sample->user_depth = depth - kernel_depth;
}

static void begin_user_context(struct perf_sample *sample, const struct arch *arch)
{
	sample->user.arch = arch;
	sample->user.pc = 0;
	sample->user.known_registers = 0;
	sample->user.thumb = arch->thumb_bit ? THUMB_UNKNOWN : THUMB_NO;
	sample->user.ranges = &sample->stack;
	sample->user.range_count = sample->user.word_count = 0;
	sample->raw.user = &sample->user;
}

/* On ARM, perf_event's order is DWARF's, and the pc comes last. */
static void read_all_arm_registers(struct reader *in, size_t count, struct user_context *user)
{
	const uint8_t *bytes = read_bytes(in, count * sizeof(uint64_t));

	if (!bytes)
		return;
#pragma GCC unroll 4
	for (size_t i = 0; i < count - 1; i++)
		user->registers[i] = load_word(bytes + i * sizeof(uint64_t), user->arch->word_size);
	user->pc = load_word(bytes + (count - 1) * sizeof(uint64_t), user->arch->word_size);
	user->known_registers = (UINT64_C(1) << (count - 1)) - 1;
}

/* These too are in DWARF's order. A 32-bit task on arm64 has the low halves of the first. */
void perf_take_pt_regs(const struct arch *kernel_arch, const uint8_t *regs,
		       struct user_context *user)
{
	size_t size = kernel_arch->word_size, count = ARRAY_SIZE(arm_registers) - 1;

	if (!kernel_arch->kernel.regs_size)
		return;
	if (user->arch->word_size == sizeof(uint64_t)) {
		count = ARRAY_SIZE(arm64_registers) - 1;
		memcpy(user->registers, regs, count * sizeof(uint64_t));
	} else {
		uint8_t status = regs[kernel_arch->kernel.regs_size - size];

#pragma GCC unroll 5
		for (size_t i = 0; i < count; i++)
			user->registers[i] = load_word(regs + i * size, sizeof(uint32_t));
		user->thumb = status & STATUS_THUMB ? THUMB_YES : THUMB_NO;
	}
	user->known_registers = (UINT64_C(1) << count) - 1;
}

static void read_any_registers(struct reader *in, uint64_t mask, const struct register_set *set,
			       struct user_context *user)
{
	uint64_t width = set->abi == PERF_SAMPLE_REGS_ABI_32 ? UINT32_MAX : UINT64_MAX;

	for (; mask; mask &= mask - 1) {
		size_t i = __builtin_ctzll(mask);
		uint64_t value = read_le64(in) & width;
		/* Before Linux 5.8 a 32-bit task's pc was only where a 64-bit one has it. */
		uint8_t number = i < set->count		      ? set->numbers[i] :
				 set->arch->is_arm && i == 32 ? PC :
								NONE;

		if (number == PC) {
			user->pc = value;
		} else if (number != NONE) {
			user->registers[number] = value;
			user->known_registers |= 1U << number;
		}
	}
}

static void read_registers(struct reader *in, const struct perf_layout *layout,
			   struct perf_sample *sample)
{
	uint64_t abi = read_le64(in), mask = layout->sample_regs_user;

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;

	const struct register_set *set = find_registers(layout->kernel_machine, abi);

	if (!set) {
		read_bytes(in, sizeof(uint64_t) * __builtin_popcountll(mask));
		return;
	}
	begin_user_context(sample, set->arch);
	if (set->arch->is_arm && mask == (UINT64_C(1) << set->count) - 1 &&
	    set->arch->elf_machine == set->kernel_machine)
		read_all_arm_registers(in, set->count, &sample->user);
	else
		read_any_registers(in, mask, set, &sample->user);
	/* Beside a chain of frame pointers, perf asks for the link register alone. */
	if (!sample->user.pc && sample->user_depth)
		sample->user.pc = sample->user_chain[0];
	/* An io_uring worker, or a thread that has yet to run, has zeroed registers. */
	if (!sample->user.pc && !sample->is_deferred)
		sample->raw.user = NULL;
}

static void read_stack(struct reader *in, struct perf_sample *sample)
{
	uint64_t size = read_le64(in);
	const uint8_t *bytes = read_bytes(in, size);
	uint64_t filled = read_if(in, size);
	struct user_context *user = &sample->user;

	if (!sample->raw.user || !filled || filled > size ||
	    !(user->known_registers & 1U << user->arch->sp))
		return;

	size_t padding = stack_padding_at_end(bytes, filled);

	filled -= padding;
	sample->is_stack_padded = padding;
	sample->stack = (struct stack_range){ user->registers[user->arch->sp], filled, bytes };
	user->range_count = 1;
}

/* Frame records leave out the caller of a function that has none, such as memcpy(). */
static void add_link_register(struct reader *in, const struct perf_layout *layout,
			      struct perf_sample *sample)
{
	uint64_t type = layout->sample_type, *chain = sample->chain;
	size_t depth = sample->raw.kernel_depth + sample->user_depth;

	read_if(in, type & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
	read_if(in, type & PERF_SAMPLE_DATA_SRC);
	read_if(in, type & PERF_SAMPLE_TRANSACTION);
	if (read_le64(in) == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	read_bytes(in, 8 * __builtin_popcountll(layout->sample_regs_intr &
						(PERF_ARM64_LINK_REGISTER - 1)));

	uint64_t signed_link = read_le64(in);
	/* All the kernel's code is within 2 GiB, so the pc has the bits that a signature hides. */
	uint64_t link = chain[0] + ((int64_t)((signed_link - chain[0]) << (64 - UNSIGNED_BITS)) >>
				    (64 - UNSIGNED_BITS));

	if (!(signed_link & KERNEL_HALF) || depth == PERF_CHAIN_MAX ||
	    (sample->raw.kernel_depth > 1 && chain[1] == link))
		return;
	memmove(chain + 2, chain + 1, (depth - 1) * sizeof(*chain));
	chain[1] = link;
	sample->user_chain++;
	sample->raw.kernel_depth++;
	sample->raw.kernel_has_lr = true;
}

static void skip_branches(struct reader *in, const struct perf_layout *layout)
{
	uint64_t count = read_le64(in);
	unsigned int words = layout->branch_sample_type & BRANCH_COUNTERS ? 4 : 3;

	read_if(in, layout->branch_sample_type & BRANCH_HW_INDEX);
	read_bytes(in, MIN(count, UINT32_MAX) * words * sizeof(uint64_t));
}

bool perf_sample_decode(const struct perf_layout *layout, struct perf_record record,
			struct perf_sample *sample)
{
	struct raw_sample *raw = &sample->raw;
	struct reader *in = &record.body;
	uint64_t type = layout->sample_type;
	unsigned int mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_user_mode = mode == PERF_RECORD_MISC_USER;

	sample->id = read_if(in, type & PERF_SAMPLE_IDENTIFIER);

	uint64_t ip = read_if(in, type & PERF_SAMPLE_IP);
	uint64_t ids = read_if(in, type & PERF_SAMPLE_TID);

	*raw = (struct raw_sample){ .pid = ids, .tid = ids >> 32, .kernel_chain = sample->chain };
	raw->time = read_if(in, type & PERF_SAMPLE_TIME);
	read_if(in, type & PERF_SAMPLE_ADDR);
	sample->id = read_if(in, type & PERF_SAMPLE_ID) ?: sample->id;
	read_if(in, type & PERF_SAMPLE_STREAM_ID);
	raw->cpu = read_if(in, type & PERF_SAMPLE_CPU);
	sample->period = read_if(in, type & PERF_SAMPLE_PERIOD);
	sample->values.count = sample->user_depth = 0;
	sample->user_chain = sample->chain;
	sample->is_deferred = sample->is_stack_padded = false;
	if (type & PERF_SAMPLE_READ)
		perf_values_read(in, layout->read_format, &sample->values);
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_chain(in, layout->chain_limit, in_user_mode, sample);
	if (type & PERF_SAMPLE_RAW)
		read_bytes(in, read_le32(in));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(in, layout);
	if (type & PERF_SAMPLE_REGS_USER)
		read_registers(in, layout, sample);
	if (type & PERF_SAMPLE_STACK_USER)
		read_stack(in, sample);
	if (raw->kernel_depth && layout->sample_regs_intr & PERF_ARM64_LINK_REGISTER &&
	    arch_for_machine(layout->kernel_machine)->kernel.chains_omit_lr)
		add_link_register(in, layout, sample);

	/* The addresses of a guest or a hypervisor would be taken for the kernel's. */
	if (mode > PERF_RECORD_MISC_USER)
		ip = raw->kernel_depth = raw->kernel_has_lr = 0;
	if (in_user_mode) {
		const struct register_set *set = find_registers(layout->kernel_machine, 0);

		raw->kernel_depth = 0;
		if (!raw->user && set) {
			begin_user_context(sample, set->arch);
			sample->user.pc = ip;
		}
	} else if (!raw->kernel_depth) {
		sample->chain[PERF_CHAIN_MAX - 1] = ip;
		raw->kernel_chain = &sample->chain[PERF_CHAIN_MAX - 1];
		raw->kernel_depth = 1;
		raw->kernel_cut = true;
	}
	return !in->overrun;
}

uint64_t perf_record_time(const struct perf_layout *layout, const struct perf_record *record)
{
	const uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const uint64_t after =
		PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	struct reader in = record->body;
	uint64_t type = layout->sample_type;

	if (!(type & PERF_SAMPLE_TIME))
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		read_bytes(&in, 8 * __builtin_popcountll(type & before));
	else if (layout->sample_id_all)
		read_bytes(&in, (uint64_t)reader_left(&in) -
					8 * (1 + __builtin_popcountll(type & after)));
	else
		return 0;
	return read_le64(&in);
}

bool perf_mapping_decode(struct perf_record record, struct raw_mapping *out)
{
	struct reader *in = &record.body;
	struct raw_mapping mapping = { .pid = read_le64(in) };

	mapping.start = read_le64(in);
	mapping.size = read_le64(in);
	mapping.offset = read_le64(in);
	if (record.type == PERF_RECORD_MMAP2 && record.misc & MISC_MMAP_BUILD_ID) {
		uint8_t size = read_le32(in);

		mapping.build_id_size = MIN(size, BUILD_ID_FIELD_SIZE);
		mapping.build_id = read_bytes(in, BUILD_ID_FIELD_SIZE);
	} else if (record.type == PERF_RECORD_MMAP2) {
		mapping.major = read_le32(in);
		mapping.minor = read_le32(in);
		mapping.inode = read_le64(in);
		read_le64(in); /* its generation */
	}
	read_if(in, record.type == PERF_RECORD_MMAP2); /* protection and flags */
	mapping.path = read_string(in);
	*out = mapping;
	return !in->overrun && !(record.misc & PERF_RECORD_MISC_MMAP_DATA);
}

static struct error *tell_of_mapping(struct perf_record record, uint64_t time,
				     struct collector *collector)
{
	struct raw_mapping mapping;

	if (!perf_mapping_decode(record, &mapping))
		return NULL;
	mapping.time = time;
	return collector_mapping(collector, &mapping);
}

struct error *perf_record_tell_of_task(struct perf_record record, uint64_t time,
				       struct collector *collector)
{
	if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
		return tell_of_mapping(record, time, collector);

	struct reader *in = &record.body;
	uint32_t pid = read_le32(in);

	if (record.type == PERF_RECORD_COMM) {
		uint32_t tid = read_le32(in);
		const char *name = read_string(in);

		return in->overrun ? NULL :
				     collector_name(collector, time, pid, tid, name,
						    record.misc & PERF_RECORD_MISC_COMM_EXEC);
	}

	uint32_t parent_pid = read_le32(in);
	uint32_t tid = read_le32(in);
	uint32_t parent_tid = read_le32(in);

	if (record.type == PERF_RECORD_FORK && !in->overrun)
		return collector_fork(collector, time, pid, tid, parent_pid, parent_tid);
	if (record.type == PERF_RECORD_EXIT && !in->overrun)
		return collector_exit(collector, time, pid, tid);
	return NULL;
}
