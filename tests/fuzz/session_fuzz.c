// SPDX-License-Identifier: GPL-2.0-or-later
/* Any segment file is refused or reported, in every view. */
#include <zstd.h>

#include "lib/session/format.h"
#include "tests/fuzz/reporting.h"

#define BLOCKS_MAX 64
#define UNPACKED_SIZE_MAX (64 * 1024)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct view *const views[] = { &view_images, &view_symbols, &view_callgraph,
						    &view_tree,	  &view_ratios,	 &view_health,
						    &view_waits,  &view_activity };

	scratch_file("samples/current/00000001.seg", data, size);
	report_scratch_session(views, ARRAY_SIZE(views), block_checksum(data, size));
	return 0;
}

static size_t find_blocks(const uint8_t *data, size_t size, struct reader packed[BLOCKS_MAX])
{
	struct reader file = reader_over(data, size);
	size_t count = 0;

	read_bytes(&file, SEGMENT_HEADER_SIZE);
	while (count < BLOCKS_MAX && read_le32(&file) == BLOCK_MARKER) {
		uint32_t length = read_le32(&file);

		read_le32(&file);
		packed[count] = read_slice(&file, length);
		count += !file.overrun;
	}
	return count;
}

/* Inside one section, so that the others keep their places. */
static void mutate_section(struct reader block, unsigned int choice, struct buffer *out)
{
	static uint8_t contents[UNPACKED_SIZE_MAX];

	while (reader_left(&block)) {
		uint64_t section = read_varint(&block);
		struct reader old = read_slice(&block, read_varint(&block));
		size_t size = reader_left(&old);

		if (block.overrun)
			return;
		memcpy(contents, old.next, size);
		if (section % SECTION_COUNT == choice % SECTION_COUNT ||
		    (section < SECTION_POSITION && section == choice % SECTION_POSITION))
			size = LLVMFuzzerMutate(contents, size, MIN(size + 32, sizeof(contents)));
		put_varint(out, section);
		put_varint(out, size);
		put_bytes(out, contents, size);
	}
}

/* A checksum stops nearly every raw change, so most are made to a block's unpacked bytes. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed)
{
	static uint8_t unpacked[UNPACKED_SIZE_MAX], repacked[UNPACKED_SIZE_MAX];
	CLEANUP(buffer_free) struct buffer changed = { 0 }, file = { 0 };
	struct reader blocks[BLOCKS_MAX];
	size_t count = find_blocks(data, size, blocks);

	if (!count || !(rand_r(&seed) % 16))
		return LLVMFuzzerMutate(data, size, capacity);

	struct reader block = blocks[rand_r(&seed) % count];
	size_t length =
		ZSTD_decompress(unpacked, sizeof(unpacked), block.next, reader_left(&block));

	if (ZSTD_isError(length))
		return LLVMFuzzerMutate(data, size, capacity);
	mutate_section(reader_over(unpacked, length), rand_r(&seed), &changed);
	length = ZSTD_compress(repacked, sizeof(repacked), changed.bytes.items, changed.bytes.count,
			       1);
	if (ZSTD_isError(length))
		return size;
	put_bytes(&file, data, block.next - BLOCK_HEADER_SIZE - data);
	put_le32(&file, BLOCK_MARKER);
	put_le32(&file, length);
	put_le32(&file, block_checksum(repacked, length));
	put_bytes(&file, repacked, length);
	put_bytes(&file, block.end, data + size - block.end);
	if (file.failed || file.bytes.count > capacity)
		return size;
	memcpy(data, file.bytes.items, file.bytes.count);
	return file.bytes.count;
}
