// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/annotation.h"

#include <inttypes.h>

#include "lib/base/text.h"
#include "report/formats/text.h"

#define GROUP_WIDTH 16

struct error *costs_reset(const struct annotation *annotation, struct costs *costs, size_t count)
{
	costs->weights.count = 0;
	TRY_ALLOC(vec_resize(&costs->weights, count * annotation->columns.list.count));
	return NULL;
}

void weights_add(const struct annotation *annotation, uint64_t *sum, const uint64_t *weights)
{
	for (size_t i = 0; i < annotation->columns.list.count; i++)
		sum[i] += weights[i];
}

int weights_compare(const struct annotation *annotation, const uint64_t *a, const uint64_t *b)
{
	for (size_t i = 0; i < annotation->columns.list.count; i++)
		if (a[i] != b[i])
			return COMPARE(b[i], a[i]);
	return 0;
}

bool weights_are_zero(const struct annotation *annotation, const uint64_t *weights)
{
	for (size_t i = 0; i < annotation->columns.list.count; i++)
		if (weights[i])
			return false;
	return true;
}

bool weights_reach_threshold(const struct annotation *annotation, const uint64_t *weights)
{
	for (size_t i = 0; i < annotation->columns.list.count; i++)
		if (weights[i] && request_reaches(annotation->request, weights[i],
						  annotation->columns.list.items[i].total.weight))
			return true;
	return false;
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct annotation *annotation = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct profile_function *functions = annotation->profile->functions.items;
	int order = weights_compare(annotation, costs_of(annotation, &annotation->by_function, a),
				    costs_of(annotation, &annotation->by_function, b));

	return order ?: strcmp(functions[a].name, functions[b].name) ?: COMPARE(a, b);
}

struct error *annotation_fill(struct annotation *annotation)
{
	const struct profile *profile = annotation->profile;

	TRY(columns_choose(&annotation->columns, profile, annotation->request,
			   annotation->notifier));
	TRY(costs_reset(annotation, &annotation->by_frame, profile->frames.count));
	TRY(costs_reset(annotation, &annotation->by_function, profile->functions.count));
	vec_for_each(cell, &profile->cells) {
		uint32_t frame = profile->stacks.items[cell->stack].frame;
		uint32_t function = profile->frames.items[frame].function;
		uint32_t column = columns_find(&annotation->columns, cell);

		costs_of(annotation, &annotation->by_frame, frame)[column] += cell->cost.weight;
		costs_of(annotation, &annotation->by_function, function)[column] +=
			cell->cost.weight;
	}
	for (size_t id = 1; id < profile->functions.count; id++)
		if (!weights_are_zero(annotation,
				      costs_of(annotation, &annotation->by_function, id)))
			TRY_ALLOC(vec_push(&annotation->functions, id));
	vec_sort_with(&annotation->functions, compare_functions, annotation);
	return annotator_create(profile, annotation->request, &annotation->options->style,
				annotation->notifier, &annotation->annotator);
}

void annotation_free(struct annotation *annotation)
{
	annotator_destroy(annotation->annotator);
	columns_free(&annotation->columns);
	costs_free(&annotation->by_frame);
	costs_free(&annotation->by_function);
	vec_free(&annotation->functions);
}

static void write_escaped(FILE *out, const char *text, bool is_in_comment)
{
	while (*text) {
		size_t plain = 0;

		while ((text[plain] >= ' ' && text[plain] <= '~' &&
			!(is_in_comment && text[plain] == '*' && text[plain + 1] == '/')) ||
		       (text[plain] == '\t' && !is_in_comment))
			plain++;
		if (!plain && *text != '*')
			plain = text_printable_length(text);
		if (plain)
			fwrite_unlocked(text, 1, plain, out);
		else
			fprintf(out, "\\x%02x", (unsigned char)*text);
		text += plain ?: 1;
	}
}

void write_code(FILE *out, const char *text)
{
	write_escaped(out, text, false);
}

void write_in_comment(FILE *out, const char *text)
{
	write_escaped(out, text, true);
}

static void write_list(FILE *out, const char *title, const string_list *list)
{
	vec_for_each(item, list) {
		fputs(item == list->items ? title : ",", out);
		write_in_comment(out, *item);
	}
	if (list->count)
		fputc('\n', out);
}

static void write_mode(const struct annotation *annotation, FILE *out)
{
	const struct annotate_options *options = annotation->options;

	fprintf(out, " * Annotated %s\n",
		!options->assembly ? "source, with samples by line" :
		options->source	   ? "assembly mixed with source, with samples by instruction" :
				     "assembly, with samples by instruction");
	if (annotation->request->threshold > 0)
		fprintf(out, " * Only %s with at least %g%% of the samples\n",
			options->assembly ? "functions" : "files", annotation->request->threshold);
	write_list(out, " * Only files that match ", &options->include_files);
	write_list(out, " * No files that match ", &options->exclude_files);
	fputs(" * A sample lands after its cause, often by several instructions (skid):\n"
	      " * look for the cost of a hot line in what ran just before it.\n",
	      out);
}

void annotation_write_header(const struct annotation *annotation, FILE *out)
{
	fputs("/* \n * Command line: ", out);
	write_in_comment(out, annotation->options->command_line);
	fputs("\n * \n", out);
	write_mode(annotation, out);
	fputs(" * \n", out);
	text_write_header(out, &annotation->columns, " * ");
	fputs(" */\n", out);
}

int annotation_write_weights(const struct annotation *annotation, FILE *out,
			     const uint64_t *weights)
{
	const struct columns *columns = &annotation->columns;
	int width = 0;

	for (size_t i = 0; i < columns->list.count; i++) {
		const struct column *column = &columns->list.items[i];

		if (column->is_available)
			width += fprintf(out, i ? " %5" PRIu64 " %s" : "%6" PRIu64 " %s",
					 column_samples(columns, i, weights[i]),
					 text_percent(weights[i], column->total.weight).text);
		else
			width += fprintf(out, "%6s %7s", "n/a", "n/a");
	}
	return width;
}

void annotation_write_margin(const struct annotation *annotation, FILE *out,
			     const uint64_t *weights)
{
	int left = GROUP_WIDTH * annotation->columns.list.count - 1;

	if (weights && !weights_are_zero(annotation, weights))
		left -= annotation_write_weights(annotation, out, weights);
	while (left-- > 0)
		fputc_unlocked(' ', out);
	fputc_unlocked(':', out);
}

void annotation_write_total(const struct annotation *annotation, FILE *out, uint32_t function)
{
	fputs(" /* ", out);
	write_in_comment(out, annotation->profile->functions.items[function].name);
	fputs(" total: ", out);
	annotation_write_weights(annotation, out,
				 costs_of(annotation, &annotation->by_function, function));
	fputs(" */", out);
	if (annotation->profile->functions.items[function].diagnosis)
		fprintf(out, " /* %s */", annotation->profile->functions.items[function].diagnosis);
}
