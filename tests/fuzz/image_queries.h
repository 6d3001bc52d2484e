/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Asks of an ELF file what a recording would, at addresses all over its code. */
#pragma once

#include "lib/image/image.h"
#include "lib/unwind/rules.h"
#include "tests/fuzz/support.h"

#define QUERIES_MAX 48

static inline void query_address(struct unwind_rules *rules, const struct rule_query *query)
{
	struct image_symbol function;

	if (unwind_rules_function_at(rules, query->address, query->thumb, &function))
		REQUIRE(query->address - function.start < MAX(function.size, 1));
	REQUIRE(unwind_rules_derive(rules, query).kind <= RULE_STACK_SWITCH);
}

static inline void query_image(const uint8_t *data, size_t size, bool code_only)
{
	AUTO(image_close) struct image *image = NULL;
	AUTO(unwind_rules_destroy) struct unwind_rules *rules = NULL;

	if (!succeeded(image_open_memory(data, size, "/nonexistent/input", &image)) ||
	    !arch_can_unwind(image_arch(image)) || !succeeded(unwind_rules_create(image, &rules)))
		return;
	image_id(image);
	for (size_t i = 0; i < QUERIES_MAX; i++) {
		struct rule_query query = { .thumb = i & 1 && image_machine(image) == EM_ARM,
					    .is_return = i & 2,
					    .code_only = code_only };
		uint64_t offset = size * i / QUERIES_MAX & (query.thumb ? ~1 : ~3);

		if (image_address_of_offset(image, offset, &query.address))
			query_address(rules, &query);
	}
}
