// SPDX-License-Identifier: GPL-2.0-or-later
/* -X: OProfile's schema 3.1. A class is a column: an event, on one CPU where those are apart. */
#include <inttypes.h>

#include "report/formats/xml.h"

/* One for each function, however many applications or threads ran it. */
struct symbol {
	const struct row *row; /* the first that referred to it */
	row_list details;
};

struct document {
	const struct report *report;
	FILE *out;
	struct columns columns;
	struct rows rows;
	bool by_thread;
	VEC(struct symbol) symbols; /* by id */
	id_list symbol_numbers;	    /* by function: its id + 1 */
};

static void document_free(struct document *doc)
{
	vec_for_each(symbol, &doc->symbols)
		vec_free(&symbol->details);
	vec_free(&doc->symbols);
	vec_free(&doc->symbol_numbers);
	rows_free(&doc->rows);
	columns_free(&doc->columns);
}

/* There is room for every function. */
static uint32_t symbol_id(struct document *doc, const struct row *row)
{
	uint32_t *number = &doc->symbol_numbers.items[row->function];

	if (!*number) {
		doc->symbols.items[doc->symbols.count++] = (struct symbol){ .row = row };
		*number = doc->symbols.count;
	}
	return *number - 1;
}

static void write_counts(const struct document *doc, const struct cost *costs)
{
	for (size_t i = 0; i < doc->columns.list.count; i++) {
		uint64_t samples = column_samples(&doc->columns, i, costs[i].weight);

		if (!samples)
			continue;
		if (doc->columns.list.count > 1)
			fprintf(doc->out, "<count class=\"c%zu\">", i);
		else
			fputs("<count>", doc->out);
		fprintf(doc->out, "\n%" PRIu64 "</count>\n", samples);
	}
}

static bool has_count(const struct document *doc, const struct row *row)
{
	for (size_t i = 0; i < doc->columns.list.count; i++)
		if (column_samples(&doc->columns, i, row->self[i].weight))
			return true;
	return false;
}

/* A light sample may round to none, and readers expect a count in each element. */
static void drop_uncounted(const struct document *doc, row_list *list)
{
	vec_keep(row, list, has_count(doc, *row));
}

/* Ends a start tag with the name of an image. */
static void write_image_name(const struct document *doc, uint32_t image)
{
	xml_attribute(doc->out, "name", doc->report->profile->images.items[image].name);
	fputs(">\n", doc->out);
}

static void write_neighbour(struct document *doc, const struct row *row, const struct cost *costs,
			    bool in_module)
{
	if (in_module) {
		fputs("<module", doc->out);
		write_image_name(doc, row->image);
	}
	fprintf(doc->out, "<symbol idref=\"%" PRIu32 "\"%s>\n", symbol_id(doc, row),
		costs == row->self ? " self=\"true\"" : "");
	write_counts(doc, costs);
	fputs(in_module ? "</symbol>\n</module>\n" : "</symbol>\n", doc->out);
}

static void write_arcs(struct document *doc, struct row *row, bool in_module)
{
	order_arcs(&doc->rows, row);
	fputs("<callers>\n", doc->out);
	vec_for_each(arc, &row->callers)
		write_neighbour(doc, (*arc)->caller, (*arc)->cost, in_module);
	fputs("</callers>\n<callees>\n", doc->out);
	write_neighbour(doc, row, row->self, in_module);
	vec_for_each(arc, &row->callees)
		write_neighbour(doc, (*arc)->callee, (*arc)->cost, in_module);
	fputs("</callees>\n", doc->out);
}

static struct error *write_symbol(struct document *doc, struct row *row, bool in_module)
{
	uint32_t id = symbol_id(doc, row);
	row_list *details = &doc->symbols.items[id].details;

	drop_uncounted(doc, &row->children);
	fprintf(doc->out, "<symbol idref=\"%" PRIu32 "\"", id);
	if (row->children.count)
		fprintf(doc->out, " detaillo=\"%zu\" detailhi=\"%zu\"", details->count,
			details->count + row->children.count - 1);
	fputs(">\n", doc->out);
	order_rows(&order_by_address, &doc->rows, &row->children);
	vec_for_each(address, &row->children)
		TRY_ALLOC(vec_push(details, *address));
	if (doc->report->layout->callgraph)
		write_arcs(doc, row, in_module);
	write_counts(doc, row->self);
	fputs("</symbol>\n", doc->out);
	return NULL;
}

/* In a call graph, a function without samples of its own still has arcs. */
static void list_hottest_first(const struct document *doc, row_list *list)
{
	if (!doc->report->layout->callgraph)
		drop_uncounted(doc, list);
	order_rows(&(struct order){ .by_full_paths = true }, &doc->rows, list);
}

static struct error *write_image(struct document *doc, struct row *image, bool is_module)
{
	rows_apply_threshold(&doc->rows, &image->children, false, doc->report->request);
	if (is_module) {
		fputs("<module", doc->out);
		write_image_name(doc, image->image);
	}
	write_counts(doc, image->self);
	list_hottest_first(doc, &image->children);
	vec_for_each(function, &image->children)
		TRY(write_symbol(doc, *function, is_module));
	if (is_module)
		fputs("</module>\n", doc->out);
	return NULL;
}

static struct error *write_binary(struct document *doc, struct row *application)
{
	fputs("<binary", doc->out);
	write_image_name(doc, application->application);
	vec_for_each(image, &application->children)
		if ((*image)->image == application->application)
			TRY(write_image(doc, *image, false));
	vec_for_each(image, &application->children)
		if ((*image)->image != application->application)
			TRY(write_image(doc, *image, true));
	fputs("</binary>\n", doc->out);
	return NULL;
}

