// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/load/demangle.h"

#include "lib/base/text.h"
#include "lib/image/image.h"

#ifdef HAVE_LIBIBERTY
#include <libiberty/demangle.h>

/* DMGL_AUTO tries both of Rust's manglings before C++'s, which the older one is a subset of. */
static char *decode(const char *symbol)
{
	return cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
}
#else
static char *decode(UNUSED const char *symbol)
{
	return NULL;
}
#endif

/* `with` is no longer than `length`. */
static void replace(char *at, size_t length, const char *with)
{
	size_t kept = strlen(with);

	memmove(at + kept, at + length, strlen(at + length) + 1);
	while (kept--)
		at[kept] = with[kept];
}

/* Removes each template argument that starts with `opening` and is the last of its list. */
static void drop_last_argument(char *name, const char *opening)
{
	for (char *at = name; (at = strstr(at, opening));) {
		char *end = at + strlen(opening);

		for (int depth = 1; *end && depth; end++)
			depth += (*end == '<') - (*end == '>');
		if (text_starts_with(end, " >"))
			replace(at, end + 1 - at, at > name && at[-1] == '>' ? " " : "");
		else
			at++;
	}
}

static void shorten(char *name)
{
	/* From right to left, in the order that containers declare them. */
	static const char *const defaults[] = {
		", std::allocator<", ", std::char_traits<", ", std::default_delete<",
		", std::less<",	     ", std::equal_to<",    ", std::hash<",
	};
	static const char *const aliases[][2] = {
		{ "std::", "" },
		{ "basic_string<char>", "string" },
		{ "basic_string<wchar_t>", "wstring" },
		{ "basic_ostream<char>", "ostream" },
		{ "basic_istream<char>", "istream" },
		{ " >", ">" },
	};
	static const char *const inline_namespaces[] = { "std::__cxx11::", "std::__1::" };
	char *at;

	for (size_t i = 0; i < ARRAY_SIZE(inline_namespaces); i++)
		while ((at = strstr(name, inline_namespaces[i])))
			replace(at, strlen(inline_namespaces[i]), "std::");
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		drop_last_argument(name, defaults[i]);
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		while ((at = strstr(name, aliases[i][0])))
			replace(at, strlen(aliases[i][0]), aliases[i][1]);
}

static const char *demangle_one(const char *symbol, enum demangling style, struct arena *strings)
{
	if (style == DEMANGLE_NONE ||
	    !(text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R")))
		return symbol;

	const char *suffix = strchrnul(symbol, '@'); /* @plt, or a symbol version */
	CLEANUP(free_auto) char *mangled = strndup(symbol, suffix - symbol);

	if (!mangled)
		return NULL;

	CLEANUP(free_auto) char *name = decode(mangled);

	if (!name)
		return symbol;
	if (style == DEMANGLE_SMART)
		shorten(name);
	return arena_printf(strings, "%s%s", name, suffix);
}

const char *demangle(const char *symbol, enum demangling style, struct arena *strings)
{
	if (!strstr(symbol, NAME_OR))
		return demangle_one(symbol, style, strings);

	AUTO(free) char *copy = strdup(symbol);
	AUTO(free) char *joined = NULL;

	for (char *rest = copy; rest;) {
		const char *name = demangle_one(strsep(&rest, NAME_OR), style, strings);
		AUTO(free) char *before = joined;

		joined = name ? text_printf("%s%s%s", before ?: "", name, rest ? NAME_OR : "") :
				NULL;
		if (!joined)
			return NULL;
	}
	return joined ? arena_strdup(strings, joined) : NULL;
}
