// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/gprof/visible.h"

#include <ctype.h>

#include "lib/base/text.h"
#include "lib/image/elf_symbols.h"
#include "lib/image/layout.h"

/* Whether all that follows the first dot is .N, .clone.N or .constprop.N, any number of times. */
static bool is_numbered(const char *suffix)
{
	while (*suffix == '.') {
		if (text_starts_with(suffix, ".clone.") || text_starts_with(suffix, ".constprop."))
			suffix = strchr(suffix + 1, '.');
		if (!isdigit((unsigned char)*++suffix))
			return false;
		suffix += strspn(suffix, "0123456789");
	}
	return !*suffix;
}

/* After a numbered suffix gprof 2.40 misses the name's end, and judges the next string too. */
static bool accepts_local_name(struct reader strings, uint64_t offset)
{
	for (;;) {
		struct name name = name_at(strings, offset);
		const char *dot = memchr(name.text, '.', name.length);
		char suffix[128];

		if (memchr(name.text, '$', name.length))
			return false;
		if (!dot)
			return true;
		snprintf(suffix, sizeof(suffix), "%.*s", (int)(name.text + name.length - dot), dot);
		if (!is_numbered(suffix))
			return false;
		offset += name.length + 1;
	}
}

struct error *visible_functions_read(struct visible_functions *visible, struct image *file)
{
	struct elf_symbols table = elf_static_symbols(image_file(file));
	uint64_t thumb_bit = image_arch(file)->thumb_bit;

	if (!table.count && image_debug_file(file))
		table = elf_static_symbols(image_debug_file(file));
	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol_get(&table, i);
		struct name name = name_at(table.strings, symbol.name);
		uint64_t start = symbol.value & ~thumb_bit;

		if ((symbol.type != STT_FUNC && symbol.type != STT_NOTYPE) ||
		    symbol.section == SHN_UNDEF || !name.length ||
		    (symbol.binding == STB_LOCAL &&
		     !accepts_local_name(table.strings, symbol.name)))
			continue;

		uint32_t known = intern_count(&visible->names);
		uint32_t id = intern(&visible->names, name.text, name.length);

		TRY_ALLOC(id && u64_map_set(&visible->starts, start, 1) &&
			  u64_map_set(&visible->start_by_name, id, id > known ? start : 0));
	}
	return NULL;
}

void visible_functions_free(struct visible_functions *visible)
{
	u64_map_free(&visible->starts);
	intern_table_free(&visible->names);
	u64_map_free(&visible->start_by_name);
}

uint64_t visible_origin_of(const struct visible_functions *visible, const char *symbol)
{
	size_t length = strcspn(symbol, ".");

	if (!symbol[length])
		return 0;
	return u64_map_get(&visible->start_by_name, intern_find(&visible->names, symbol, length));
}
