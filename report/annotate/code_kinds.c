// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/code_kinds.h"

#include "lib/image/elf_symbols.h"
#include "lib/image/layout.h"
#include "lib/unwind/code/analysis.h"

struct mapping_symbol {
	uint64_t address;
	enum instruction_set kind;
};

struct code_kinds {
	const struct elf_file *file;
	VEC(struct mapping_symbol) symbols;
	struct code_analysis *analysis; /* where there are no such symbols */
};

static bool is_mapping_symbol(struct name name, enum instruction_set *kind)
{
	static const char letters[] = {
		[SET_DATA] = 'd', [SET_A32] = 'a', [SET_THUMB] = 't', [SET_A64] = 'x'
	};

	if (name.length < 2 || name.text[0] != '$' || (name.length > 2 && name.text[2] != '.'))
		return false;

	const char *letter = memchr(letters, name.text[1], sizeof(letters));

	if (letter)
		*kind = letter - letters;
	return letter;
}

/* Code after data at one address: the data was empty. */
static int compare_symbols(const void *a, const void *b)
{
	const struct mapping_symbol *left = a, *right = b;

	return COMPARE(left->address, right->address) ?: COMPARE(left->kind, right->kind);
}

static struct error *read_symbols(struct code_kinds *kinds, const struct elf_file *file)
{
	struct elf_symbols table = elf_static_symbols(file);

	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol_get(&table, i);
		struct mapping_symbol mapping = { .address = symbol.value };

		if (symbol.type == STT_NOTYPE && symbol.section < file->sections.count &&
		    file->sections.items[symbol.section].flags & SHF_EXECINSTR &&
		    is_mapping_symbol(name_at(table.strings, symbol.name), &mapping.kind))
			TRY_ALLOC(vec_push(&kinds->symbols, mapping));
	}
	vec_sort(&kinds->symbols, compare_symbols);
	return NULL;
}

struct error *code_kinds_create(struct image *image, struct code_kinds **out)
{
	AUTO(code_kinds_destroy) struct code_kinds *kinds = calloc(1, sizeof(*kinds));

	TRY_ALLOC(kinds);
	kinds->file = image_file(image);
	TRY(code_analysis_create(image, &kinds->analysis));
	if (kinds->analysis) {
		TRY(read_symbols(kinds, kinds->file));
		if (!kinds->symbols.count && image_debug_file(image))
			TRY(read_symbols(kinds, image_debug_file(image)));
	}
	*out = TAKE(kinds);
	return NULL;
}

void code_kinds_destroy(struct code_kinds *kinds)
{
	if (!kinds)
		return;
	code_analysis_destroy(kinds->analysis);
	vec_free(&kinds->symbols);
	free(kinds);
}

bool code_kinds_at(struct code_kinds *kinds, uint64_t address, enum instruction_set *kind)
{
	size_t after = vec_upper_bound(&kinds->symbols, address, address);
	const struct elf_section *section =
		after ? elf_code_section_at(kinds->file, address) : NULL;

	if (section && kinds->symbols.items[after - 1].address >= section->address) {
		*kind = kinds->symbols.items[after - 1].kind;
		return true;
	}

	enum instruction_set content =
		kinds->analysis ? code_analysis_content_at(kinds->analysis, address) : SET_UNKNOWN;

	if (content != SET_UNKNOWN)
		*kind = content;
	return content != SET_UNKNOWN;
}
