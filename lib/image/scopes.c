// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/scopes.h"

#include <dwarf.h>

#include "lib/image/line_table.h"

#define NESTING_MAX 512

#define for_each_child(child, die) \
	for (int status_ = dwarf_child(die, &(child)); !status_; \
	     status_ = dwarf_siblingof(&(child), &(child)))

bool scopes_add(struct scopes *scopes, Dwarf_Die *die, uint32_t parent)
{
	uint64_t thumb_bit = scopes->image->arch->thumb_bit;
	uint64_t mask = (scopes->image->word_size == 8 ? UINT64_MAX : UINT32_MAX) & ~thumb_bit;
	size_t known = scopes->ranges.count;
	Dwarf_Addr base, start, end;

	if (!vec_reserve(&scopes->list, scopes->list.count + 1))
		return false;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct scope_range range = { .start = (start + scopes->bias) & mask,
					     .end = (end + scopes->bias) & mask,
					     .scope = scopes->list.count + 1 };

		if (range.start < range.end && elf_holds_code_at(scopes->image, range.start) &&
		    !vec_push(&scopes->ranges, range))
			return false;
	}
	if (scopes->ranges.count > known)
		scopes->list.items[scopes->list.count++] = (struct scope){ *die, parent, NULL };
	return true;
}

static bool add_functions(struct scopes *scopes, Dwarf_Die *die, bool is_thorough, int depth)
{
	Dwarf_Die child;

	for_each_child(child, die) {
		int tag = dwarf_tag(&child);
		bool is_container = is_thorough || tag == DW_TAG_namespace || tag == DW_TAG_module;

		if (tag == DW_TAG_subprogram && !scopes_add(scopes, &child, 0))
			return false;
		if (is_container && depth < NESTING_MAX &&
		    !add_functions(scopes, &child, is_thorough, depth + 1))
			return false;
	}
	return true;
}

bool scopes_add_functions(struct scopes *scopes, Dwarf_Die *unit, bool is_thorough)
{
	return add_functions(scopes, unit, is_thorough, 0);
}

static bool add_calls(struct scopes *scopes, Dwarf_Die *die, uint32_t parent, int depth)
{
	Dwarf_Die child;

	for_each_child(child, die) {
		int tag = dwarf_tag(&child);
		size_t known = scopes->list.count;

		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block &&
		    tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
			continue;
		if (tag == DW_TAG_inlined_subroutine && !scopes_add(scopes, &child, parent))
			return false;
		if (depth < NESTING_MAX &&
		    !add_calls(scopes, &child, scopes->list.count > known ? known + 1 : parent,
			       depth + 1))
			return false;
	}
	return true;
}

bool scopes_add_inlined_calls(struct scopes *scopes, Dwarf_Die *function)
{
	return add_calls(scopes, function, 0, 0);
}

/* Outer before inner: a scope is added after the one that it lies in. */
static int compare_ranges(const void *a, const void *b)
{
	const struct scope_range *left = a, *right = b;

	return COMPARE(left->start, right->start) ?: COMPARE(left->scope, right->scope);
}

static uint32_t first_to_reach(const struct scopes *scopes, uint32_t range, uint64_t address)
{
	while (range && scopes->ranges.items[range - 1].end <= address)
		range = scopes->ranges.items[range - 1].enclosing;
	return range;
}

void scopes_sort(struct scopes *scopes)
{
	vec_sort(&scopes->ranges, compare_ranges);
	for (size_t i = 0; i < scopes->ranges.count; i++)
		scopes->ranges.items[i].enclosing =
			first_to_reach(scopes, i, scopes->ranges.items[i].start);
}

void scopes_free(struct scopes *scopes)
{
	vec_free(&scopes->list);
	vec_free(&scopes->ranges);
}

struct scope *scopes_find(const struct scopes *scopes, uint64_t address)
{
	uint32_t range =
		first_to_reach(scopes, vec_upper_bound(&scopes->ranges, start, address), address);

	return range ? &scopes->list.items[scopes->ranges.items[range - 1].scope - 1] : NULL;
}
