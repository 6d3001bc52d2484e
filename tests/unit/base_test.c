// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <sys/stat.h>

#include "lib/base/arena.h"
#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"
#include "lib/base/reader.h"
#include "lib/base/text.h"
#include "tests/unit/support/suite.h"

START_TEST(map_agrees_with_an_array_under_random_changes)
{
	CLEANUP(u64_map_free) struct u64_map map = { 0 };
	uint64_t expected[300] = { 0 }, seed = 1;

	for (int step = 0; step < 20000; step++) {
		uint64_t key = random_next(&seed) % ARRAY_SIZE(expected);

		expected[key] = random_next(&seed) % 3;
		if (!expected[key])
			u64_map_remove(&map, key << 40);
		else if (!u64_map_set(&map, key << 40, expected[key]))
			ck_abort();
	}

	uint32_t count = 0;

	for (uint64_t key = 0; key < ARRAY_SIZE(expected); key++) {
		ck_assert_uint_eq(u64_map_get(&map, key << 40), expected[key]);
		count += expected[key] != 0;
	}
	ck_assert_uint_eq(map.count, count);
}
END_TEST

START_TEST(sorting_by_a_member_is_stable_whichever_bytes_differ)
{
	struct item {
		uint64_t arrival, key;
	};
	const uint64_t masks[] = { 0, 0xf, 0xff00ff, UINT64_C(0x8100000000000300), UINT64_MAX };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		CLEANUP(vec_free) VEC(struct item) items = { 0 };
		uint64_t keys[500];

		for (size_t n = 0; n < ARRAY_SIZE(keys); n++) {
			keys[n] = random_next(&seed) & masks[i];
			ck_assert(vec_push(&items, (struct item){ n, keys[n] }));
		}
		ck_assert(vec_sort_by(&items, key));
		for (const struct item *b = items.items + 1; b <= vec_last(&items); b++) {
			const struct item *a = b - 1;

			ck_assert_uint_eq(b->key, keys[b->arrival]);
			ck_assert(a->key < b->key || (a->key == b->key && a->arrival < b->arrival));
		}
	}
}
END_TEST

START_TEST(intern_gives_equal_bytes_one_id)
{
	CLEANUP(intern_table_free) struct intern_table table = { 0 };

	ck_assert_uint_eq(intern_string(&table, "chop"), 1);
	ck_assert_uint_eq(intern_string(&table, ""), 2);
	ck_assert_uint_eq(intern(&table, "chop\0", 5), 3);
	ck_assert_uint_eq(intern_string(&table, "chop"), 1);
	ck_assert_uint_eq(intern_find(&table, "stir", 4), 0);
	ck_assert_str_eq(intern_get(&table, 1), "chop");
}
END_TEST

START_TEST(varints_have_their_documented_bytes_and_read_back)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	put_varint(&out, 300);
	put_zigzag(&out, -2);
	ck_assert_mem_eq(out.bytes.items, "\xac\x02\x03", 3);
	put_varint(&out, UINT64_MAX);
	put_zigzag(&out, INT64_MIN);

	struct reader in = reader_over(out.bytes.items, out.bytes.count);

	ck_assert_uint_eq(read_varint(&in), 300);
	ck_assert_int_eq(read_zigzag(&in), -2);
	ck_assert_uint_eq(read_varint(&in), UINT64_MAX);
	ck_assert_int_eq(read_zigzag(&in), INT64_MIN);
	ck_assert(!in.overrun && !reader_left(&in));
}
END_TEST

START_TEST(reader_yields_nothing_past_its_end)
{
	struct reader number = reader_over("abc", 3), text = number;

	ck_assert_uint_eq(read_le32(&number), 0);
	ck_assert(number.overrun);
	ck_assert_str_eq(read_string(&text), "");
	ck_assert(text.overrun);
}
END_TEST

START_TEST(text_is_printed_without_controls_or_broken_utf8)
{
	AUTO(free) char *printed = NULL;
	size_t size;
	FILE *out = open_memstream(&printed, &size);

	ck_assert_uint_eq(text_print_safely(out, "caf\xc3\xa9\x1b[2J\n\xff\xc2\x9b"), 27);
	fclose(out);
	ck_assert_str_eq(printed, "caf\xc3\xa9\\x1b[2J\\x0a\\xff\\xc2\\x9b");
}
END_TEST

START_TEST(numbers_must_be_whole_and_unsigned)
{
	static const char *const bad[] = { "", "-1", " 1", "1 ", "1k", "18446744073709551616" };
	uint64_t value;

	ck_assert(text_to_u64("0x10", 0, &value) && value == 16);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!text_to_u64(bad[i], 0, &value), "took \"%s\"", bad[i]);
}
END_TEST

START_TEST(fifo_in_place_of_a_file_is_refused_without_blocking)
{
	AUTO(free) char *path = text_printf("%s/fifo", scratch_directory());
	char *contents;

	ck_assert_int_eq(mkfifo(path, 0600), 0);
	assert_fails_with(file_read(path, 100, &contents, NULL), "is not a regular file");
}
END_TEST

START_TEST(error_keeps_cause_context_and_remedy)
{
	AUTO(error_free)
	struct error *err =
		error_context(error_hint(error_os(ENOENT, "cannot open %s", "a"), "make it"), "b");

	ck_assert_str_eq(err->message, "b: cannot open a: No such file or directory");
	ck_assert_str_eq(err->hint, "make it");
	ck_assert_int_eq(err->os_code, ENOENT);
}
END_TEST

START_TEST(nanoseconds_become_microseconds_by_truncation)
{
	const uint64_t cases[] = { 0, 999, 1000, UINT32_MAX, UINT64_C(86400000000999), UINT64_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ck_assert_uint_eq(ns_to_us(cases[i]), cases[i] / 1000);
}
END_TEST

START_TEST(arena_prints_text_of_any_length_whole)
{
	CLEANUP(arena_free) struct arena arena = { 0 };

	for (int width = 1; width < 600; width++) {
		const char *text = arena_printf(&arena, "%*s", width, "x");

		ck_assert_uint_eq(strspn(text, " "), width - 1);
		ck_assert_str_eq(text + width - 1, "x");
	}
}
END_TEST

TEST_SUITE("base", sorting_by_a_member_is_stable_whichever_bytes_differ,
	   nanoseconds_become_microseconds_by_truncation,
	   map_agrees_with_an_array_under_random_changes, intern_gives_equal_bytes_one_id,
	   varints_have_their_documented_bytes_and_read_back, reader_yields_nothing_past_its_end,
	   text_is_printed_without_controls_or_broken_utf8, numbers_must_be_whole_and_unsigned,
	   fifo_in_place_of_a_file_is_refused_without_blocking,
	   error_keeps_cause_context_and_remedy, arena_prints_text_of_any_length_whole)
