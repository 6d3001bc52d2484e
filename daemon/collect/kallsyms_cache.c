// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/kallsyms_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"

#define MEMORY_MIN (256 << 20) /* a smaller machine needs these few MB more than the time */
#define CACHE_SIZE_MAX (64 << 20)

/* The symbols follow, and then their names. The file is named after its layout. */
struct cache_header {
	struct kallsyms_key key;
	uint64_t kernel_size, symbol_count, names_size;
};

static void path_in(char path[PATH_MAX], const char *directory, const char *suffix)
{
	snprintf(path, PATH_MAX, "%s/kallsyms-1%s", directory, suffix);
}

bool kallsyms_cache_key(const struct kallsyms *table, struct kallsyms_key *key)
{
	*key = (struct kallsyms_key){ .image_count = table->images.count };
	/* Loading or unloading a module makes a uevent. */
	return !geteuid() && sysconf(_SC_PHYS_PAGES) >= MEMORY_MIN / sysconf(_SC_PAGESIZE) &&
	       file_read_line(key->boot_id, sizeof(key->boot_id),
			      "/proc/sys/kernel/random/boot_id") &&
	       file_read_line(key->uevent_count, sizeof(key->uevent_count),
			      "/sys/kernel/uevent_seqnum");
}

static bool read_all(int fd, void *bytes, size_t size)
{
	return read(fd, bytes, size) == (ssize_t)size;
}

static bool read_table(int fd, const struct cache_header *header, struct kallsyms *table)
{
	if (!vec_reserve(&table->symbols, header->symbol_count) ||
	    !vec_reserve(&table->names, header->names_size))
		return false;
	table->symbols.count = header->symbol_count;
	table->names.count = header->names_size;
	if (!read_all(fd, table->symbols.items,
		      table->symbols.count * sizeof(struct kernel_symbol)) ||
	    !read_all(fd, table->names.items, table->names.count) || *vec_last(&table->names))
		return false;
	vec_for_each(symbol, &table->symbols) {
		if (symbol->image >= table->images.count || symbol->name >= table->names.count)
			return false;
		symbol->address += table->images.items[symbol->image]->base;
	}
	return true;
}

bool kallsyms_cache_read(const char *directory, const struct kallsyms_key *key,
			 struct kallsyms *table)
{
	struct kallsyms cached = { .images = table->images };
	AUTO(close) int fd = -1;
	struct cache_header header;
	struct stat status;
	char path[PATH_MAX];

	path_in(path, directory, "");
	error_free(file_open_regular(path, O_NOFOLLOW, &fd));
	if (fd < 0 || fstat(fd, &status) || status.st_uid != geteuid() ||
	    !read_all(fd, &header, sizeof(header)) || memcmp(&header.key, key, sizeof(*key)) != 0 ||
	    header.symbol_count > CACHE_SIZE_MAX / sizeof(struct kernel_symbol) ||
	    header.names_size - 1 >= CACHE_SIZE_MAX)
		return false;

	bool is_sound = read_table(fd, &header, &cached);

	vec_free(is_sound ? &table->symbols : &cached.symbols);
	vec_free(is_sound ? &table->names : &cached.names);
	if (is_sound) {
		table->symbols = cached.symbols;
		table->names = cached.names;
		table->is_from_cache = true;
		table->images.items[0]->size = header.kernel_size;
	}
	return is_sound;
}

static bool write_table(FILE *out, const struct kallsyms_key *key, const struct kallsyms *table)
{
	struct cache_header header = { *key, table->images.items[0]->size, 0, table->names.count };

	vec_for_each(symbol, &table->symbols)
		header.symbol_count += symbol->image < key->image_count;
	fwrite(&header, sizeof(header), 1, out);
	vec_for_each(symbol, &table->symbols) {
		struct kernel_symbol relative = *symbol;

		relative.address -= table->images.items[symbol->image]->base;
		if (symbol->image < key->image_count)
			fwrite_unlocked(&relative, sizeof(relative), 1, out);
	}
	fwrite(table->names.items, 1, table->names.count, out);
	return !fflush(out) && !ferror(out);
}

void kallsyms_cache_write(const char *directory, const struct kallsyms_key *key,
			  const struct kallsyms *table)
{
	char path[PATH_MAX], draft[PATH_MAX];

	if (!table->symbols.count)
		return;
	path_in(path, directory, "");
	path_in(draft, directory, ".XXXXXX");
	mkdir(directory, 0700);

	AUTO(close) int fd = mkostemp(draft, O_CLOEXEC);
	AUTO(fclose) FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (fd >= 0 && (!out || !write_table(out, key, table) || rename(draft, path)))
		unlink(draft);
	if (out)
		take_fd(&fd);
}
