// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/offline.h"

#include "lib/base/text.h"

bool symbol_list_find(const symbol_list *symbols, uint64_t address, struct image_symbol *function)
{
	size_t after = symbols ? vec_upper_bound(symbols, start, address) : 0;
	const struct image_symbol *symbol = after ? &symbols->items[after - 1] : NULL;

	if (!symbol || address - symbol->start >= symbol->size)
		return false;
	*function = *symbol;
	return true;
}

/* Libraries may come first. Their names have an extension, and are not the process's. */
bool offline_is_program(const char *path, const char *process_name)
{
	const char *name = text_base_name(path);

	if (text_starts_with(path, "/dev/") || text_starts_with(path, "/memfd:"))
		return false;
	return !strchr(name, '.') || (*process_name && text_starts_with(name, process_name));
}

bool offline_is_thread_entry(const char *name)
{
	/* Those of bionic, whose unwinder stops short of _start. */
	static const char *const entries[] = { "_start", "_start_main", "__libc_init",
					       "__start_thread" };

	for (size_t i = 0; name && i < ARRAY_SIZE(entries); i++)
		if (!strcmp(name, entries[i]))
			return true;
	return false;
}
