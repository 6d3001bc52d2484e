// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a formula. Its names are events, but for "self", which stands for the formula. */
#include "events/formula.h"
#include "tests/fuzz/support.h"

struct names {
	struct formula_names names;
	const char *text;
};

static struct error *expand(struct formula_names *self, const char *name, unsigned int depth,
			    formula *out)
{
	if (!strcmp(name, "self"))
		return formula_parse(container_of(self, struct names, names)->text, self, depth,
				     out);
	TRY_ALLOC(vec_push(out, (struct term){ TERM_EVENT, .event = strlen(name) % 2 }));
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const double counts[] = { 0, 3 };
	AUTO(free) char *text = strndup((const char *)data, size);
	struct names names = { { expand }, text };
	CLEANUP(vec_free) formula terms = {};
	size_t operands = 0;

	if (!succeeded(formula_parse(text, &names.names, 0, &terms))) {
		REQUIRE(!terms.count);
		return 0;
	}
	vec_for_each(term, &terms)
		operands += term->kind == TERM_NUMBER || term->kind == TERM_EVENT;
	REQUIRE(2 * operands == terms.count + 1);
	formula_value(&terms, counts);
	return 0;
}
