// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/binaries.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "daemon/collect/jit_map.h"
#include "daemon/collect/procfs.h"
#include "lib/arch/arch.h"
#include "lib/base/text.h"

/* Files kept open in case another process maps them soon, as in a build or a shell loop. */
#define UNUSED_MAX 48
/* Files are stamped by a clock that lags by up to a tick. */
#define STAMP_SLACK (100 * NSEC_PER_MSEC)
#define UNNAMED_ADDRESSES_MAX 16384
#define VDSO_NAME "[vdso]"
#define VDSO_SIZE_MAX (256 * 1024)

static bool has_changed(struct binary *binary)
{
	struct binaries *owner = binary->owner;

	if (!binary->has_changed && binary->checked_in_round != owner->round) {
		binary->checked_in_round = owner->round;
		binary->has_changed = image_has_changed(binary->image);
	}
	return binary->has_changed;
}

static bool file_function_at(struct recorded_image *self, uint64_t address, bool thumb,
			     struct image_symbol *function)
{
	struct binary *binary = container_of(self, struct binary, recorded);

	if (has_changed(binary)) {
		binary->owner->on_change(binary->owner, self->about.path);
		self->function_at = NULL;
		return false;
	}
	if (binary->rules)
		return unwind_rules_function_at(binary->rules, address, thumb, function);
	return image_symbol_at(binary->image, address, function);
}

static bool find_in_jit_map(struct binary *binary, uint64_t address, struct image_symbol *function)
{
	struct offline_machine *offline = binary->owner->options->offline;
	uint64_t start = binary->recorded.about.start;

	/* Once read in this round, which in an import never ends, it opens no file of ours. */
	if (offline && binary->jit_map->read_in_round != binary->owner->round) {
		binary->jit_map->read_in_round = binary->owner->round;
		offline->read_jit_map(offline, binary->jit_map);
	}
	if (!jit_map_find(binary->jit_map, binary->owner->round, start + address, function))
		return false;

	/* A function may have begun in the mapping before this one. */
	uint64_t before = start - MIN(function->start, start);

	function->start += before - start;
	function->size -= before;
	return true;
}

/* A frame cannot be renamed, but a later function can take the place of a late one. */
static bool has_final_name(const struct binary *binary, uint64_t address)
{
	return !jit_map_is_unfinished(binary->jit_map, binary->recorded.about.start + address);
}

static bool jit_function_at(struct recorded_image *self, uint64_t address, bool thumb UNUSED,
			    struct image_symbol *function)
{
	struct binary *binary = container_of(self, struct binary, recorded);

	if (find_in_jit_map(binary, address, function) && has_final_name(binary, address))
		return true;
	if (binary->unnamed.count < UNNAMED_ADDRESSES_MAX &&
	    u64_map_set(&binary->owner->awaiting_names, (uintptr_t)binary, (uintptr_t)binary))
		(void)vec_push(&binary->unnamed, address);
	return false;
}

void binaries_write_late_names(struct binaries *binaries, struct output *output)
{
	u64_map_for_each(entry, &binaries->awaiting_names) {
		struct binary *binary = (void *)(uintptr_t)entry->value;
		struct image_symbol symbol;
		size_t kept = 0;

		vec_for_each(address, &binary->unnamed) {
			bool is_found = find_in_jit_map(binary, *address, &symbol);

			if (is_found)
				session_writer_function(
					output->writer,
					&(struct session_function){
						recorded_image_id(&binary->recorded, output),
						symbol.start, symbol.size, symbol.name });
			if (!is_found || !has_final_name(binary, *address))
				binary->unnamed.items[kept++] = *address;
		}
		binary->unnamed.count = kept;
	}
}

/* Their places in 32-bit ARM's vector page are part of the kernel's ABI. */
static bool helper_function_at(struct recorded_image *self UNUSED, uint64_t address,
			       bool thumb UNUSED, struct image_symbol *function)
{
	static const struct image_symbol helpers[] = {
		{ "__kuser_cmpxchg64", 0xf60, 0x40 },
		{ "__kuser_memory_barrier", 0xfa0, 0x20 },
		{ "__kuser_cmpxchg", 0xfc0, 0x20 },
		{ "__kuser_get_tls", 0xfe0, 0x1c },
	};

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		*function = helpers[i];
		if (address - function->start < function->size)
			return true;
	}
	return false;
}

static void binary_destroy(struct binary *binary)
{
	u64_map_remove(&binary->owner->awaiting_names, (uintptr_t)binary);
	vec_free(&binary->unnamed);
	unwind_rules_destroy(binary->rules);
	image_close(binary->image);
	recorded_image_free(&binary->recorded);
	free(binary);
}

bool image_filter_passes(const struct recording_options *options, const char *path)
{
	for (size_t i = 0; i < options->image_count; i++)
		if (!strcmp(options->images[i], path))
			return true;
	return !options->image_count;
}

static struct binary *binary_create(struct binaries *binaries, const struct session_image *about)
{
	AUTO(free) struct binary *binary = calloc(1, sizeof(*binary));

