/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides when new code is analysed: as far as the budget allows, and on CPUs that are idle. */
#pragma once

#include "daemon/budget.h"
#include "daemon/collect/backlog.h"
#include "daemon/collect/lifecycle.h"

struct pacer {
	struct collector *collector;
	struct backlog *backlog;
	struct budget *budget;
	uint32_t cpus;	   /* that the recorder may run on */
	uint64_t spare_ns; /* spent on idle CPUs; the owner clears it */
	bool is_filling;   /* a good part of the latest samples had to wait */
	bool is_hurrying;  /* samples wait, and a CPU is idle */
};

/* With a budget of 100%, nothing ever waits. */
struct error *pacer_init(struct pacer *pacer, struct collector *collector, struct budget *budget);
/* These two enclose the delivery of a round's records. The second returns the time of analysis. */
void pacer_begin_round(struct pacer *pacer);
uint64_t pacer_end_round(struct pacer *pacer);
/* Accounts for a round of `elapsed_ns`, whose samples and delivery cost `routine_ns`. */
void pacer_earn(struct pacer *pacer, uint64_t routine_ns, uint64_t elapsed_ns);
/* Works the backlog off for a while. */
struct error *pacer_work(struct pacer *pacer);
/* Whether so much waits, or keeping it has cost so much, that fewer samples should be taken. */
bool pacer_is_crowded(const struct pacer *pacer);
