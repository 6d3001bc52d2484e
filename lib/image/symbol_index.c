// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/symbol_index.h"

#include "lib/image/folding.h"

/* How many symbols may lie inside a function and still let it be found. */
#define NESTED_MAX 16

/* Assembler routines often have no type. Mapping symbols ($a, $t, $d, $x) have none either. */
static bool is_code_label(const struct elf_symbols *table, const struct elf_symbol *symbol)
{
	const struct elf_file *file = table->file;

	if (symbol->type != STT_NOTYPE || symbol->section >= file->sections.count)
		return false;

	const struct elf_section *section = &file->sections.items[symbol->section];
	struct reader name = reader_from(table->strings, symbol->name);
	uint8_t first = read_u8(&name);

	return section->flags & SHF_EXECINSTR && symbol->value - section->address < section->size &&
	       first && first != '$' && first != '.';
}

/* mold names its own stubs puts$plt and the like. We name stubs alike for every linker. */
static bool is_in_plt(const struct elf_file *file, const struct elf_symbol *symbol)
{
	return symbol->section < file->sections.count &&
	       !strncmp(file->sections.items[symbol->section].name, ".plt", 4);
}

void symbol_index_add(struct symbol_index *index, struct elf_symbols table)
{
	uint64_t thumb_bit = table.file->arch->thumb_bit;

	if (!table.count || index->table_count == SYMBOL_TABLES_MAX)
		return;
	for (size_t i = 1; i < table.count; i++) {
		struct elf_symbol symbol = elf_symbol_get(&table, i);
		bool is_function = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC;

		if (symbol.section == SHN_UNDEF || !symbol.name || symbol.size > UINT32_MAX ||
		    (!is_function && !is_code_label(&table, &symbol)) ||
		    is_in_plt(table.file, &symbol))
			continue;

		struct indexed_symbol entry = { .start = symbol.value & ~thumb_bit,
						.size = symbol.size,
						.name = symbol.name,
						.table = index->table_count,
						.type = symbol.type,
						.binding = symbol.binding,
						.is_old_version = symbol.is_old_version,
						.has_own_size = symbol.size };

		if (!vec_push(&index->symbols, entry))
			break;
		index->has_local_functions |= is_function && symbol.binding == STB_LOCAL;
	}
	index->tables[index->table_count++] = table;
}

static struct name versioned_name(const struct symbol_index *index,
				  const struct indexed_symbol *symbol)
{
	return name_at(index->tables[symbol->table].strings, symbol->name);
}

struct name symbol_index_name(const struct symbol_index *index, const struct indexed_symbol *symbol)
{
	struct name name = versioned_name(index, symbol);
	const char *version = memchr(name.text, '@', name.length);

	if (version > name.text)
		name.length = version - name.text;
	return name;
}

static bool is_old_version(const struct symbol_index *index, const struct indexed_symbol *symbol)
{
	struct name full = versioned_name(index, symbol), name = symbol_index_name(index, symbol);

	return symbol->is_old_version ||
	       (full.length > name.length + 1 && full.text[name.length + 1] != '@');
}

/* Lower is better. It picks the name that a programmer calls: free, not cfree or __libc_free. */
static unsigned int alias_rank(const struct symbol_index *index,
			       const struct indexed_symbol *symbol)
{
	struct name name = symbol_index_name(index, symbol);
	bool is_old = is_old_version(index, symbol);
	unsigned int underscores = 0;

	while (underscores < MIN(name.length, 3) && name.text[underscores] == '_')
		underscores++;
	return !symbol->size << 6 | (symbol->type == STT_NOTYPE) << 5 |
	       (symbol->binding == STB_LOCAL) << 4 | is_old << 3 | underscores << 1 |
	       (symbol->binding == STB_WEAK);
}

static bool is_better_alias(const struct symbol_index *index, const struct indexed_symbol *a,
			    const struct indexed_symbol *b)
{
	struct name a_name = symbol_index_name(index, a), b_name = symbol_index_name(index, b);
	int order = COMPARE(alias_rank(index, a), alias_rank(index, b)) ?:
			    COMPARE(a_name.length, b_name.length)	?:
			    memcmp(a_name.text, b_name.text, a_name.length);

	return order < 0;
}

