// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/process.h"

#include "daemon/collect/origin.h"

/* 32-bit ARM's helpers are in every process, and so in the records of none. */
#define VECTOR_PAGE 0xffff0000
#define VECTOR_PAGE_SIZE 0x1000

#define MAPPINGS_BEFORE_PRUNING 512

static uint64_t last_layout;

static void mapping_retain(const struct mapping *mapping)
{
	mapping->source->references++;
	if (mapping->binary)
		mapping->binary->references++;
}

static void mapping_release(struct mapping *mapping)
{
	binary_release(mapping->binary);
	mapped_source_release(mapping->source);
	*mapping = (struct mapping){ 0 };
}

static bool mapping_init(struct mapping *mapping, const struct raw_mapping *raw)
{
	*mapping = (struct mapping){
		.region = { .start = raw->start, .end = raw->start + raw->size },
		.offset = raw->offset,
		.source = mapped_source_create(raw),
	};
	return mapping->source;
}

static enum code_kind anonymous_kind(const char *label)
{
	if (!strcmp(label, "[vectors]"))
		return CODE_VECTORS;
	return strcmp(label, "[sigpage]") ? CODE_ANONYMOUS : CODE_SIGPAGE;
}

static bool resolve(struct process *process, struct mapping *mapping)
{
	struct code_region *region = &mapping->region;
	struct binary_request request = {
		.source = mapping->source,
		.pid = process->pid,
		.elf_machine = process->elf_machine,
		.jit_map = &process->jit_map,
	};
	struct binary *binary = process->binaries->origin->get_binary(process->binaries, &request);
	uint64_t address = mapping->offset;

	if (!binary)
		return false;
	if (binary->recorded.about.kind == IMAGE_VDSO)
		address = mapping->offset = region->start - mapping->source->start;
	address = binary->names.has_run_time_addresses ? region->start :
							 address + binary->names.address_of_start;
	/* Data that was made executable, such as a table of trampolines, has no code's address. */
	if (binary->image && !image_address_of_mapping(binary->image, mapping->offset,
						       region->end - region->start, &address)) {
		binary_release(binary);
		binary = binary_cache_get_anonymous(process->binaries, &request);
		if (!binary)
			return false;
	}
	mapping->binary = binary;
	region->rules = binary->rules;
	if (binary->recorded.about.kind == IMAGE_ANONYMOUS) {
		region->kind = anonymous_kind(mapping->source->path);
		region->bias = mapping->source->start;
	} else {
		region->kind = CODE_IMAGE;
		region->bias = region->start - address;
	}
	return true;
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->region.start && address < mapping->region.end;
}

static struct mapping *find_vector_page(struct process *process, uint64_t address)
{
	static const struct raw_mapping page = {
		.start = VECTOR_PAGE,
		.size = VECTOR_PAGE_SIZE,
		.path = "[vectors]",
	};

	if (address - VECTOR_PAGE >= VECTOR_PAGE_SIZE ||
	    !arch_for_machine(process->elf_machine)->kernel.has_helper_pages)
		return NULL;
	if (!process->vector_page.source && !mapping_init(&process->vector_page, &page))
		return NULL;
	return &process->vector_page;
}

static const struct code_region *find_region(struct address_space *space, uint64_t address)
{
	struct process *process = container_of(space, struct process, space);
	struct mapping *mapping = process->last_found;

	if (likely(mapping && holds(mapping, address)))
		return &mapping->region;

	size_t after = vec_upper_bound(&process->mappings, region.start, address);

	mapping = after ? &process->mappings.items[after - 1] : NULL;
	if (!mapping || !holds(mapping, address))
		mapping = find_vector_page(process, address);
	if (!mapping || (!mapping->binary && !resolve(process, mapping)))
		return NULL;
	process->last_found = mapping;
	return &mapping->region;
}

static void layout_changed(struct process *process)
{
	process->last_found = NULL;
	process->layout = ++last_layout;
}

struct process *process_create(struct binary_cache *binaries, uint32_t pid, uint64_t birth)
{
	struct process *process = malloc(sizeof(*process));

	if (process) {
		*process = (struct process){
			.space.find = find_region,
			.binaries = binaries,
			.pid = pid,
			.birth = birth,
			.jit_map = { .pid = pid, .birth = birth },
		};
		layout_changed(process);
	}
	return process;
}

static void unmap_all(struct process *process)
{
	vec_for_each(mapping, &process->mappings)
		mapping_release(mapping);
	vec_free(&process->mappings);
	layout_changed(process);
}

void process_destroy(struct process *process)
{
	unmap_all(process);
	mapping_release(&process->program);
	mapping_release(&process->vector_page);
	command_line_release(process->command_line);
	jit_map_free(&process->jit_map);
	free(process);
}

/* A second reference to the part of `mapping` from `start` to `end`. */
static struct mapping piece_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct mapping piece = *mapping;

	piece.offset += start - mapping->region.start;
	piece.region.start = start;
	piece.region.end = end;
	mapping_retain(&piece);
	return piece;
}

