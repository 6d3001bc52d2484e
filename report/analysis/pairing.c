// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/analysis/pairing.h"

#include "lib/base/text.h"

/* What two images of different paths may have in common, most telling first. */
enum likeness {
	SAME_FILE_NAME,
	SAME_LIBRARY, /* libz.so.1.2 and libz.so.1.3 */
	BOTH_PROGRAMS,
};

struct matcher {
	struct pairing *pairing;
	const struct notifier *notifier;
	struct u64_map sides;	 /* by image key: a bit for each side on which it has samples */
	struct u64_map programs; /* the keys of images that ran as programs */
};

static void matcher_free(struct matcher *matcher)
{
	u64_map_free(&matcher->sides);
	u64_map_free(&matcher->programs);
}

static uint32_t make_key(struct pairing *pairing, struct intern_table *table, uint64_t scope,
			 const char *name, size_t length)
{
	struct buffer *key = &pairing->scratch;

	key->bytes.count = 0;
	put_bytes(key, name, length);
	put_u8(key, 0);
	put_varint(key, scope);
	return key->failed ? 0 : intern(table, key->bytes.items, key->bytes.count);
}

static struct error *key_images(struct matcher *matcher, enum side side)
{
	struct pairing *pairing = matcher->pairing;
	const struct profile *profile = pairing->profiles[side];
	id_list *keys = &pairing->image_keys[side];

	TRY_ALLOC(vec_resize(keys, profile->images.count));
	for (size_t id = 1; id < keys->count; id++) {
		const struct session_image *image = &profile->images.items[id].recorded;
		const char *path = image->kind == IMAGE_KERNEL ? "" : image->path;

		keys->items[id] =
			make_key(pairing, &pairing->images, image->kind, path, strlen(path));
		TRY_ALLOC(keys->items[id]);
	}
	/* Images that were only looked at, for a spec to drop them, have no frames. */
	for (size_t id = 1; id < profile->frames.count; id++) {
		uint32_t key = keys->items[profile->frames.items[id].image];

		TRY_ALLOC(u64_map_set(&matcher->sides, key,
				      u64_map_get(&matcher->sides, key) | 1 << side));
	}
	vec_for_each(cell, &profile->cells) {
		uint32_t key = keys->items[cell->program];

		TRY_ALLOC(u64_map_set(&matcher->programs, key, 1) &&
			  u64_map_set(&matcher->sides, key,
				      u64_map_get(&matcher->sides, key) | 1 << side));
	}
	return NULL;
}

static const char *path_of(const struct matcher *matcher, uint32_t key)
{
	return intern_get(&matcher->pairing->images, key);
}

static bool are_alike(const struct matcher *matcher, enum likeness likeness, uint32_t a, uint32_t b)
{
	const char *first = text_base_name(path_of(matcher, a));
	const char *second = text_base_name(path_of(matcher, b));
	const char *suffix = strstr(first, ".so");

	if (likeness == SAME_FILE_NAME)
		return !strcmp(first, second);
	if (likeness == SAME_LIBRARY)
		return suffix && !strncmp(first, second, suffix + strlen(".so") - first);
	return u64_map_get(&matcher->programs, a) && u64_map_get(&matcher->programs, b);
}

static bool is_only_on(const struct matcher *matcher, enum side side, uint32_t key)
{
	return u64_map_get(&matcher->sides, key) == 1U << side && path_of(matcher, key)[0] == '/';
}

/* The one file like `key` that only `side` has; 0 if there is none, or a choice. */
static uint32_t find_like(const struct matcher *matcher, enum likeness likeness, enum side side,
			  uint32_t key)
{
	uint32_t found = 0;

	for (uint32_t other = 1; other <= intern_count(&matcher->pairing->images); other++) {
		if (!is_only_on(matcher, side, other) || !are_alike(matcher, likeness, key, other))
			continue;
		if (found)
			return 0;
		found = other;
	}
	return found;
}

static size_t count_programs(const struct matcher *matcher, enum side side)
{
	size_t count = 0;

	u64_map_for_each(entry, &matcher->programs)
		count += entry->key && u64_map_get(&matcher->sides, entry->key) >> side & 1;
	return count;
}

static struct error *match_images(struct matcher *matcher, enum likeness likeness)
{
	struct pairing *pairing = matcher->pairing;

	for (uint32_t new = 1; new <= intern_count(&pairing->images); new += 1) {
		uint32_t old = is_only_on(matcher, SIDE_NEW, new) ?
				       find_like(matcher, likeness, SIDE_OLD, new) :
				       0;

		if (!old || find_like(matcher, likeness, SIDE_NEW, old) != new)
			continue;
		vec_for_each(key, &pairing->image_keys[SIDE_OLD])
			if (*key == old)
				*key = new;
		u64_map_remove(&matcher->sides, old);
		TRY_ALLOC(u64_map_set(&matcher->sides, new, 1 << SIDE_OLD | 1 << SIDE_NEW));
		if (likeness != SAME_FILE_NAME)
			notify(matcher->notifier, "note: %s is taken as a new build of %s",
			       path_of(matcher, new), path_of(matcher, old));
	}
	return NULL;
}

/* Maps each image key to a hash of its build, or to SEVERAL_BUILDS. */
#define SEVERAL_BUILDS 2

