// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/archive/archive.h"

#include <fcntl.h>

#include "lib/base/path.h"
#include "lib/base/text.h"
#include "lib/image/debug_file.h"
#include "lib/image/dwarf_file.h"
#include "lib/image/layout.h"
#include "lib/session/directory.h"
#include "report/annotate/listing.h"
#include "report/archive/copier.h"
#include "report/calls/calls.h"

#define SAMPLES_DIR SESSION_DIR_SYSTEM "/samples"
#define DEBUG_DIR "/usr/lib/debug"

struct archiver {
	const struct notifier *notifier;
	struct copier copier;
	struct sources *sources;    /* NULL if they are left out */
	struct intern_table images; /* those added: by identity and path */
	struct arena strings;
};

static void archiver_free(struct archiver *archiver)
{
	copier_free(&archiver->copier);
	sources_destroy(archiver->sources);
	intern_table_free(&archiver->images);
	arena_free(&archiver->strings);
}

static bool is_session_data(const char *name)
{
	return text_ends_with(name, ".seg") || text_ends_with(name, ".probe");
}

/* What an earlier archive left under this name would be read as part of the session. */
static struct error *remove_stale_data(struct archiver *archiver, const char *place)
{
	int fd = -1;

	TRY(output_tree_directory(&archiver->copier.tree, place, &fd));

	AUTO(closedir) DIR *entries = fdopendir(fd);

	if (!entries) {
		close(fd);
		return error_no_memory();
	}
	for (struct dirent *entry; (entry = readdir(entries));) {
		const char *name = arena_printf(&archiver->strings, "%s/%s", place, entry->d_name);

		TRY_ALLOC(name);
		if (is_session_data(name) && !copier_has(&archiver->copier, name) &&
		    unlinkat(fd, entry->d_name, 0))
			return error_os(errno, "cannot remove %s%s", archiver->copier.tree.path,
					name);
	}
	return NULL;
}

static struct error *add_if_there(struct archiver *archiver, const char *directory,
				  const char *place, const char *name)
{
	const char *from = arena_printf(&archiver->strings, "%s/%s", directory, name);
	const char *to = arena_printf(&archiver->strings, "%s/%s", place, name);
	struct stat status;

	TRY_ALLOC(from && to);
	/* A link here could make root copy any file into an archive that is then handed on. */
	if (lstat(from, &status) || !S_ISREG(status.st_mode))
		return NULL;

	struct error *err = copier_add_file(&archiver->copier, from, to);

	/* A running daemon removes old segments, and its log may be root's alone. */
	if (err && ((err->os_code == ENOENT && access(from, F_OK)) ||
		    (!is_session_data(name) && access(from, R_OK)))) {
		error_free(err);
		return NULL;
	}
	return err;
}

static struct error *add_session(struct archiver *archiver, const char *directory)
{
	static const char *const logs[] = { "oprofiled.log", "operf.log" };
	AUTO(free) char *real = realpath(directory, NULL);
	AUTO(closedir) DIR *entries = real ? opendir(real) : NULL;

	if (!entries)
		return error_os(errno, "cannot read %s", directory);

	/* A session keeps the name that it was asked by, also if that is a link. */
	char *tidy = arena_strdup(&archiver->strings, directory);

	TRY_ALLOC(tidy);

	const char *name = text_base_name(path_tidy(tidy));
	const char *place = arena_printf(&archiver->strings, SAMPLES_DIR "/%s",
					 *name && name[0] != '.' ? name : text_base_name(real));

	TRY_ALLOC(place);
	if (copier_has(&archiver->copier, place))
		return error_hint(error_new("two sessions are named %s", text_base_name(place)),
				  "rename one, or archive them apart");
	TRY_ALLOC(intern_string(&archiver->copier.names, place));
	for (struct dirent *entry; (entry = readdir(entries));)
		if (is_session_data(entry->d_name))
			TRY(add_if_there(archiver, real, place, entry->d_name));
	if (archiver->copier.tree.path)
		TRY(remove_stale_data(archiver, place));
	*strrchr(real, '/') = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++)
		TRY(add_if_there(archiver, real, SAMPLES_DIR, logs[i]));
	return NULL;
}

/* For a file that has no path of its own in the archive. Reports look here too. */
static const char *place_by_id(struct archiver *archiver, const struct image_id *id,
			       const char *suffix)
{
	struct image_id_text text = image_id_text(id);

	if (id->is_code_hash)
		return arena_printf(&archiver->strings, DEBUG_DIR "/.code-hash/%s%s", text.hex,
				    suffix);
	return arena_printf(&archiver->strings, DEBUG_DIR "/.build-id/%.2s/%s%s", text.hex,
			    text.hex + 2, suffix);
}

/* A session may hold any path, and none may take the place of the archive's own files. */
static bool is_free_place(const struct archiver *archiver, const char *path)
{
	return path[0] == '/' && path[1] && !copier_has(&archiver->copier, path) &&
	       !text_starts_with(path, SESSION_DIR_SYSTEM "/");
}

static const char *place_of(struct archiver *archiver, const struct session_image *recorded,
			    struct image *image)
{
	char *path = arena_strdup(&archiver->strings, recorded->path);

	if (!path)
		return NULL;
	if (!image_has_code(image))
		return place_by_id(archiver, image_id(image), ".debug");
	/* The second build of one path goes by its identity. */
	if (recorded->kind == IMAGE_FILE && !strcmp(path_tidy(path), recorded->path) &&
	    is_free_place(archiver, path))
		return path;
	return place_by_id(archiver, image_id(image), "");
}

