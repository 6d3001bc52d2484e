// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/definitions.h"

#include <dwarf.h>

#include "lib/image/folding.h"

void definitions_free(struct definitions *definitions)
{
	intern_table_free(&definitions->names);
}

static bool add_unit(struct definitions *definitions, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Die die;

	for (int status = dwarf_child(unit, &die); !status; status = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) != DW_TAG_subprogram || dwarf_hasattr(&die, DW_AT_declaration))
			continue;

		const char *name = dwarf_formstring(
			dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute) ?:
				dwarf_attr_integrate(&die, DW_AT_name, &attribute));

		if (name && !intern_string(&definitions->names, name))
			return false;
	}
	return true;
}

/* A clone such as f.isra.0 is described under the name f. */
static bool defines(const struct definitions *definitions, struct name name)
{
	const char *dot = memchr(name.text, '.', name.length);

	return intern_find(&definitions->names, name.text,
			   dot ? (size_t)(dot - name.text) : name.length);
}

/* Of the names of `symbol`'s code, how many have a definition. A mangled one is taken to. */
static size_t count_defined(const struct definitions *definitions, const struct symbol_index *index,
			    const struct indexed_symbol *symbol)
{
	size_t count, defined = 0;
	const struct indexed_symbol *others = symbol_index_folded(index, symbol, &count);

	for (size_t i = 0; i <= count; i++) {
		struct name name = symbol_index_name(index, i < count ? &others[i] : symbol);

		defined += folding_is_mangled(name) || defines(definitions, name);
	}
	return defined;
}

/* The compiler's and the C library's own files, whose names are reserved, seldom have DWARF. */
static bool describes_all(const struct definitions *definitions, const struct symbol_index *index)
{
	vec_for_each(symbol, &index->symbols) {
		struct name name = symbol_index_name(index, symbol);

		if (symbol->type == STT_FUNC && symbol->has_own_size && name.length &&
		    name.text[0] != '_' && !count_defined(definitions, index, symbol))
			return false;
	}
	return true;
}

static void read_units(struct definitions *definitions, Dwarf *dwarf,
		       const struct symbol_index *index)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	definitions->is_read = true;
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL))
		if (type == DW_UT_skeleton ||
		    (type == DW_UT_compile && !add_unit(definitions, &die)))
			return;
	definitions->is_whole = describes_all(definitions, index);
}

bool definitions_show_aliases(struct definitions *definitions, Dwarf *dwarf,
			      const struct symbol_index *index, uint64_t address)
{
	const struct indexed_symbol *symbol = symbol_index_find(index, address);

	if (!symbol || folding_is_mangled(symbol_index_name(index, symbol)))
		return false;
	if (!definitions->is_read)
		read_units(definitions, dwarf, index);
	return definitions->is_whole && count_defined(definitions, index, symbol) == 1;
}