	if (!binary || !recorded_image_init(&binary->recorded, about))
		return NULL;
	binary->owner = binaries;
	binary->references = 1;
	binary->is_wanted = image_filter_passes(binaries->options, about->path);
	return TAKE(binary);
}

/* Takes `image`. Only binaries with an image are shared, and so listed. */
static struct binary *add_image(struct binaries *binaries, enum session_image_kind kind,
				const char *path, struct image *image)
{
	struct session_image about = {
		.path = path,
		.kind = kind,
		.elf_machine = image_machine(image),
	};

	session_image_set_id(&about, image_id(image));

	struct binary *binary = vec_reserve(&binaries->all, binaries->all.count + 1) ?
					binary_create(binaries, &about) :
					NULL;

	if (!binary) {
		image_close(image);
		return NULL;
	}
	binary->image = image;
	binary->checked_in_round = binaries->round;
	binary->recorded.function_at = file_function_at;
	/* Code of a machine that we cannot unwind still has names. */
	error_free(unwind_rules_create(image, &binary->rules));
	binaries->all.items[binaries->all.count++] = binary;
	return binary;
}

struct binary *binaries_get_anonymous(struct binaries *binaries,
				      const struct binary_request *request)
{
	const struct mapped_source *source = request->source;
	struct session_image about = {
		.path = text_starts_with(source->path, "//") ? "" : source->path,
		.kind = IMAGE_ANONYMOUS,
		.elf_machine = request->elf_machine,
		.pid = request->pid,
		.start = source->start,
		.end = source->end,
	};
	struct binary *binary = binary_create(binaries, &about);

	if (binary) {
		binary->jit_map = request->jit_map;
		binary->recorded.function_at =
			strcmp(source->path, "[vectors]") ? jit_function_at : helper_function_at;
	}
	return binary;
}

static struct binary *get_unread(struct binaries *binaries, const struct binary_request *request,
				 enum session_image_kind kind)
{
	struct session_image about = {
		.path = request->source->path,
		.kind = kind,
		.flags = IMAGE_UNREAD,
		.elf_machine = request->elf_machine,
	};

	session_image_set_id(&about, &request->source->build_id);
	return binary_create(binaries, &about);
}

static struct image *read_vdso(pid_t pid, uint64_t address, size_t size)
{
	char path[32];
	struct image *image = NULL;

	snprintf(path, sizeof(path), pid ? "/proc/%d/mem" : "/proc/self/mem", pid);

	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO(free) void *bytes = malloc(size);
	ssize_t got = fd >= 0 && bytes ? pread(fd, bytes, size, address) : -1;

	if (got > 0)
		error_free(image_open_memory(bytes, got, VDSO_NAME, &image));
	return image;
}

static struct binary *find_vdso(struct binaries *binaries, uint16_t elf_machine)
{
	vec_for_each(known, &binaries->all) {
		const struct session_image *about = &(*known)->recorded.about;

		if (about->kind == IMAGE_VDSO && about->elf_machine == elf_machine) {
			(*known)->references++;
			return *known;
		}
	}
	return NULL;
}

/* All processes of one architecture have the same vDSO, so ours serves where it can. */
static struct binary *get_vdso(struct binaries *binaries, const struct binary_request *request)
{
	const struct mapped_source *source = request->source;
	size_t size = MIN(source->end - source->start, VDSO_SIZE_MAX);
	struct binary *known = find_vdso(binaries, request->elf_machine);
	AUTO(image_close) struct image *image = NULL;

	if (known)
		return known;
	if (request->elf_machine == arch_native()->elf_machine)
		image = read_vdso(0, getauxval(AT_SYSINFO_EHDR), size);
	if (!image)
		image = read_vdso(procfs_living_task(request->pid), source->start, size);
	if (!image)
		return get_unread(binaries, request, IMAGE_VDSO);
	/* The request may not know its machine, and a vDSO is kept for good. */
	known = find_vdso(binaries, image_machine(image));
	return known ?: add_image(binaries, IMAGE_VDSO, VDSO_NAME, TAKE(image));
}

static bool matches_build_id(struct image *image, const struct image_id *wanted)
{
	const struct image_id *id = image_id(image);

	return !wanted->size || (id->size >= wanted->size && !id->is_code_hash &&
				 !memcmp(id->bytes, wanted->bytes, wanted->size));
}

/* While we hold a file open its inode cannot be used again, so the number identifies it. */
static struct binary *find_open(struct binaries *binaries, const struct mapped_source *source)
{
	vec_for_each(known, &binaries->all) {
		struct binary *binary = *known;

		if (binary->inode == source->inode && binary->device == source->device &&
		    !strcmp(binary->recorded.about.path, source->path) && !has_changed(binary) &&
		    !mapped_source_predates(source, binaries->samples_since,
					    binary->status_changed) &&
		    matches_build_id(binary->image, &source->build_id)) {
			binary->references++;
			return binary;
		}
	}
	return NULL;
}

static struct binary *get_file(struct binaries *binaries, const struct binary_request *request)
{
	struct mapped_source *source = request->source;
	struct binary *binary = find_open(binaries, source);