/* A label in a function is no function. `outer` is the last symbol that was kept. */
static bool is_inner_label(const struct indexed_symbol *symbol, const struct indexed_symbol *outer)
{
	if (symbol->size)
		return false;
	if (outer->size)
		return symbol->start - outer->start < outer->size;
	return outer->type != STT_NOTYPE && symbol->type == STT_NOTYPE &&
	       symbol->binding == STB_LOCAL;
}

static struct function_name function_name(const struct symbol_index *index,
					  const struct indexed_symbol *symbol)
{
	return (struct function_name){ symbol_index_name(index, symbol), symbol->binding };
}

static void note_if_folded(struct symbol_index *index, const struct indexed_symbol *best,
			   const struct indexed_symbol *other, bool linker_folds)
{
	if (best->type != STT_FUNC || other->type != STT_FUNC || !best->size ||
	    other->size != best->size || is_old_version(index, other) ||
	    !folding_joined(function_name(index, best), function_name(index, other), linker_folds))
		return;

	size_t count;
	const struct indexed_symbol *known = symbol_index_folded(index, best, &count);

	for (size_t i = 0; i < count; i++)
		if (count > FOLDED_MAX ||
		    folding_is_same_function(symbol_index_name(index, &known[i]),
					     symbol_index_name(index, other)))
			return;
	(void)vec_push(&index->folded, *other);
}

static void keep_one_name_each(struct symbol_index *index, bool linker_folds)
{
	struct indexed_symbol *symbols = index->symbols.items;
	size_t kept = 0;

	for (size_t i = 0; i < index->symbols.count;) {
		struct indexed_symbol best = symbols[i];
		size_t first = i;

		for (i++; i < index->symbols.count && symbols[i].start == best.start; i++)
			if (is_better_alias(index, &symbols[i], &best))
				best = symbols[i];
		for (size_t alias = first; i - first > 1 && alias < i; alias++)
			note_if_folded(index, &best, &symbols[alias], linker_folds);
		if (!kept || !is_inner_label(&best, &symbols[kept - 1]))
			symbols[kept++] = best;
	}
	index->symbols.count = kept;
}

static void size_by_neighbours(struct symbol_index *index, const struct elf_file *image)
{
	vec_for_each(symbol, &index->symbols) {
		const struct elf_section *section =
			symbol->size ? NULL : elf_code_section_at(image, symbol->start);

		if (!section)
			continue;

		uint64_t size = section->address + section->size - symbol->start;

		if (symbol != vec_last(&index->symbols))
			size = MIN(size, symbol[1].start - symbol->start);
		symbol->size = MIN(size, UINT32_MAX);
	}
}

void symbol_index_finish(struct symbol_index *index, const struct elf_file *image)
{
	if (!vec_sort_by(&index->symbols, start))
		vec_free(&index->symbols);

	bool linker_folds = false;

	for (size_t i = 0; i < index->table_count; i++)
		linker_folds |= folding_linker_made(index->tables[i].file);
	keep_one_name_each(index, linker_folds);
	/* In a stripped file, functions without names may lie before the next symbol. */
	if (index->has_local_functions)
		size_by_neighbours(index, image);
}

void symbol_index_free(struct symbol_index *index)
{
	vec_free(&index->folded);
	vec_free(&index->symbols);
}

const struct indexed_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address)
{
	size_t count = vec_upper_bound(&index->symbols, start, address);

	for (size_t back = 1; back <= MIN(count, NESTED_MAX); back++) {
		const struct indexed_symbol *symbol = &index->symbols.items[count - back];

		if (address - symbol->start < (symbol->size ?: 1))
			return symbol;
	}
	return NULL;
}

const struct indexed_symbol *symbol_index_folded(const struct symbol_index *index,
						 const struct indexed_symbol *symbol, size_t *count)
{
	size_t end = vec_upper_bound(&index->folded, start, symbol->start), first = end;

	while (first && index->folded.items[first - 1].start == symbol->start)
		first--;
	*count = end - first;
	return *count ? &index->folded.items[first] : NULL;
}
