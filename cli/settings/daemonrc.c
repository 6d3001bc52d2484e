// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/settings/daemonrc.h"

#include <strings.h>

#include "cli/shell/quantity.h"
#include "events/names.h"
#include "lib/base/buffer.h"
#include "lib/base/text.h"
#include "lib/session/directory.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define EVENT_KEY "CHOSEN_EVENTS"
#define EVENT_COUNT_KEY "NR_CHOSEN"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static const struct {
	const char *key, *word;
	uint32_t flag;
} separations[] = {
	{ "SEPARATE_LIB", "lib", SEPARATE_LIBRARY },
	{ "SEPARATE_KERNEL", "kernel", SEPARATE_KERNEL },
	{ "SEPARATE_THREAD", "thread", SEPARATE_THREAD },
	{ "SEPARATE_CPU", "cpu", SEPARATE_CPU },
};

struct parser {
	struct settings *settings;
	const struct notifier *notifier;
	const char *name;
	unsigned int line;
	const char *events[GIVEN_EVENTS_MAX]; /* they point into the text */
	uint64_t event_count;
	bool has_event_count;
	uint32_t separation;
	struct buffer other_lines;
};

static void parser_free(struct parser *parser)
{
	buffer_free(&parser->other_lines);
}

static void put_text(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

static struct error *take_text(struct buffer *buffer, char **text)
{
	put_u8(buffer, '\0');
	TRY_ALLOC(!buffer->failed);
	*text = (char *)buffer->bytes.items;
	*buffer = (struct buffer){ 0 };
	return NULL;
}

/* A line pasted from a web page may be padded with no-break spaces. */
static size_t blank_length(const char *text)
{
	if (*text == ' ' || *text == '\t')
		return 1;
	return text_starts_with(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

static char *skip_blanks(char *text)
{
	while (blank_length(text))
		text += blank_length(text);
	return text;
}

/* Takes quotes, escapes, a comment and outer blanks off in place, as a shell would. */
static struct error *unquote(char *value)
{
	char *out = value, *end = value;
	const char *in = skip_blanks(value);
	bool after_blank = in != value;
	char quote = '\0';

	while (*in && !(*in == '#' && after_blank)) {
		size_t blank = quote ? 0 : blank_length(in);

		after_blank = blank;
		if (blank) {
			memmove(out, in, blank);
			out += blank;
			in += blank;
			continue;
		}
		if (quote ? *in == quote : *in == '\'' || *in == '"') {
			quote = quote ? '\0' : *in;
		} else {
			if (*in == '\\' && in[1] &&
			    (!quote || (quote == '"' && strchr("\"\\$`", in[1]))))
				in++;
			*out++ = *in;
		}
		in++;
		end = out;
	}
	*end = '\0';
	return quote ? error_new("the quote %c is not closed", quote) : NULL;
}

/* CHOSEN_EVENTS_0, or CHOSEN_EVENTS[0] as the oldest files have it. */
static struct error *set_event(struct parser *parser, const char *key, const char *value)
{
	const char *suffix = key + strlen(EVENT_KEY);
	char *end = NULL;
	unsigned long index = *suffix ? strtoul(suffix + 1, &end, 10) : 0;

	if (!end || end == suffix + 1 || strcmp(end, *suffix == '[' ? "]" : "") != 0 ||
	    index >= GIVEN_EVENTS_MAX)
		return error_new("%s must be " EVENT_KEY "_N, with N below %d", key,
				 GIVEN_EVENTS_MAX);
	if (strchr(value, ','))
		return error_new("%s holds more than one event", key);
	parser->events[index] = *value ? value : NULL;
	return NULL;
}

static struct error *set_separation(struct parser *parser, size_t index, const char *value)
{
	uint64_t is_on;

	TRY(parse_count(*value ? value : "0", separations[index].key, 0, 1, &is_on));
	parser->separation &= ~separations[index].flag;
	parser->separation |= is_on ? separations[index].flag : 0;
	return NULL;
}

static void keep_nearer(const char *key, const char *candidate, const char **nearest)
{
	if (candidate &&
	    names_distance(key, candidate) < (*nearest ? names_distance(key, *nearest) : 4))
		*nearest = candidate;
}

static void warn_of_key(const struct parser *parser, const char *key)
{
	/* OProfile wrote these, and they have no use here. */
	static const char *const retired[] = {
		"XENIMAGE",	"XEN_RANGE",	   "ACTIVE_DOMAINS",	     "NOTE_SIZE",
		"KERNEL_RANGE", "S390_HW_SAMPLER", "S390_HW_SAMPLER_BUFSIZE"
	};
	const char *nearest = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(retired); i++)
		if (!strcasecmp(key, retired[i]))
			return;
	keep_nearer(key, EVENT_KEY "_0", &nearest);
	keep_nearer(key, EVENT_COUNT_KEY, &nearest);
	for (size_t i = 0; i < ARRAY_SIZE(separations); i++)
		keep_nearer(key, separations[i].key, &nearest);
	for (enum setting_id id = 0; id < SETTING_COUNT; id++)
		keep_nearer(key, setting_key(id), &nearest);
	notify(parser->notifier,
	       "warning: %s, line %u: %.60s is no known key, and has no effect%s%s.", parser->name,
	       parser->line, key, nearest ? "; the nearest is " : "", nearest ?: "");
}

static struct error *set_key(struct parser *parser, const char *key, const char *value, bool *known)
{
	*known = true;
	if (!strncasecmp(key, EVENT_KEY, strlen(EVENT_KEY)))
		return set_event(parser, key, value);
	if (!strcasecmp(key, EVENT_COUNT_KEY)) {
		parser->has_event_count = *value;
		return *value ? parse_count(value, key, 0, GIVEN_EVENTS_MAX, &parser->event_count) :
				NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(separations); i++)
		if (!strcasecmp(key, separations[i].key))
			return set_separation(parser, i, value);
	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		if (!setting_key(id) || strcasecmp(key, setting_key(id)) != 0)
			continue;
		if (id == SETTING_SESSION_DIR && *value && *value != '/')
			return error_new(
				"%s, %s, must start with /; neither ~ nor $NAME is expanded", key,
				value);
		return settings_set(parser->settings, id, value, key);
	}
	*known = false;
	warn_of_key(parser, key);
	return NULL;
}

static struct error *parse_assignment(struct parser *parser, char *key, bool *known)
{
	if (text_starts_with(key, "export") && blank_length(key + strlen("export")))
		key = skip_blanks(key + strlen("export"));

	char *key_end = key + strspn(key, ALPHANUMERIC "_[]");
	char *equals = skip_blanks(key_end);

	if (key_end == key || *equals != '=')
		return error_new("\"%.60s\" is not of the form KEY=value", key);
	*key_end = '\0';
	TRY(unquote(equals + 1));
	return set_key(parser, key, equals + 1, known);
}

static struct error *parse_line(struct parser *parser, char *line)
{
	size_t kept = parser->other_lines.bytes.count;
	bool known = false;

	/* Joining two files leaves a mark in the middle. */
	while (text_starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	line = skip_blanks(line);
	if (!*line)
		return NULL;
	/* Copied first, as parsing changes it. */
	put_text(&parser->other_lines, line);
	put_u8(&parser->other_lines, '\n');
	if (*line != '#')
		TRY(parse_assignment(parser, line, &known));
	if (known)
		parser->other_lines.bytes.count = kept;
	return NULL;
}

static void add_to_list(struct buffer *list, const char *word)
{
	if (list->bytes.count)
		put_u8(list, ',');
	put_text(list, word);
}

static struct error *set_list(struct parser *parser, enum setting_id id, struct buffer *list,
			      const char *label)
{
	AUTO(free) char *text = NULL;

	TRY(take_text(list, &text));
	return settings_set(parser->settings, id, text, label);
}

/* The settings that are spread over several lines. */
static struct error *finish(struct parser *parser)
{
	CLEANUP(buffer_free) struct buffer list = { 0 };

	for (size_t i = 0; i < (parser->has_event_count ? parser->event_count : GIVEN_EVENTS_MAX);
	     i++) {
		if (parser->events[i])
			add_to_list(&list, parser->events[i]);
		else if (parser->has_event_count)
			return error_new(EVENT_COUNT_KEY " is %u, but there is no " EVENT_KEY
							 "_%zu",
					 (unsigned int)parser->event_count, i);
	}
	TRY(set_list(parser, SETTING_EVENTS, &list, EVENT_KEY));
	for (size_t i = 0; i < ARRAY_SIZE(separations); i++)
		if (parser->separation & separations[i].flag)
			add_to_list(&list, separations[i].word);
	TRY(set_list(parser, SETTING_SEPARATE, &list, "SEPARATE"));
	free(TAKE(parser->settings->other_lines));
	return take_text(&parser->other_lines, &parser->settings->other_lines);
}

static struct error *with_remedy(struct error *err)
{
	return error_hint(err, "%s%smend the file, or delete it to get the defaults back",
			  err->hint ?: "", err->hint ? "; " : "");
}

struct error *daemonrc_parse(const void *text, size_t size, const char *name,
			     const struct notifier *notifier, struct settings *settings)
{
	CLEANUP(parser_free)
	struct parser parser = {
		.settings = settings, .notifier = notifier, .name = name, .line = 1
	};

	if (size > DAEMONRC_MAX_SIZE)
		return with_remedy(error_new("%s is larger than the limit of %d bytes", name,
					     DAEMONRC_MAX_SIZE));
	if (size && memchr(text, '\0', size))
		return error_hint(error_new("%s is not plain text; it may be UTF-16", name),
				  "save it as UTF-8, or delete it to get the defaults back");

	AUTO(free) char *copy = strndup(size ? text : "", size);

	TRY_ALLOC(copy);
	for (char *line = copy, *next; *line; line = next, parser.line++) {
		char *end = line + strcspn(line, "\r\n");

		next = end + (text_starts_with(end, "\r\n") ? 2 : !!*end);
		*end = '\0';

		struct error *err = parse_line(&parser, line);

		if (err)
			return with_remedy(error_context(err, "%s, line %u", name, parser.line));
	}

	struct error *err = finish(&parser);

	return err ? with_remedy(error_context(err, "%s", name)) : NULL;
}

/* Quoted where needed, so that a script may still source the file. */
static void put_assignment(struct buffer *out, const char *key, const char *value)
{
	const char *quote = value[strspn(value, ALPHANUMERIC "_-:,./%+")] ? "'" : "";

	put_text(out, key);
	put_u8(out, '=');
	put_text(out, quote);
	for (; *value; value++) {
		if (*value == '\'')
			put_text(out, "'\\''");
		else
			put_u8(out, *value);
	}
	put_text(out, quote);
	put_u8(out, '\n');
}

static struct error *put_events(struct buffer *out, const char *list)
{
	AUTO(free) char *specs = strdup(list && strcasecmp(list, "default") != 0 ? list : "");
	unsigned int count = 0;
	char word[32], *rest;

	TRY_ALLOC(specs);
	for (char *spec = strtok_r(specs, ",", &rest); spec; spec = strtok_r(NULL, ",", &rest)) {
		snprintf(word, sizeof(word), EVENT_KEY "_%u", count++);
		put_assignment(out, word, spec);
	}
	snprintf(word, sizeof(word), "%u", count);
	put_assignment(out, EVENT_COUNT_KEY, word);
	return NULL;
}

/* OProfile always wrote these keys, and scripts read them. NULL leaves a key out. */
static const char *saved_value(const struct settings *settings, enum setting_id id)
{
	const char *text = settings->texts[id];

	switch (id) {
	case SETTING_SESSION_DIR:
		return text ?: SESSION_DIR_SYSTEM;
	case SETTING_VMLINUX:
		return text ?: "none";
	case SETTING_IMAGE:
		return text && strcasecmp(text, "all") != 0 ? text : "";
	case SETTING_CPU_BUFFER_SIZE:
		return text ?: "0";
	case SETTING_CALLGRAPH:
		return text ?: "unlimited";
	case SETTING_BUFFER_SIZE:
	case SETTING_BUFFER_WATERSHED:
	case SETTING_FREQUENCY:
		return text && strcmp(text, "0") != 0 ? text : NULL;
	default:
		return text;
	}
}

struct error *daemonrc_format(const struct settings *settings, char **text)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
		if (id == SETTING_EVENTS)
			TRY(put_events(&out, settings->texts[id]));
		else if (id == SETTING_SEPARATE)
			for (size_t i = 0; i < ARRAY_SIZE(separations); i++)
				put_assignment(&out, separations[i].key,
					       settings->separation & separations[i].flag ? "1" :
											    "0");
		else if (saved_value(settings, id))
			put_assignment(&out, setting_key(id), saved_value(settings, id));
	}
	put_text(&out, settings->other_lines ?: "");
	if (out.bytes.count > DAEMONRC_MAX_SIZE)
		return error_new("the settings are larger than the limit of %d bytes",
				 DAEMONRC_MAX_SIZE);
	return take_text(&out, text);
}