static struct error *add_debug_files(struct archiver *archiver, struct image *image,
				     const char *place)
{
	const struct elf_file *file = image_file(image);

	if (!elf_file_has_dwarf(file) && image_debug_file(image)) {
		const char *beside =
			arena_printf(&archiver->strings, "%.*s.debug/%s.debug",
				     path_directory_length(place), place, text_base_name(place));

		file = image_debug_file(image);
		TRY_ALLOC(beside);
		TRY(copier_add_elf(&archiver->copier, file, beside));
	}

	AUTO(elf_file_close)
	struct elf_file *shared = debug_file_find_shared(file, image_debug_search(image));

	if (!shared)
		return NULL;
	place = place_by_id(archiver, &shared->id, ".debug");
	TRY_ALLOC(place);
	return copier_add_elf(&archiver->copier, shared, place);
}

static struct error *add_image(struct archiver *archiver, struct binaries *binaries,
			       const struct session_image *recorded)
{
	struct image *image = binaries_open(binaries, recorded);

	if (!image)
		return NULL;

	const char *by_id = place_by_id(archiver, image_id(image), recorded->path);
	uint32_t known = intern_count(&archiver->images);

	TRY_ALLOC(by_id && intern_string(&archiver->images, by_id));
	if (intern_count(&archiver->images) == known)
		return NULL;

	const char *place = place_of(archiver, recorded, image);

	TRY_ALLOC(place);
	TRY(copier_add_elf(&archiver->copier, image_file(image), place));
	if (image_has_changed(image))
		notify(archiver->notifier,
		       "warning: %s changed while it was copied; reports will refuse it.",
		       image_file(image)->path);
	return add_debug_files(archiver, image, place);
}

static struct error *add_source(struct archiver *archiver, struct image *image, const char *file)
{
	const struct source_text *text = file ? sources_find(archiver->sources, file, image) : NULL;
	AUTO(free) char *place = text ? text_printf("/%s", path_under_root(file)) : NULL;

	TRY_ALLOC(place || !text);
	return text && is_free_place(archiver, place) ?
		       copier_add_file(&archiver->copier, text->path, place) :
		       NULL;
}

static struct error *add_sources(struct archiver *archiver, const struct profile *profile,
				 const struct profile_frame *frame)
{
	struct image *image =
		binaries_open(profile->binaries, &profile->images.items[frame->image].recorded);

	TRY(add_source(archiver, image,
		       profile_line_at(profile, frame->image, frame->address).file));
	return add_source(archiver, image,
			  profile_own_line_at(profile, frame->image, frame->address).file);
}

static struct error *add_profile(struct archiver *archiver, const struct profile *profile)
{
	CLEANUP(vec_free) VEC(bool) is_used = {};

	TRY_ALLOC(vec_resize(&is_used, profile->images.count));
	for (size_t id = 1; id < profile->frames.count; id++)
		is_used.items[profile->frames.items[id].image] = true;
	vec_for_each(cell, &profile->cells)
		is_used.items[cell->program] = true;
	for (size_t id = 1; id < profile->images.count; id++)
		if (is_used.items[id])
			TRY(add_image(archiver, profile->binaries,
				      &profile->images.items[id].recorded));
	for (size_t id = 1; archiver->sources && id < profile->frames.count; id++)
		TRY(add_sources(archiver, profile, &profile->frames.items[id]));
	return NULL;
}

/* Probe data holds no names, so it is of little use without these. */
static struct error *add_probed_images(struct archiver *archiver, const struct request *request,
				       const struct calls *calls)
{
	AUTO(binaries_destroy) struct binaries *binaries = NULL;

	TRY(binaries_create(&request->search, request->spec.archive, NULL, &binaries));
	vec_for_each(image, &calls->images)
		TRY(add_image(archiver, binaries, *image));
	return NULL;
}

struct error *archive_run(const struct request *request, const struct archive_options *options,
			  const struct notifier *notifier)
{
	/* Callers need their names too, unless the archive is to be as small as it can be. */
	struct profile_needs needs = {
		.detail = DETAIL_ADDRESSES | (request->exclude_dependent ? 0 : DETAIL_STACKS),
	};
	AUTO(profile_destroy) struct profile *profile = NULL;
	AUTO(calls_destroy) struct calls *calls = NULL;
	CLEANUP(archiver_free) struct archiver archiver = { .notifier = notifier };

	TRY(calls_load_beside_samples(request, &needs, notifier, &calls, &profile));
	if (!options->lists_files)
		TRY(output_tree_open(&archiver.copier.tree, options->directory));
	if (!options->omits_sources)
		TRY(sources_create(&request->search, request->spec.archive, notifier,
				   &archiver.sources));
	if (profile) {
		vec_for_each(session, &profile->sessions)
			TRY(add_session(&archiver, session->directory));
		TRY(add_profile(&archiver, profile));
	} else {
		vec_for_each(directory, &calls->sessions)
			TRY(add_session(&archiver, *directory));
	}
	TRY(add_probed_images(&archiver, request, calls));
	if (profile && profile->health.selected < profile->health.kept)
		notify(notifier,
		       "note: the specification chooses the binaries; sessions are archived whole.");
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		return error_os(errno, "cannot write the list of files");
	return NULL;
}
