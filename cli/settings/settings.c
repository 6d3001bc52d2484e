// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/settings/settings.h"

#include <strings.h>

#include "cli/shell/quantity.h"
#include "daemon/control/expiry.h"
#include "lib/base/text.h"

#define MAX_BUFFER_ENTRIES INT32_MAX
#define MAX_FREQUENCY 1000000
#define MIN_SESSION_SIZE (64 << 10)
#define MAX_SESSION_SIZE (UINT64_C(1) << 50)
#define MIN_STACK_LIMIT 1024
#define MAX_TEXT_LENGTH 8192
#define MAX_MARK_LENGTH 1024

static struct error *parse_separation(struct settings *settings, const char *text,
				      const char *label UNUSED)
{
	static const struct {
		const char *name;
		uint32_t flags;
	} kinds[] = {
		{ "none", 0 },
		{ "lib", SEPARATE_LIBRARY },
		{ "library", SEPARATE_LIBRARY },
		{ "kernel", SEPARATE_LIBRARY | SEPARATE_KERNEL },
		{ "thread", SEPARATE_THREAD },
		{ "cpu", SEPARATE_CPU },
		{ "all", SEPARATE_LIBRARY | SEPARATE_KERNEL | SEPARATE_THREAD | SEPARATE_CPU },
	};
	AUTO(free) char *list = strdup(text);
	uint32_t flags = 0;
	char *rest;

	TRY_ALLOC(list);
	for (char *word = strtok_r(list, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
		size_t i = 0;

		while (i < ARRAY_SIZE(kinds) && strcasecmp(word, kinds[i].name) != 0)
			i++;
		if (i == ARRAY_SIZE(kinds))
			return error_hint(error_new("invalid --separate= argument: %s", word),
					  "choose from none, lib, kernel, thread, cpu and all");
		flags = kinds[i].flags ? flags | kinds[i].flags : 0;
	}
	settings->separation = flags;
	return NULL;
}

static struct error *parse_buffer_size(struct settings *settings, const char *text,
				       const char *label)
{
	return parse_count(text, label, 0, MAX_BUFFER_ENTRIES, &settings->buffer_size);
}

static struct error *parse_watershed(struct settings *settings, const char *text, const char *label)
{
	return parse_count(text, label, 0, MAX_BUFFER_ENTRIES, &settings->buffer_watershed);
}

static struct error *parse_cpu_buffer_size(struct settings *settings, const char *text,
					   const char *label)
{
	return parse_count(text, label, 0, MAX_BUFFER_ENTRIES, &settings->cpu_buffer_size);
}

static struct error *parse_callgraph(struct settings *settings, const char *text, const char *label)
{
	if (strcasecmp(text, "unlimited") != 0)
		return parse_count(text, label, 0, INT32_MAX, &settings->callgraph_depth);
	settings->callgraph_depth = CALLGRAPH_UNLIMITED;
	return NULL;
}

/* Only checked: the kernel's own symbol table says where it lies. */
static struct error *parse_kernel_range(struct settings *settings UNUSED, const char *text,
					const char *label)
{
	const char *comma = strchrnul(text, ',');
	AUTO(free) char *first = strndup(text, comma - text);
	uint64_t start, end;

	TRY_ALLOC(first);
	if (!*comma || !text_to_u64(first, 16, &start) || !text_to_u64(comma + 1, 16, &end) ||
	    start >= end)
		return error_hint(bad_argument(text, label),
				  "give START,END in hex, or leave it out: the kernel is found "
				  "without it");
	return NULL;
}

static struct error *parse_source(struct settings *settings, const char *text, const char *label)
{
	if (!strcasecmp(text, "auto"))
		settings->source = SOURCE_AUTO;
	else if (!strcasecmp(text, "module"))
		settings->source = SOURCE_MODULE;
	else if (!strcasecmp(text, "perf"))
		settings->source = SOURCE_PERF;
	else
		return error_hint(bad_argument(text, label), "choose auto, module or perf");
	return NULL;
}

static struct error *parse_frequency(struct settings *settings, const char *text, const char *label)
{
	return parse_count(text, label, 0, MAX_FREQUENCY, &settings->frequency);
}

static struct error *parse_overhead(struct settings *settings, const char *text, const char *label)
{
	return parse_percentage(text, label, &settings->max_overhead);
}

static struct error *parse_max_size(struct settings *settings, const char *text, const char *label)
{
	if (strcmp(text, "0") != 0 && strcasecmp(text, "none") != 0)
		return parse_size(text, label, MIN_SESSION_SIZE, MAX_SESSION_SIZE,
				  &settings->max_size);
	settings->max_size = 0;
	return NULL;
}

static struct error *parse_stack_limit(struct settings *settings, const char *text,
				       const char *label)
{
	return parse_size(text, label, MIN_STACK_LIMIT, MAX_STACK_LIMIT, &settings->stack_limit);
}

static struct error *parse_devices(struct settings *settings, const char *text, const char *label)
{
	settings->ignores_devices = !strcasecmp(text, "ignore");
	if (settings->ignores_devices || !strcasecmp(text, "avoid"))
		return NULL;
	return error_hint(error_new("%s cannot be \"%s\"", label, text), "give avoid or ignore");
}

static const struct setting {
	const char *key, *title;
	/* NULL for paths and events, which are checked against the machine when they are used. */
	struct error *(*parse)(struct settings *settings, const char *text, const char *label);
} settings_table[SETTING_COUNT] = {
	[SETTING_SESSION_DIR] = { .key = "SESSION_DIR" },
	[SETTING_SEPARATE] = { .parse = parse_separation },
	[SETTING_VMLINUX] = { .key = "VMLINUX" },
	[SETTING_IMAGE] = { .key = "IMAGE_FILTER" },
	[SETTING_BUFFER_SIZE] = { "BUF_SIZE", "Buffer size", parse_buffer_size },
	[SETTING_BUFFER_WATERSHED] = { "BUF_WATERSHED", "CPU buffer watershed", parse_watershed },
	[SETTING_CPU_BUFFER_SIZE] = { "CPU_BUF_SIZE", "CPU buffer size", parse_cpu_buffer_size },
	[SETTING_CALLGRAPH] = { "CALLGRAPH", NULL, parse_callgraph },
	[SETTING_KERNEL_RANGE] = { "KERNEL_RANGE", NULL, parse_kernel_range },
	[SETTING_SOURCE] = { "SOURCE", NULL, parse_source },
	[SETTING_FREQUENCY] = { "FREQUENCY", "Frequency", parse_frequency },
	[SETTING_MAX_OVERHEAD] = { "MAX_OVERHEAD", "Max overhead", parse_overhead },
	[SETTING_MAX_SIZE] = { "MAX_SIZE", "Max size", parse_max_size },
	[SETTING_STACK_LIMIT] = { "STACK_LIMIT", "Stack limit", parse_stack_limit },
	[SETTING_OFF_CPU] = { .key = "OFF_CPU", .title = "Off-CPU threads" },
	[SETTING_DEVICES] = { "DEVICES", "Devices", parse_devices },
};

#define LONG_ONLY ' '

static const struct setting_option {
	const char *name;
	char letters[2]; /* for each tool: its short option, LONG_ONLY, or 0 if it has neither */
	enum setting_id id;
	const char *value_name; /* NULL if it takes no value */
	const char *implied;	/* the value that it stands for when it is given none */
	const char *help;
} options_table[] = {
	{ "event",
	  { 'e', 0 },
	  SETTING_EVENTS,
	  "SPEC",
	  NULL,
	  "sample NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], or \"default\"; may be repeated" },
	{ "events",
	  { 0, 'e' },
	  SETTING_EVENTS,
	  "SPEC[,SPEC]",
	  NULL,
	  "sample NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]; ophelp lists the names" },
	{ "frequency",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_FREQUENCY,
	  "HZ",
	  NULL,
	  "samples a second on a busy CPU, in place of the events' counts" },
	{ "callgraph",
	  { 'c', 'g' },
	  SETTING_CALLGRAPH,
	  "DEPTH",
	  "unlimited",
	  "keep at most DEPTH callers; 0 copies no stack (default: whole stacks)" },
	{ "stack-limit",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_STACK_LIMIT,
	  "SIZE",
	  NULL,
	  "most of a user stack to copy for a sample, up to 1M (default: 128K)" },
	{ "devices",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_DEVICES,
	  "avoid|ignore",
	  NULL,
	  "without the module or BPF, whether to give up stacks where a copy could read a device (default: avoid)" },
	{ "off-cpu",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_OFF_CPU,
	  "THREAD_GLOBS",
	  "*",
	  "also record the waits of these threads (default: all), or of \"none\"" },
	{ "max-overhead",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_MAX_OVERHEAD,
	  "PCT",
	  NULL,
	  "sample less often to stay within this share of a CPU; 100 is no limit (default: 10)" },
	{ "max-size",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_MAX_SIZE,
	  "SIZE",
	  NULL,
	  "keep only the newest SIZE of the session, or \"none\" (default: none, except on tmpfs)" },
	{ "source",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_SOURCE,
	  "auto|module|perf",
	  NULL,
	  "sample through opscope.ko or perf_event (default: auto)" },
	{ "session-dir",
	  { LONG_ONLY, 'd' },
	  SETTING_SESSION_DIR,
	  "DIR",
	  NULL,
	  "keep the samples under DIR" },
	{ "separate",
	  { 'p', 0 },
	  SETTING_SEPARATE,
	  "LIST",
	  NULL,
	  "what reports show apart at first: none, lib, kernel, thread, cpu, all" },
	{ "image",
	  { 'i', LONG_ONLY },
	  SETTING_IMAGE,
	  "PATHS",
	  NULL,
	  "keep only the samples of these binaries, or \"all\"" },
	{ "vmlinux",
	  { LONG_ONLY, 'k' },
	  SETTING_VMLINUX,
	  "FILE",
	  NULL,
	  "the kernel's image, for source lines; names come from the running kernel" },
	{ "no-vmlinux",
	  { LONG_ONLY, 0 },
	  SETTING_VMLINUX,
	  NULL,
	  "none",
	  "forget the kernel's image" },
	{ "kernel-range",
	  { LONG_ONLY, 0 },
	  SETTING_KERNEL_RANGE,
	  "START,END",
	  NULL,
	  "accepted for old scripts; the running kernel says where it lies" },
	{ "cpu-buffer-size",
	  { LONG_ONLY, LONG_ONLY },
	  SETTING_CPU_BUFFER_SIZE,
	  "N",
	  NULL,
	  "each CPU's buffer, in entries of 256 bytes (default: 0, to suit the memory)" },
	{ "buffer-size",
	  { LONG_ONLY, 0 },
	  SETTING_BUFFER_SIZE,
	  "N",
	  NULL,
	  "the same for all CPUs together" },
	{ "buffer-watershed",
	  { LONG_ONLY, 0 },
	  SETTING_BUFFER_WATERSHED,
	  "N",
	  NULL,
	  "wake the daemon when only N of those entries are free (default: 0, for half)" },
};

struct settings settings_default(void)
{
	return (struct settings){
		.callgraph_depth = CALLGRAPH_UNLIMITED,
		.stack_limit = DEFAULT_STACK_LIMIT,
		.max_size = MAX_SIZE_DEFAULT,
		.source = SOURCE_AUTO,
		.max_overhead = DEFAULT_MAX_OVERHEAD,
	};
}

void settings_free(struct settings *settings)
{
	for (size_t id = 0; id < SETTING_COUNT; id++)
		free(settings->texts[id]);
	free(settings->other_lines);
	*settings = settings_default();
}

static struct error *settings_unset(struct settings *settings, enum setting_id unwanted)
{
	struct settings rest = settings_default();

	free(TAKE(settings->texts[unwanted]));
	for (size_t id = 0; id < SETTING_COUNT; id++) {
		rest.texts[id] = settings->texts[id];
		if (rest.texts[id] && settings_table[id].parse)
			TRY(settings_table[id].parse(&rest, rest.texts[id], ""));
	}
	rest.other_lines = settings->other_lines;
	*settings = rest;
	return NULL;
}

struct error *settings_set(struct settings *settings, enum setting_id id, const char *text,
			   const char *label)
{
	if (!*text)
		return settings_unset(settings, id);
	if (strlen(text) > MAX_TEXT_LENGTH)
		return error_new("Argument for %s is longer than the limit of %d bytes.", label,
				 MAX_TEXT_LENGTH);
	if (strpbrk(text, "\r\n"))
		return error_hint(bad_argument(text, label), "it must be one line");

	AUTO(free) char *copy = strdup(text);

	TRY_ALLOC(copy);
	if (settings_table[id].parse)
		TRY(settings_table[id].parse(settings, text, label));
	free(settings->texts[id]);
	settings->texts[id] = TAKE(copy);
	return NULL;
}

struct error *settings_merge(struct settings *settings, const struct settings *changes)
{
	for (size_t id = 0; id < SETTING_COUNT; id++)
		if (changes->texts[id])
			TRY(settings_set(settings, id, changes->texts[id], ""));
	return NULL;
}

const char *setting_key(enum setting_id id)
{
	return settings_table[id].key;
}

const char *setting_title(enum setting_id id)
{
	return settings_table[id].title;
}

struct poptOption *settings_options(enum settings_tool tool)
{
	static struct poptOption tables[2][ARRAY_SIZE(options_table) + 1];
	struct poptOption *next = tables[tool];

	for (size_t i = 0; i < ARRAY_SIZE(options_table); i++) {
		const struct setting_option *row = &options_table[i];
		unsigned int kind = POPT_ARG_STRING | (row->implied ? POPT_ARGFLAG_OPTIONAL : 0);

		if (!row->letters[tool])
			continue;
		*next++ = (struct poptOption){
			.longName = row->name,
			.shortName = row->letters[tool] == LONG_ONLY ? '\0' : row->letters[tool],
			.argInfo = row->value_name ? kind : POPT_ARG_NONE,
			.val = SETTING_OPTION_BASE + (int)i,
			.descrip = row->help,
			.argDescrip = row->value_name,
		};
	}
	return tables[tool];
}

struct error *settings_apply_option(struct settings *settings, int code, const char *value)
{
	const struct setting_option *row = &options_table[code - SETTING_OPTION_BASE];
	const char *earlier = row->id == SETTING_EVENTS ? settings->texts[row->id] : NULL;
	char label[32];

	snprintf(label, sizeof(label), "--%s", row->name);
	value = value ?: row->implied;
	if (!value || !*value)
		return error_hint(error_new("No value given for option %s", label), "write %s=%s",
				  label, row->value_name);

	AUTO(free) char *text = earlier ? text_printf("%s,%s", earlier, value) : strdup(value);

	TRY_ALLOC(text);
	return settings_set(settings, row->id, text, label);
}

struct error *parse_kept_sessions(const char *text, uint64_t *limit)
{
	if (strcasecmp(text, "all") != 0)
		return parse_count(text, "--keep-sessions", 0, INT32_MAX, limit);
	*limit = KEEP_SESSIONS_ALL;
	return NULL;
}

struct error *check_mark(const char *text)
{
	if (!*text)
		return error_hint(error_new("No value given for option --mark"),
				  "write --mark=TEXT");
	if (strlen(text) > MAX_MARK_LENGTH)
		return error_new("Argument for --mark is longer than the limit of %d bytes.",
				 MAX_MARK_LENGTH);
	return NULL;
}
