// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/image/debug_file.h"

#include <limits.h>
#include <lzma.h>
#include <stdarg.h>

#include "lib/base/file.h"

#define EMBEDDED_SIZE_MAX (64 << 20)
#define XZ_MEMORY_MAX (128 << 20)

struct wanted {
	const struct elf_file *image;
	uint32_t crc; /* from the debug link; decides where there is no build ID */
	struct elf_file *found;
};

static bool matches(const struct wanted *wanted, struct elf_file *file)
{
	const struct elf_file *image = wanted->image;

	if (file->header.e_machine != image->header.e_machine)
		return false;
	if (!elf_section_of_type(file, SHT_SYMTAB) && !elf_section_named(file, ".debug_frame"))
		return false;
	elf_file_identify(file);
	if (image->id.is_code_hash)
		return lzma_crc32(file->map.bytes, file->map.size, 0) == wanted->crc;
	return image_id_equal(&file->id, &image->id);
}

static PRINTF(2, 3) bool try_path(struct wanted *wanted, const char *format, ...)
{
	AUTO(elf_file_close) struct elf_file *file = NULL;
	CLEANUP(close_auto) int fd = -1;
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return false;

	AUTO(error_free)
	struct error *err = file_open_regular(path, 0, &fd) ?: elf_file_open(fd, path, &file);

	if (err || !matches(wanted, file))
		return false;
	wanted->found = TAKE(file);
	return true;
}

static bool find_by_build_id(struct wanted *wanted, const struct debug_search *search)
{
	const struct image_id *id = &wanted->image->id;
	char hex[2 * IMAGE_ID_MAX + 1];

	if (id->is_code_hash || id->size < 2)
		return false;
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	for (size_t i = 0; i < search->directory_count; i++)
		if (try_path(wanted, "%s/.build-id/%.2s/%s.debug", search->directories[i], hex,
			     hex + 2))
			return true;
	return false;
}

static bool find_by_link(struct wanted *wanted, const struct debug_search *search)
{
	const struct elf_file *image = wanted->image;
	struct reader link = elf_section_bytes(image, elf_section_named(image, ".gnu_debuglink"));
	const char *text = read_string(&link);
	char name[NAME_MAX + 1];

	snprintf(name, sizeof(name), "%.*s", (int)MIN(reader_offset(&link), NAME_MAX), text);
	read_bytes(&link, -reader_offset(&link) & 3);
	wanted->crc = read_le32(&link);
	if (link.overrun || strchr(name, '/'))
		return false;

	const char *slash = strrchr(image->path, '/');
	int length = slash ? slash - image->path + 1 : 0;

	if (try_path(wanted, "%.*s%s", length, image->path, name) ||
	    try_path(wanted, "%.*s.debug/%s", length, image->path, name))
		return true;
	for (size_t i = 0; i < search->directory_count; i++)
		if (try_path(wanted, "%s/%.*s%s", search->directories[i], length, image->path,
			     name))
			return true;
	return false;
}

struct elf_file *debug_file_find(const struct elf_file *image, const struct debug_search *search)
{
	struct wanted wanted = { .image = image };

	return find_by_build_id(&wanted, search) || find_by_link(&wanted, search) ? wanted.found :
										    NULL;
}

struct elf_file *debug_file_embedded(const struct elf_file *image)
{
	struct reader packed = elf_section_bytes(image, elf_section_named(image, ".gnu_debugdata"));
	CLEANUP(lzma_end)
	lzma_stream xz = { .next_in = packed.next, .avail_in = reader_left(&packed) };
	CLEANUP(vec_free) VEC(uint8_t) bytes = {};
	lzma_ret status =
		xz.avail_in ? lzma_stream_decoder(&xz, XZ_MEMORY_MAX, 0) : LZMA_DATA_ERROR;

	while (status == LZMA_OK && xz.total_out < EMBEDDED_SIZE_MAX &&
	       vec_reserve(&bytes, xz.total_out + 65536)) {
		xz.next_out = bytes.items + xz.total_out;
		xz.avail_out = bytes.capacity - xz.total_out;
		status = lzma_code(&xz, LZMA_FINISH);
		bytes.count = xz.total_out;
	}

	struct elf_file *file = NULL;

	if (status == LZMA_STREAM_END && bytes.count)
		error_free(elf_file_copy(bytes.items, bytes.count, image->path, &file));
	return file;
}
