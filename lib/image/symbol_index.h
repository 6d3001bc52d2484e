/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The function symbols of an image's tables, by address, with one name for each function. */
#pragma once

#include "lib/image/elf_symbols.h"

/* The static and dynamic ones, the debug file's and MiniDebugInfo's. */
#define SYMBOL_TABLES_MAX 4
/* For one address. One more is kept, to show that there are more. */
#define FOLDED_MAX 64

struct indexed_symbol {
	uint64_t start;
	uint32_t size, name;
	uint8_t table, type, binding;
	bool is_old_version, has_own_size;
};

/* A zeroed index is empty. */
struct symbol_index {
	struct elf_symbols tables[SYMBOL_TABLES_MAX];
	size_t table_count;
	VEC(struct indexed_symbol) symbols;
	VEC(struct indexed_symbol) folded; /* other functions that have the code of one of those */
	bool has_local_functions;
};

/* Add the tables, then finish, then look up. Symbols that find no memory are left out. */
void symbol_index_add(struct symbol_index *index, struct elf_symbols table);
void symbol_index_finish(struct symbol_index *index, const struct elf_file *image);
void symbol_index_free(struct symbol_index *index);

const struct indexed_symbol *symbol_index_find(const struct symbol_index *index, uint64_t address);
/* The functions that were folded into `symbol`; `count` gets their number. */
const struct indexed_symbol *symbol_index_folded(const struct symbol_index *index,
						 const struct indexed_symbol *symbol,
						 size_t *count);
/* Without its version. */
struct name symbol_index_name(const struct symbol_index *index,
			      const struct indexed_symbol *symbol);
