// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/gprof/gmon.h"

#include "lib/base/buffer.h"
#include "lib/base/file.h"
#include "report/formats/output.h"

#define BIN_BYTES 2
#define UNIT_SIZE 15
/* Hits that lie further apart go in separate records, so that empty bins take no room. */
#define GAP_MAX 128

enum gmon_tag {
	TAG_HISTOGRAM,
	TAG_ARC,
};

static void put_address(struct buffer *out, const struct gmon *gmon, uint64_t address)
{
	if (gmon->word_size == 8)
		put_le64(out, address);
	else
		put_le32(out, address);
}

static int compare_hits(const void *a, const void *b)
{
	const struct gmon_hit *left = a, *right = b;

	return COMPARE(left->address, right->address);
}

static struct error *merge_into_bins(struct gmon *gmon)
{
	struct gmon_hit *bins = gmon->hits.items;
	size_t count = 0;

	vec_sort(&gmon->hits, compare_hits);
	vec_for_each(hit, &gmon->hits) {
		struct gmon_hit bin = { hit->address & -BIN_BYTES, hit->count };

		if (count && bins[count - 1].address == bin.address)
			bins[count - 1].count += bin.count;
		else
			bins[count++] = bin;
		if (bins[count - 1].count > INT32_MAX)
			return error_hint(
				error_new("one address has more samples than gprof can count"),
				"select a part of the session with time:");
	}
	gmon->hits.count = count;
	return NULL;
}

/*
 * A bin holds 16 bits, but gprof adds up records of the same range: each takes what the earlier
 * ones, `done` in all, have left. Returns true if more is left.
 */
static bool put_histogram(struct buffer *out, const struct gmon *gmon, const struct gmon_hit *bin,
			  const struct gmon_hit *end, uint64_t done)
{
	uint64_t low = bin->address, count = (end[-1].address - low) / BIN_BYTES + 1;
	char unit[UNIT_SIZE + 1] = "";
	bool has_more = false;

	snprintf(unit, sizeof(unit), "%s", gmon->unit);
	put_u8(out, TAG_HISTOGRAM);
	put_address(out, gmon, low);
	put_address(out, gmon, low + count * BIN_BYTES);
	put_le32(out, count);
	put_le32(out, gmon->rate);
	put_bytes(out, unit, UNIT_SIZE);
	put_u8(out, gmon->abbreviation);
	for (uint64_t address = low; bin < end; address += BIN_BYTES) {
		uint64_t left = 0;

		if (bin->address == address) {
			left = bin->count - MIN(bin->count, done);
			bin++;
		}
		put_le16(out, MIN(left, UINT16_MAX));
		has_more |= left > UINT16_MAX;
	}
	return has_more;
}

static void put_histograms(struct buffer *out, const struct gmon *gmon)
{
	static const struct gmon_hit nothing;
	const struct gmon_hit *bins = gmon->hits.items;

	/* Without a histogram, or without an arc, gprof refuses its default report. */
	if (!gmon->hits.count)
		put_histogram(out, gmon, &nothing, &nothing + 1, 0);
	for (size_t first = 0, end = 1; first < gmon->hits.count; first = end++) {
		while (end < gmon->hits.count &&
		       bins[end].address - bins[end - 1].address <= GAP_MAX)
			end++;
		for (uint64_t done = 0; put_histogram(out, gmon, bins + first, bins + end, done);)
			done += UINT16_MAX;
	}
}

static void put_arc(struct buffer *out, const struct gmon *gmon, struct gmon_arc arc)
{
	do {
		uint32_t part = MIN(arc.count, INT32_MAX);

		put_u8(out, TAG_ARC);
		put_address(out, gmon, arc.call);
		put_address(out, gmon, arc.callee);
		put_le32(out, part);
		arc.count -= part;
	} while (arc.count);
}

struct error *gmon_write(struct gmon *gmon, const char *path)
{
	static const char header[20] = "gmon\1";
	CLEANUP(buffer_free) struct buffer out = {};

	TRY(merge_into_bins(gmon));
	put_bytes(&out, header, sizeof(header));
	put_histograms(&out, gmon);
	vec_for_each(arc, &gmon->arcs)
		put_arc(&out, gmon, *arc);
	if (!gmon->arcs.count)
		put_arc(&out, gmon, (struct gmon_arc){});
	TRY_ALLOC(!out.failed);

	FILE *file = NULL;

	TRY(output_open(path, &file));

	struct error *err = file_write_all(fileno(file), out.bytes.items, out.bytes.count, path);

	/* Closing cuts the file here. */
	if (err)
		lseek(fileno(file), 0, SEEK_SET);

	AUTO(error_free) struct error *failure = output_close(file, path, false);

	return err ?: TAKE(failure);
}

void gmon_free(struct gmon *gmon)
{
	vec_free(&gmon->hits);
	vec_free(&gmon->arcs);
}
