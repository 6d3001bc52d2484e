// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/module_history.h"

static bool have_one_name(const struct kernel_image *a, const struct kernel_image *b)
{
	return !strcmp(a->recorded.about.path, b->recorded.about.path);
}

static bool is_one_load(const struct kernel_image *a, const struct kernel_image *b)
{
	return a->base == b->base && have_one_name(a, b);
}

static bool is_new(const struct kallsyms *before, const struct kernel_image *module)
{
	vec_for_each(image, &before->images)
		if (is_one_load(*image, module))
			return false;
	return module->size;
}

/* A module's init code is freed once it has run, and the next module is often put there. */
static bool may_replace_unseen_code(const struct kallsyms *before, const struct kallsyms *after,
				    size_t module)
{
	if (!is_new(before, after->images.items[module]))
		return false;
	/* /proc/modules lists the newest first. */
	for (size_t older = module + 1; older < after->images.count; older++)
		if (is_new(before, after->images.items[older]))
			return true;
	return false;
}

/* Since Linux 6.4 a module lies in pieces, so its last function may seem to reach over the next. */
static bool is_still_there(const struct kallsyms *before, const struct kallsyms *after,
			   const struct kernel_symbol *symbol)
{
	const struct kernel_image *owner = before->images.items[symbol->image];
	const struct kernel_image *heir = kallsyms_image_at(after, symbol->address);

	return heir && owner->size && is_one_load(owner, heir);
}

struct kernel_image *module_between(const struct kallsyms *before, const struct kallsyms *after,
				    uint64_t address)
{
	const struct kernel_symbol *old = kallsyms_find(before, address);
	const struct kernel_symbol *new = kallsyms_find(after, address);

	if (!new)
		return kallsyms_image_at(before, address);

	struct kernel_image *module = after->images.items[new->image];

	if (old && !have_one_name(before->images.items[old->image], module) &&
	    !is_still_there(before, after, old))
		return NULL;
	return may_replace_unseen_code(before, after, new->image) ? NULL : module;
}