static struct error *find_builds(const struct pairing *pairing, struct u64_map *builds)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t id = 1; id < pairing->image_keys[side].count; id++) {
			const struct session_image *image =
				&pairing->profiles[side]->images.items[id].recorded;
			uint32_t key = pairing->image_keys[side].items[id];
			uint64_t build = hash_bytes(image->id, image->id_size) | 1;
			uint64_t known = u64_map_get(builds, key) ?: build;

			TRY_ALLOC(
				u64_map_set(builds, key, known == build ? build : SEVERAL_BUILDS));
		}
	}
	return NULL;
}

static size_t length_without_copy_suffix(const char *name)
{
	static const char *const suffixes[] = {
		" [clone .", ".part.",	   ".isra.", ".constprop.",
		".cold.",    ".lto_priv.", ".llvm.", ".__uniq.",
	};
	size_t length = strlen(name) - (text_ends_with(name, ".cold") ? strlen(".cold") : 0);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *at = strstr(name, suffixes[i]);

		if (at)
			length = MIN(length, (size_t)(at - name));
	}
	return length;
}

static struct error *key_function(struct pairing *pairing, enum side side, uint32_t id,
				  enum pairing_rule rule, const struct u64_map *builds)
{
	const struct profile *profile = pairing->profiles[side];
	const struct profile_function *function = &profile->functions.items[id];
	uint32_t image = pairing->image_keys[side].items[function->image];
	const char *name = function->name, *identity = "";
	size_t length = 0;

	if (function->kind == FUNCTION_NAMED) {
		identity = name;
		length = rule == PAIR_BY_NAME ? strlen(name) : length_without_copy_suffix(name);
		length -= length && name[length - 1] == *NAME_DOUBT &&
			  profile->images.items[function->image].recorded.flags & IMAGE_UNVERIFIED;
	} else if (rule == PAIR_ACROSS_BUILDS && u64_map_get(builds, image) == SEVERAL_BUILDS) {
		name = "(no symbols)";
	} else if (function->kind == FUNCTION_UNNAMED) {
		identity = strrchr(name, '+');
		length = strlen(identity);
	}

	uint32_t key = make_key(pairing, &pairing->functions, pair_key(function->is_inlined, image),
				identity, length);

	TRY_ALLOC(key);
	if (key == pairing->function_names.count)
		TRY_ALLOC(vec_push(&pairing->function_names,
				   identity == name ? intern_get(&pairing->functions, key) : name));
	pairing->function_keys[side].items[id] = key;
	return NULL;
}

static struct error *find_lists(struct pairing *pairing, const struct request *request)
{
	TRY_ALLOC(vec_resize(&pairing->function_lists, pairing->function_names.count));
	for (int side = 0; side < SIDE_COUNT; side++) {
		for (size_t id = 1; id < pairing->function_keys[side].count; id++) {
			const struct profile_function *part =
				&pairing->profiles[side]->functions.items[id];
			uint32_t key = pairing->function_keys[side].items[id];

			pairing->function_lists.items[key] |=
				request_lists(request, part->name, part->symbol) |
				request_lists(request, pairing->function_names.items[key],
					      part->symbol);
		}
	}
	return NULL;
}

struct error *pairing_make(struct pairing *pairing, const struct profile *old,
			   const struct profile *new, enum pairing_rule rule,
			   const struct request *request, const struct notifier *notifier)
{
	CLEANUP(matcher_free) struct matcher matcher = { pairing, notifier, {}, {} };
	CLEANUP(u64_map_free) struct u64_map builds = {};

	*pairing = (struct pairing){ .profiles = { old, new } };
	TRY(key_images(&matcher, SIDE_OLD));
	TRY(key_images(&matcher, SIDE_NEW));

	bool has_one_program =
		count_programs(&matcher, SIDE_OLD) == 1 && count_programs(&matcher, SIDE_NEW) == 1;

	TRY(match_images(&matcher, SAME_FILE_NAME));
	if (rule == PAIR_ACROSS_BUILDS)
		TRY(match_images(&matcher, SAME_LIBRARY));
	if (rule == PAIR_ACROSS_BUILDS && has_one_program)
		TRY(match_images(&matcher, BOTH_PROGRAMS));
	TRY(find_builds(pairing, &builds));
	TRY_ALLOC(vec_resize(&pairing->function_names, 1));
	for (int side = SIDE_NEW; side >= SIDE_OLD; side--) {
		size_t count = pairing->profiles[side]->functions.count;

		TRY_ALLOC(vec_resize(&pairing->function_keys[side], count));
		for (size_t id = 1; id < count; id++)
			TRY(key_function(pairing, side, id, rule, &builds));
	}
	return find_lists(pairing, request);
}

void pairing_free(struct pairing *pairing)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		vec_free(&pairing->image_keys[side]);
		vec_free(&pairing->function_keys[side]);
	}
	vec_free(&pairing->function_names);
	vec_free(&pairing->function_lists);
	intern_table_free(&pairing->images);
	intern_table_free(&pairing->functions);
	buffer_free(&pairing->scratch);
}

struct error *pairing_list_aliases(const struct pairing *pairing, enum side side, id_list *by_key,
				   id_list *by_function)
{
	TRY_ALLOC(vec_resize(by_key, pairing->function_names.count) &&
		  vec_resize(by_function, pairing->profiles[side]->functions.count));
	for (uint32_t id = 1; id < by_function->count; id++) {
		uint32_t *first = &by_key->items[pairing->function_keys[side].items[id]];

		if (!*first)
			*first = id;
		by_function->items[id] = *first;
	}
	return NULL;
}
