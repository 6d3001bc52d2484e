// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/formats/function_lines.h"

#include <inttypes.h>

#include "report/analysis/difference.h"
#include "report/formats/text.h"

#define WIDTH_CUMULATIVE_SAMPLES 14
#define WIDTH_CUMULATIVE_PERCENT 11
#define WIDTH_INCLUSIVE_SAMPLES 15
#define WIDTH_INCLUSIVE_PERCENT 9
#define WIDTH_DIFFERENCE 10
#define NESTED_INDENT 2

struct printer {
	const struct report *report;
	const struct layout *layout;
	struct ranking ranking;
	struct text_line line;
	bool has_inclusive, has_image, has_application;
	int address_digits;
	/* By column, all in one allocation. */
	struct cost *totals, *block_totals;
	struct cost *running, *nested_running;
};

/* One line of a table. */
struct entry {
	const struct row *row;
	const struct cost *costs, *wholes; /* by column */
	bool is_nested;			   /* an address, a caller or a callee */
	const char *tag;		   /* after the name, or NULL */
	size_t depth;			   /* in a tree */
	const struct row *parent;	   /* likewise, or NULL */
};

static void printer_free(struct printer *printer)
{
	ranking_free(&printer->ranking);
	free(printer->totals);
}

static void write_titles(struct printer *printer)
{
	struct text_line *line = &printer->line;

	text_write_header(line->out, &printer->ranking.columns, "");
	if (printer->layout->show_address)
		text_cell(line, WIDTH_NUMBER, "vma");
	for (size_t i = 0; i < printer->ranking.columns.list.count; i++) {
		text_cell(line, WIDTH_NUMBER, "samples");
		if (printer->layout->accumulated)
			text_cell(line, WIDTH_CUMULATIVE_SAMPLES, "cum. samples");
		text_cell(line, WIDTH_NUMBER, "%");
		if (printer->layout->accumulated)
			text_cell(line, WIDTH_CUMULATIVE_PERCENT, "cum. %");
		if (printer->report->baseline)
			text_cell(line, WIDTH_DIFFERENCE, "diff %");
		if (printer->has_inclusive) {
			text_cell(line, WIDTH_INCLUSIVE_SAMPLES, "incl. samples");
			text_cell(line, WIDTH_INCLUSIVE_PERCENT, "incl. %");
		}
	}
	if (printer->layout->debug_info)
		text_cell(line, WIDTH_LOCATION, "linenr info");
	if (printer->has_image && !printer->ranking.is_tree)
		text_cell(line, WIDTH_IMAGE, "image name");
	if (printer->has_application && !printer->ranking.is_tree)
		text_cell(line, WIDTH_IMAGE, "app name");
	text_cell(line, 0, "symbol name");
	text_end_line(line);
}

static bool has_wide_addresses(const struct rows *rows)
{
	vec_for_each(row, &rows->all)
		if ((*row)->address > UINT32_MAX && rows_may_print(rows, *row))
			return true;
	return false;
}

static struct error *printer_start(struct printer *printer, const struct report *report,
				   ranker *rank)
{
	const struct rows *rows = &printer->ranking.rows, *old_rows = &printer->ranking.old_rows;

	TRY(rank(&printer->ranking, report));

	size_t count = rows->columns->list.count;

	printer->report = report;
	printer->layout = report->layout;
	printer->line.out = report->out;
	printer->has_inclusive = report->layout->inclusive || printer->ranking.is_tree;
	printer->has_image =
		rows_have_dependent_images(rows) || rows_have_dependent_images(old_rows);
	printer->has_application =
		rows_have_several_applications(rows) || rows_have_several_applications(old_rows);
	printer->address_digits = 8;
	if (has_wide_addresses(rows) || has_wide_addresses(old_rows))
		printer->address_digits = 16;
	printer->totals = calloc(4 * count, sizeof(*printer->totals));
	TRY_ALLOC(printer->totals);
	printer->block_totals = printer->totals + count;
	printer->running = printer->totals + 2 * count;
	printer->nested_running = printer->totals + 3 * count;
	for (size_t i = 0; i < count; i++)
		printer->totals[i] = rows->columns->list.items[i].total;
	if (!report->layout->no_header)
		write_titles(printer);
	return NULL;
}