static struct error *write_process(struct document *doc, struct row *process)
{
	fprintf(doc->out, "<process pid=\"%" PRIu32 "\"", process->pid);
	write_image_name(doc, process->application);
	write_counts(doc, process->self);
	vec_for_each(thread, &process->children) {
		fprintf(doc->out, "<thread tid=\"%" PRIu32 "\">\n", (*thread)->tid);
		write_counts(doc, (*thread)->self);
		list_hottest_first(doc, &(*thread)->children);
		vec_for_each(image, &(*thread)->children)
			TRY(write_image(doc, *image, true));
		fputs("</thread>\n", doc->out);
	}
	fputs("</process>\n", doc->out);
	return NULL;
}

static void write_location(FILE *out, struct source_line line, const char *implied_file)
{
	if (!line.file)
		return;
	if (!implied_file || strcmp(line.file, implied_file) != 0)
		xml_attribute(out, "file", line.file);
	fprintf(out, " line=\"%u\"", line.line);
}

static void write_symbol_table(const struct document *doc)
{
	fputs("<symboltable>\n", doc->out);
	for (size_t id = 0; id < doc->symbols.count; id++) {
		const struct row *row = doc->symbols.items[id].row;

		fprintf(doc->out, "<symboldata id=\"%zu\"", id);
		xml_attribute(doc->out, "name", row_name(row));
		write_location(doc->out, row->line, NULL);
		fprintf(doc->out, " startingaddr=\"%08" PRIx64 "\"/>\n", row->address);
	}
	fputs("</symboltable>\n", doc->out);
}

static void write_detail_table(const struct document *doc)
{
	fputs("<detailtable>\n", doc->out);
	for (size_t id = 0; id < doc->symbols.count; id++) {
		const struct symbol *symbol = &doc->symbols.items[id];

		fprintf(doc->out, "<symboldetails id=\"%zu\">\n", id);
		for (size_t i = 0; i < symbol->details.count; i++) {
			const struct row *detail = symbol->details.items[i];

			fprintf(doc->out, "<detaildata id=\"%zu\" vmaoffset=\"%08" PRIx64 "\"", i,
				detail->address);
			write_location(doc->out, detail->line, symbol->row->line.file);
			fputs(">\n", doc->out);
			write_counts(doc, detail->self);
			fputs("</detaildata>\n", doc->out);
		}
		fputs("</symboldetails>\n", doc->out);
	}
	fputs("</detailtable>\n", doc->out);
}

static void write_bytes_table(const struct document *doc)
{
	static const char digits[] = "0123456789ABCDEF";
	const struct profile *profile = doc->report->profile;

	fputs("<bytestable>\n", doc->out);
	for (size_t id = 0; id < doc->symbols.count; id++) {
		const struct profile_function *function = row_function(doc->symbols.items[id].row);
		const struct session_image *recorded =
			&profile->images.items[function->image].recorded;
		struct image *image = recorded->kind == IMAGE_FILE && function->size ?
					      symbolizer_open(profile->symbolizer, recorded) :
					      NULL;
		size_t size = 0;
		const uint8_t *code = image ? image_bytes_at(image, function->start, &size) : NULL;

		if (!code)
			continue;
		fprintf(doc->out, "<bytes id=\"%zu\">", id);
		for (size_t i = 0; i < MIN(size, function->size); i++) {
			fputc_unlocked(digits[code[i] >> 4], doc->out);
			fputc_unlocked(digits[code[i] & 15], doc->out);
		}
		fputs("</bytes>\n", doc->out);
	}
	fputs("</bytestable>\n", doc->out);
}

static struct error *build(struct document *doc)
{
	const struct profile *profile = doc->report->profile;
	const struct layout *layout = doc->report->layout;

	for_each_dimension(dimension)
		if (profile->separation & dimension->separation &
		    ~(SEPARATE_CPU | SEPARATE_THREAD | SEPARATE_PROCESS))
			notify(doc->report->notifier, "note: --separate=%s has no effect on XML",
			       dimension->name);
	doc->by_thread = profile->separation & SEPARATE_PROCESS;
	TRY(columns_along(&doc->columns, profile,
			  profile->separation & SEPARATE_CPU ? &dimensions[DIMENSION_CPU] : NULL));
	doc->rows.columns = &doc->columns;
	TRY(rows_by_function(&doc->rows, (layout->details ? ROWS_ADDRESSES : 0) |
						 (layout->callgraph ? ROWS_ARCS : 0) |
						 (doc->by_thread ? ROWS_THREADS : 0)));
	rows_drop_hidden(&doc->rows, layout->callgraph ? NULL : &doc->columns);
	if (layout->debug_info)
		rows_find_lines(&doc->rows);
	rows_find_kernel_addresses(&doc->rows);
	TRY(rows_group_functions(&doc->rows, doc->by_thread));
	TRY_ALLOC(vec_reserve(&doc->symbols, profile->functions.count) &&
		  vec_resize(&doc->symbol_numbers, profile->functions.count));
	return NULL;
}

struct error *write_xml(const struct report *report)
{
	CLEANUP(document_free) struct document doc = { .report = report, .out = report->out };

	TRY(build(&doc));
	xml_write_head(report, &doc.columns);
	list_hottest_first(&doc, &doc.rows.top);
	vec_for_each(row, &doc.rows.top) {
		list_hottest_first(&doc, &(*row)->children);
		TRY(doc.by_thread ? write_process(&doc, *row) : write_binary(&doc, *row));
	}
	write_symbol_table(&doc);
	if (report->layout->details) {
		write_detail_table(&doc);
		write_bytes_table(&doc);
	}
	fputs("</profile>\n", doc.out);
	return NULL;
}
