/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What opannotate's two layouts share: the costs, the margin that shows them, and the header. */
#pragma once

#include "report/analysis/columns.h"
#include "report/annotate/annotate.h"
#include "report/annotate/listing.h"

/* Weights, one for each column. */
struct costs {
	VEC(uint64_t) weights;
};

struct annotation {
	const struct request *request;
	const struct annotate_options *options;
	const struct notifier *notifier;
	const struct profile *profile;
	struct annotator *annotator;
	struct columns columns;
	struct costs by_frame, by_function;
	id_list functions; /* those with samples, hottest first */
};

/* Set the first four members and zero the rest. Free the annotation also after a failure. */
struct error *annotation_fill(struct annotation *annotation);
void annotation_free(struct annotation *annotation);

/* Makes `costs` a zeroed table of `count` items. */
struct error *costs_reset(const struct annotation *annotation, struct costs *costs, size_t count);

static inline void costs_free(struct costs *costs)
{
	vec_free(&costs->weights);
}

static inline uint64_t *costs_of(const struct annotation *annotation, const struct costs *costs,
				 size_t item)
{
	return costs->weights.items + item * annotation->columns.list.count;
}

void weights_add(const struct annotation *annotation, uint64_t *sum, const uint64_t *weights);
/* Negative if `a` is hotter: by the first column, then the next. */
int weights_compare(const struct annotation *annotation, const uint64_t *a, const uint64_t *b);
bool weights_are_zero(const struct annotation *annotation, const uint64_t *weights);
bool weights_reach_threshold(const struct annotation *annotation, const uint64_t *weights);

void annotation_write_header(const struct annotation *annotation, FILE *out);
/* Returns the characters written. */
int annotation_write_weights(const struct annotation *annotation, FILE *out,
			     const uint64_t *weights);
/* Up to and with the colon. `weights` may be NULL. */
void annotation_write_margin(const struct annotation *annotation, FILE *out,
			     const uint64_t *weights);
/* The comment that gives a function's total, behind a space. */
void annotation_write_total(const struct annotation *annotation, FILE *out, uint32_t function);

/* As text_print_safely(), but with tabs kept. */
void write_code(FILE *out, const char *text);
/* As text_print_safely(), and it cannot end a C comment. */
void write_in_comment(FILE *out, const char *text);

struct error *annotation_write_sources(struct annotation *annotation);
struct error *annotation_write_assembly(struct annotation *annotation);