/* Nothing tells of munmap: a mapping lasts until another takes its place. */
static void insert(struct process *process, struct mapping added)
{
	struct mapping *all = process->mappings.items, pieces[3];
	uint64_t start = added.region.start, end = added.region.end;
	size_t first = vec_upper_bound(&process->mappings, region.end, start);
	size_t after = vec_upper_bound(&process->mappings, region.start, end - 1);
	size_t count = 0;

	if (first < after && all[first].region.start < start)
		pieces[count++] = piece_of(&all[first], all[first].region.start, start);
	pieces[count++] = added;
	if (first < after && all[after - 1].region.end > end)
		pieces[count++] = piece_of(&all[after - 1], end, all[after - 1].region.end);
	for (size_t i = first; i < after; i++)
		mapping_release(&all[i]);
	memmove(&all[first + count], &all[after], (process->mappings.count - after) * sizeof(*all));
	memcpy(&all[first], pieces, count * sizeof(*all));
	process->mappings.count = process->mappings.count + count - (after - first);
	layout_changed(process);
}

struct error *process_map(struct process *process, const struct raw_mapping *raw, bool is_program)
{
	struct mapping mapping;

	if (raw->start + raw->size <= raw->start)
		return NULL;
	TRY_ALLOC(vec_reserve(&process->mappings, process->mappings.count + 2));
	TRY_ALLOC(mapping_init(&mapping, raw));
	if (is_program && !process->program.source && mapped_source_is_file(mapping.source)) {
		process->program = piece_of(&mapping, mapping.region.start, mapping.region.end);
		process->id = (struct output_id){ 0 };
	}
	insert(process, mapping);
	return NULL;
}

static struct mapping inherit_mapping(const struct mapping *parents)
{
	struct mapping mapping = *parents;

	/* Anonymous code is each process's own. */
	if (mapping.binary && mapping.binary->recorded.about.kind == IMAGE_ANONYMOUS)
		mapping.binary = NULL;
	if (mapping.source)
		mapping_retain(&mapping);
	return mapping;
}

struct error *process_inherit(struct process *child, const struct process *parent)
{
	TRY_ALLOC(vec_reserve(&child->mappings, parent->mappings.count));
	vec_for_each(mapping, &parent->mappings)
		child->mappings.items[child->mappings.count++] = inherit_mapping(mapping);
	child->program = inherit_mapping(&parent->program);
	child->kind = parent->kind;
	child->trust = parent->trust;
	return NULL;
}

struct rereading {
	struct process *process;
	bool has_begun;
};

static struct error *add_listed_mapping(void *context, const struct raw_mapping *mapping,
					bool is_program)
{
	struct rereading *rereading = context;

	if (!rereading->has_begun) {
		rereading->has_begun = true;
		unmap_all(rereading->process);
		mapping_release(&rereading->process->program);
	}
	return process_map(rereading->process, mapping, is_program);
}

struct error *process_read_mappings(struct process *process)
{
	return procfs_read_mappings(process->pid, add_listed_mapping,
				    &(struct rereading){ .process = process });
}

void process_release_unmapped(struct process *process, dev_t kept)
{
	uint32_t round = process->binaries->round;

	vec_for_each(mapping, &process->mappings) {
		struct binary *binary = mapping->binary;

		if (!binary || !binary->inode || binary->device == kept ||
		    binary == process->program.binary || binary->seen_mapped_in_round == round)
			continue;
		if (mapped_source_is_in_place(mapping->source, process->pid)) {
			binary->seen_mapped_in_round = round;
			continue;
		}
		binary_release(TAKE(mapping->binary));
		layout_changed(process);
	}
}

static struct error *mark_listed(void *context, const struct raw_mapping *listed,
				 bool is_program UNUSED)
{
	struct rereading *rereading = context;
	struct process *process = rereading->process;
	size_t after =
		vec_upper_bound(&process->mappings, region.start, listed->start + listed->size - 1);

	rereading->has_begun = true;
	for (size_t i = vec_upper_bound(&process->mappings, region.end, listed->start); i < after;
	     i++)
		process->mappings.items[i].is_listed = true;
	return NULL;
}

struct error *process_prune_mappings(struct process *process, uint64_t time)
{
	struct rereading rereading = { .process = process };
	size_t kept = 0;

	if (process->mappings.count < MAX(2 * process->pruned_count, MAPPINGS_BEFORE_PRUNING))
		return NULL;
	TRY(procfs_read_mappings(process->pid, mark_listed, &rereading));
	vec_for_each(mapping, &process->mappings) {
		bool is_kept =
			mapping->is_listed || !rereading.has_begun || mapping->source->time >= time;

		mapping->is_listed = false;
		if (is_kept)
			process->mappings.items[kept++] = *mapping;
		else
			mapping_release(mapping);
	}
	process->mappings.count = process->pruned_count = kept;
	layout_changed(process);
	return NULL;
}

struct binary *process_program(struct process *process)
{
	struct mapping *program = &process->program;

	if (program->source && !program->binary)
		resolve(process, program);
	return program->binary;
}
