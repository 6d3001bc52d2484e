// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/folding.h"

#define RUST_HASH_LENGTH 20 /* 17h, 16 digits and E */

bool folding_linker_made(const struct elf_file *file)
{
	struct reader comment = elf_section_bytes(file, elf_section_named(file, ".comment"));

	return elf_section_named(file, ".note.gnu.gold-version") ||
	       memmem(comment.next, reader_left(&comment), "LLD ", 4) ||
	       memmem(comment.next, reader_left(&comment), "mold ", 5);
}

bool folding_is_mangled(struct name name)
{
	return name.length > 2 && name.text[0] == '_' &&
	       (name.text[1] == 'Z' || name.text[1] == 'R');
}

/* Without the underscore of _exit, a suffix such as .isra.0, or the hash of a Rust instance. */
static struct name stem_of(struct name name)
{
	if (!folding_is_mangled(name) && name.length > 1 && name.text[0] == '_')
		name = (struct name){ name.text + 1, name.length - 1 };
	if (folding_is_mangled(name) && name.length > RUST_HASH_LENGTH &&
	    !memcmp(name.text + name.length - RUST_HASH_LENGTH, "17h", 3))
		return (struct name){ name.text, name.length - RUST_HASH_LENGTH };

	const char *dot = memchr(name.text, '.', name.length);

	return (struct name){ name.text, dot ? (size_t)(dot - name.text) : name.length };
}

bool folding_is_same_function(struct name a, struct name b)
{
	a = stem_of(a);
	b = stem_of(b);
	if (a.length != b.length)
		return false;

	size_t at = 0;

	while (at < a.length && a.text[at] == b.text[at])
		at++;
	if (at == a.length)
		return true;

	/* C1 and C2 are forms of one constructor, D0 to D2 of one destructor; then the name ends.
	 */
	return folding_is_mangled(a) && at > 2 && at + 1 < a.length &&
	       strchr("CDI", a.text[at - 1]) && strchr("012345", a.text[at]) &&
	       strchr("012345", b.text[at]) &&
	       (strchr("EIB", a.text[at + 1]) || a.text[at - 1] == 'I') &&
	       !memcmp(a.text + at + 1, b.text + at + 1, a.length - at - 1);
}

static bool holds(struct name whole, struct name part)
{
	while (part.length > 1 && part.text[0] == '_')
		part = (struct name){ part.text + 1, part.length - 1 };
	return memmem(whole.text, whole.length, part.text, part.length);
}

/* C libraries give a function many names, and those that are not public are weak or reserved. */
static bool looks_like_alias(struct function_name symbol)
{
	const char *text = symbol.name.text;

	return !folding_is_mangled(symbol.name) &&
	       (symbol.binding == STB_WEAK ||
		(symbol.name.length > 1 && text[0] == '_' &&
		 (text[1] == '_' || (text[1] >= 'A' && text[1] <= 'Z'))));
}

bool folding_joined(struct function_name a, struct function_name b, bool linker_folds)
{
	/* A linker folds weak functions too, so there the names must also be akin. */
	bool may_be_aliases = !linker_folds || holds(a.name, b.name) || holds(b.name, a.name);

	if ((may_be_aliases && (looks_like_alias(a) || looks_like_alias(b))) ||
	    folding_is_same_function(a.name, b.name))
		return false;
	/* GCC folds functions whose addresses nobody can compare. */
	return linker_folds || a.binding == STB_LOCAL || b.binding == STB_LOCAL ||
	       (folding_is_mangled(a.name) && folding_is_mangled(b.name));
}