	if (binary)
		return binary;

	AUTO(close) int fd = mapped_source_open(source, request->pid, binaries->samples_since);
	AUTO(image_close) struct image *image = NULL;
	struct stat status;
	AUTO(error_free) struct error *err = NULL;

	if (fd >= 0 && !fstat(fd, &status))
		err = image_open_fd(fd, source->path, &image);
	/* No room to map it, as in a 32-bit recorder, says nothing of what the file is. */
	if (err && err->os_code == ENOMEM)
		return get_unread(binaries, request, IMAGE_FILE);
	/* JITs map their code from memory files, and from temporary ones that are not ELF. */
	if (!image && (fd >= 0 || text_starts_with(source->path, "/memfd:")))
		return binaries_get_anonymous(binaries, request);
	if (!image || !matches_build_id(image, &source->build_id))
		return get_unread(binaries, request, IMAGE_FILE);
	binary = add_image(binaries, IMAGE_FILE, source->path, TAKE(image));
	if (binary) {
		binary->device = source->device;
		binary->inode = source->inode;
		/* Deleting a file moves its ctime, and changes nothing in it. */
		binary->status_changed = status.st_nlink ? status.st_ctim : status.st_mtim;
	}
	return binary;
}

static bool offline_function_at(struct recorded_image *self, uint64_t address, bool thumb,
				struct image_symbol *function)
{
	struct binary *binary = container_of(self, struct binary, recorded);
	bool is_found = binary->image && file_function_at(self, address, thumb, function);

	if (is_found && function->name)
		return true;
	return symbol_list_find(binary->offline->symbols, address, function) || is_found;
}

/* A recording's files are looked for once, and kept to its end. */
static struct binary *add_offline(struct binaries *binaries, const struct binary_request *request,
				  struct offline_file *file)
{
	struct session_image about = {
		.path = request->source->path,
		.kind = strcmp(request->source->path, VDSO_NAME) ? IMAGE_FILE : IMAGE_VDSO,
		.flags = file->symbols ? 0 : IMAGE_UNREAD,
		.elf_machine = request->elf_machine,
	};
	struct binary *binary = NULL;

	session_image_set_id(&about, &file->id);
	if (file->image)
		binary = add_image(binaries, about.kind, about.path, TAKE(file->image));
	else if (vec_reserve(&binaries->all, binaries->all.count + 1) &&
		 (binary = binary_create(binaries, &about)))
		binaries->all.items[binaries->all.count++] = binary;
	if (binary) {
		binary->offline = file;
		binary->recorded.function_at = offline_function_at;
	}
	return binary;
}

static struct binary *get_offline(struct binaries *binaries, const struct binary_request *request)
{
	struct offline_machine *offline = binaries->options->offline;
	struct offline_file *file = offline->find_file(offline, request->source);

	if (!file)
		return binaries_get_anonymous(binaries, request);
	if (!file->binary)
		file->binary = add_offline(binaries, request, file);
	if (file->binary)
		file->binary->references++;
	return file->binary;
}

struct binary *binaries_get(struct binaries *binaries, const struct binary_request *request)
{
	if (binaries->options->offline)
		return get_offline(binaries, request);
	if (mapped_source_is_file(request->source))
		return get_file(binaries, request);
	if (!strcmp(request->source->path, VDSO_NAME))
		return get_vdso(binaries, request);
	return binaries_get_anonymous(binaries, request);
}

void binaries_begin_round(struct binaries *binaries)
{
	binaries->round++;
	binaries->samples_since = binaries->round_began - MIN(binaries->round_began, STAMP_SLACK);
	binaries->round_began = clock_ns(CLOCK_MONOTONIC);
}

static bool is_unused(const struct binary *binary)
{
	return !binary->references && binary->recorded.about.kind == IMAGE_FILE;
}

void binaries_close_unused(struct binaries *binaries, uint64_t time)
{
	size_t kept = 0;

	vec_for_each(known, &binaries->all) {
		if (is_unused(*known) && (*known)->released_at <= time)
			binary_destroy(*known);
		else
			binaries->all.items[kept++] = *known;
	}
	binaries->all.count = kept;
}

void binary_release(struct binary *binary)
{
	if (!binary || --binary->references)
		return;
	if (!binary->image) {
		binary_destroy(binary);
		return;
	}

	struct binaries *binaries = binary->owner;
	uint64_t oldest = binary->released_at = clock_ns(CLOCK_MONOTONIC);
	size_t unused = 0;

	vec_for_each(known, &binaries->all) {
		if (is_unused(*known)) {
			unused++;
			oldest = MIN(oldest, (*known)->released_at);
		}
	}
	if (unused > UNUSED_MAX)
		binaries_close_unused(binaries, oldest);
}

void binaries_forget_frames(struct binaries *binaries)
{
	vec_for_each(known, &binaries->all)
		u64_map_free(&(*known)->recorded.frames);
}

void binaries_free(struct binaries *binaries)
{
	vec_for_each(known, &binaries->all)
		binary_destroy(*known);
	vec_free(&binaries->all);
	u64_map_free(&binaries->awaiting_names);
}
