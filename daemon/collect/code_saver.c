// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/code_saver.h"

#include <inttypes.h>

#include "daemon/collect/code_scrubber.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* A sample takes a few bytes, so code must earn its room. Fewer samples say little of a loop. */
#define BYTES_PER_SAMPLE 64
#define SAMPLES_MIN 2
#define FUNCTION_SIZE_MAX (64 * 1024)
#define TRIED_FUNCTIONS 16

/* Nothing else tells a Thumb-2 kernel, whose code we cannot scrub. Most A32 is unconditional. */
static bool is_made_of_a32(const struct code_saver *saver, const struct kallsyms *table)
{
	size_t count = vec_upper_bound(&table->symbols, address,
				       table->images.items[0]->base + table->images.items[0]->size);
	size_t first = vec_upper_bound(&table->symbols, address, table->images.items[0]->base - 1);
	unsigned int unconditional = 0;

	for (size_t i = 0; i < TRIED_FUNCTIONS && first < count; i++) {
		const struct kernel_symbol *symbol =
			&table->symbols.items[first + (count - first) * i / TRIED_FUNCTIONS];
		uint8_t bytes[4];

		unconditional += symbol->address % 4 == 0 && symbol->size >= sizeof(bytes) &&
				 saver->read(symbol->address, bytes, sizeof(bytes)) &&
				 bytes[3] >> 4 == 0xe;
	}
	return unconditional >= TRIED_FUNCTIONS * 3 / 4;
}

/* Where the module's next section begins, if `address` is in one of code. Else 0. */
static uint64_t end_of_text_section(const char *module, uint64_t address)
{
	AUTO(free) char *path = text_printf("/sys/module/%s/sections", module);
	AUTO(closedir) DIR *sections = path ? opendir(path) : NULL;
	uint64_t start = 0, end = UINT64_MAX;
	bool is_text = false;

	for (const struct dirent *entry; sections && (entry = readdir(sections));) {
		char line[32];

		if (!file_read_line(line, sizeof(line), "%s/%s", path, entry->d_name))
			continue;

		uint64_t begins = strtoull(line, NULL, 16);

		if (begins > address) {
			end = MIN(end, begins);
		} else if (begins >= start) {
			/* Start-up code is freed without notice. */
			is_text = (begins == start && is_text) ||
				  (strstr(entry->d_name, ".text") &&
				   !text_starts_with(entry->d_name, ".init"));
			start = begins;
		}
	}
	return is_text ? end : 0;
}

/* A module's last function is listed as running on, over whatever lies behind it. */
static size_t size_in_module(const struct kallsyms *table, const struct kernel_symbol *symbol,
			     uint64_t sampled)
{
	const struct kernel_symbol *next = kallsyms_find(table, symbol->address + symbol->size);
	uint64_t end =
		MIN(symbol->address + symbol->size,
		    end_of_text_section(table->images.items[symbol->image]->recorded.about.path,
					symbol->address));

	if (!next || next->image != symbol->image || end != next->address)
		end = MIN(end, (sampled | (getpagesize() - 1)) + 1);
	return end - MIN(end, symbol->address);
}

static void name_branch(const struct code_saver *saver, const struct kallsyms *table,
			uint64_t target, char *name, size_t size)
{
	const struct kernel_symbol *callee = kallsyms_find(table, target);

	if (callee && !strcmp(kallsyms_name(table, callee), STUBS_NAME)) {
		target = code_stub_target(table->arch->instruction_set, target, saver->read);
		callee = kallsyms_find(table, target) ?: callee;
	}
	/* Past a module's last function, the distance may be to another module. */
	if (callee && !callee->image && target != callee->address)
		snprintf(name, size, "%s+0x%" PRIx64, kallsyms_name(table, callee),
			 target - callee->address);
	else if (callee)
		snprintf(name, size, "%s", kallsyms_name(table, callee));
}