static void write_samples(struct printer *printer, size_t width, size_t column, uint64_t weight)
{
	const struct columns *columns = &printer->ranking.columns;

	if (columns->list.items[column].is_available)
		text_cell_number(&printer->line, width, column_samples(columns, column, weight));
	else
		text_cell(&printer->line, width, "n/a");
}

static void write_percent(struct printer *printer, size_t width, size_t column, uint64_t weight,
			  uint64_t whole)
{
	bool is_available = printer->ranking.columns.list.items[column].is_available;

	text_cell(&printer->line, width,
		  is_available ? text_percent(weight, whole).text : "    n/a");
}

static void write_difference(struct printer *printer, const struct row *row, size_t i)
{
	if (row->old && row->old[i].weight)
		text_cell(&printer->line, WIDTH_DIFFERENCE,
			  text_change(difference_percent(&printer->ranking, row, i)).text);
	else
		text_cell(&printer->line, WIDTH_DIFFERENCE,
			  row->self[i].weight ? "+++" : text_change(0).text);
}

static void write_lost_costs(struct printer *printer, const struct row *row, size_t i)
{
	write_samples(printer, WIDTH_NUMBER, i, row->self[i].weight);
	if (printer->layout->accumulated)
		text_cell(&printer->line, WIDTH_CUMULATIVE_SAMPLES, "---");
	text_cell(&printer->line, WIDTH_NUMBER, "---");
	if (printer->layout->accumulated)
		text_cell(&printer->line, WIDTH_CUMULATIVE_PERCENT, "---");
	text_cell(&printer->line, WIDTH_DIFFERENCE, "---");
}

static void write_costs(struct printer *printer, const struct entry *entry, size_t i)
{
	struct cost *running =
		entry->is_nested ? &printer->nested_running[i] : &printer->running[i];
	uint64_t total = printer->totals[i].weight;
	uint64_t whole = printer->layout->global_percent ? total : entry->wholes[i].weight;

	cost_add(running, entry->costs[i]);
	write_samples(printer, WIDTH_NUMBER, i, entry->costs[i].weight);
	if (printer->layout->accumulated)
		write_samples(printer, WIDTH_CUMULATIVE_SAMPLES, i, running->weight);
	write_percent(printer, WIDTH_NUMBER, i, entry->costs[i].weight, whole);
	if (printer->layout->accumulated)
		write_percent(printer, WIDTH_CUMULATIVE_PERCENT, i, running->weight, whole);
	if (printer->report->baseline)
		write_difference(printer, entry->row, i);
	if (printer->has_inclusive && entry->row->is_address) {
		printer->line.padding += WIDTH_INCLUSIVE_SAMPLES + WIDTH_INCLUSIVE_PERCENT;
	} else if (printer->has_inclusive) {
		uint64_t inclusive = entry->row->inclusive[i].weight;

		write_samples(printer, WIDTH_INCLUSIVE_SAMPLES, i, inclusive);
		write_percent(printer, WIDTH_INCLUSIVE_PERCENT, i, inclusive, total);
	}
}

/* A tree needs its width for the levels, so it names an image only where that changes. */
static void write_origin(struct printer *printer, const struct row *row, const struct row *parent)
{
	struct text_line *line = &printer->line;

	if (printer->has_image && row->function &&
	    (!parent || !parent->function || parent->image != row->image)) {
		line->padding++;
		text_cell(line, 0, "in");
		text_cell(line, 0, report_image_name(printer->report, row->profile, row->image));
	}
	if (printer->has_application && !parent) {
		line->padding++;
		text_cell(line, 0, "for");
		text_cell(line, 0,
			  report_image_name(printer->report, row->profile, row->application));
	}
}

static void write_names(struct printer *printer, const struct entry *entry)
{
	const struct report *report = printer->report;
	struct text_line *line = &printer->line;

	if (printer->has_image && !printer->ranking.is_tree)
		text_cell(line, WIDTH_IMAGE,
			  report_image_name(report, entry->row->profile, entry->row->image));
	if (printer->has_application && !printer->ranking.is_tree)
		text_cell(line, WIDTH_IMAGE,
			  report_image_name(report, entry->row->profile, entry->row->application));
	line->padding += NESTED_INDENT * entry->depth;
	text_cell(line, 0, row_name(entry->row));
	if (row_function(entry->row)->is_inlined)
		text_cell(line, 0, INLINED_TAG);
	if (entry->tag)
		text_cell(line, 0, entry->tag);
	if (printer->ranking.is_tree)
		write_origin(printer, entry->row, entry->parent);
}

static void write_entry(struct printer *printer, struct entry entry)
{
	struct text_line *line = &printer->line;

	line->padding = entry.is_nested ? NESTED_INDENT : 0;
	if (printer->layout->show_address)
		text_cell_printf(line, WIDTH_NUMBER, "%0*" PRIx64, printer->address_digits,
				 entry.row->address);
	for (size_t i = 0; i < printer->ranking.columns.list.count; i++)
		if (difference_is_gone(&printer->ranking, entry.row))
			write_lost_costs(printer, entry.row, i);
		else
			write_costs(printer, &entry, i);
	if (printer->layout->debug_info)
		text_cell_location(line, entry.row->line, printer->layout->long_filenames);
	if (!entry.row->is_address)
		write_names(printer, &entry);
	text_end_line(line);
}

static void write_function(struct printer *printer, const struct row *row)
{
	write_entry(printer, (struct entry){ row, row->self, .wholes = printer->totals });
}

/* Starts a run of nested lines whose percentages are of `own` (or NULL) plus all `arcs`. */
static void start_nested(struct printer *printer, const struct cost *own, const arc_list *arcs)
{
	for (size_t i = 0; i < printer->ranking.columns.list.count; i++) {
		printer->nested_running[i] = (struct cost){};
		printer->block_totals[i] = own ? own[i] : (struct cost){};
		vec_for_each(arc, arcs)
			cost_add(&printer->block_totals[i], (*arc)->cost[i]);
	}
}

static struct entry nested(const struct printer *printer, const struct row *row,
			   const struct cost *costs)
{
	return (struct entry){ row, costs, printer->block_totals, .is_nested = true };
}

struct error *write_function_lines(const struct report *report)
{
	CLEANUP(printer_free) struct printer printer = {};

	TRY(printer_start(&printer, report, rank_functions));
	vec_for_each(row, &printer.ranking.rows.top) {
		write_function(&printer, *row);
		start_nested(&printer, (*row)->self, &(arc_list){});
		vec_for_each(address, &(*row)->children)
			write_entry(&printer, nested(&printer, *address, (*address)->self));
	}
	return NULL;
}

static void write_block(struct printer *printer, const struct row *row)
{
	struct entry self = nested(printer, row, row->self);
	struct arc *const *callees = row->callees.items;
	size_t next = 0;

	start_nested(printer, NULL, &row->callers);
	vec_for_each(arc, &row->callers)
		write_entry(printer, nested(printer, (*arc)->caller, (*arc)->cost));
	write_function(printer, row);
	start_nested(printer, row->self, &row->callees);
	for (; next < row->callees.count &&
	       order_costs(&printer->ranking.rows, callees[next]->cost, row->self) < 0;
	     next++)
		write_entry(printer, nested(printer, callees[next]->callee, callees[next]->cost));
	self.tag = "[self]";
	write_entry(printer, self);
	for (; next < row->callees.count; next++)
		write_entry(printer, nested(printer, callees[next]->callee, callees[next]->cost));
}

struct error *write_callgraph_lines(const struct report *report)
{
	static const char rule[] = "----------------------------------------"
				   "---------------------------------------\n";
	CLEANUP(printer_free) struct printer printer = {};

	TRY(printer_start(&printer, report, rank_functions));
	fputs(rule, report->out);
	vec_for_each(row, &printer.ranking.rows.top) {
		write_block(&printer, *row);
		fputs(rule, report->out);
	}
	return NULL;
}

static void write_tree_row(const struct row *row, const struct row *parent, size_t depth,
			   void *context)
{
	struct printer *printer = context;

	write_entry(printer, (struct entry){ row, row->self, printer->totals, .depth = depth,
					     .parent = parent });
}

struct error *write_tree_lines(const struct report *report)
{
	CLEANUP(printer_free) struct printer printer = {};

	TRY(printer_start(&printer, report, rank_call_paths));
	return ranking_walk_tree(&printer.ranking, write_tree_row, &printer);
}