static void put_marks(const struct code_saver *saver, const struct kallsyms *table,
		      const struct scrubbed_place *places, size_t size, struct buffer *out)
{
	for (uint32_t at = 0, last = 0; at < size; at++) {
		if (!places[at].flags)
			continue;

		char name[256] = "";

		if (places[at].branch)
			name_branch(saver, table, places[at].branch, name, sizeof(name));
		saved_code_put_mark(out, last, &(struct code_mark){ at, places[at].flags, name });
		last = at;
	}
}

static bool is_all_zeros(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

static void write_code(const struct code_saver *saver, struct output *output,
		       const struct kallsyms *table, const struct kernel_symbol *symbol,
		       uint8_t *code, size_t size)
{
	struct kernel_image *image = table->images.items[symbol->image];
	AUTO(free) struct scrubbed_place *places = calloc(size, sizeof(*places));
	CLEANUP(buffer_free) struct buffer saved = {};

	size = places ? code_scrub(table->arch->instruction_set, symbol->address, code, size,
				   places) :
			0;
	saved_code_put_bytes(&saved, code, size);
	put_marks(saver, table, places, size, &saved);
	if (!size || saved.failed ||
	    !session_writer_has_room_for_code(output->writer, saved.bytes.count))
		return;

	const struct session_function function = {
		.image = recorded_image_id(&image->recorded, output),
		.start = symbol->address - image->base,
		.size = symbol->size,
		.name = kallsyms_name(table, symbol),
	};

	session_writer_code(output->writer, session_writer_function(output->writer, &function),
			    saved.bytes.items, saved.bytes.count);
}

static void save(struct code_saver *saver, const struct kallsyms *table, uint64_t signature,
		 struct output *output, const struct kernel_symbol *symbol, uint64_t sampled)
{
	if (!saver->knows_instruction_set && table->arch->thumb_bit &&
	    !is_made_of_a32(saver, table))
		saver->choice = KERNEL_CODE_NONE;
	saver->knows_instruction_set = true;

	size_t size = symbol->image ? size_in_module(table, symbol, sampled) : symbol->size;

	size = MIN(size, FUNCTION_SIZE_MAX);
	if (saver->choice == KERNEL_CODE_NONE || !size ||
	    !session_writer_has_room_for_code(output->writer, size))
		return;

	AUTO(free) uint8_t *code = malloc(size);

	/* /proc/kcore gives zeros for what it cannot read. */
	if (!code || !saver->read(symbol->address, code, size) || is_all_zeros(code, size))
		return;
	/* If a module has come or gone meanwhile, these bytes may be anything. */
	if (!symbol->image || kallsyms_modules_signature("") == signature)
		write_code(saver, output, table, symbol, code, size);
}

void code_saver_count(struct code_saver *saver, const struct kallsyms *table, uint64_t signature,
		      struct output *output, uint64_t address)
{
	if (!saver->read || saver->choice == KERNEL_CODE_NONE)
		return;

	const struct kernel_symbol *symbol = kallsyms_find(table, address);

	if (!symbol)
		return;
	if (saver->segment != output->segment)
		u64_map_free(&saver->samples);
	saver->segment = output->segment;

	/* Another module may come to lie at the same address. */
	uint64_t key = symbol->address ^ (symbol->image ? signature << 1 >> 1 : 0);
	uint64_t samples = u64_map_get(&saver->samples, key) + 1;
	uint32_t size = symbol->image ? MIN(symbol->size, 4096) : symbol->size;
	uint64_t due =
		saver->choice == KERNEL_CODE_ALL ? 1 : MAX(size / BYTES_PER_SAMPLE, SAMPLES_MIN);

	if (samples <= due && u64_map_set(&saver->samples, key, samples) && samples == due)
		save(saver, table, signature, output, symbol, address);
}

void code_saver_free(struct code_saver *saver)
{
	u64_map_free(&saver->samples);
}
