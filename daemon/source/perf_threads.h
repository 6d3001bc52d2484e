/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives each thread of the target counters of its own, which nothing inherits and an exec removes.
 * The kernel then never copies a stack whose place we have not seen: see largest_safe_copy(). The
 * price is that a thread is not sampled until we have heard of it.
 *
 * Every call but the first two needs the guard's lock.
 */
#pragma once

#include "daemon/source/common.h"

struct perf_sampler;
struct perf_threads;

struct error *perf_threads_create(struct perf_sampler *sampler, struct perf_threads **out);
void perf_threads_destroy(struct perf_threads *threads); /* accepts NULL */

struct error *perf_threads_add(struct perf_threads *threads, uint32_t pid, uint32_t tid);
void perf_threads_remove(struct perf_threads *threads, uint32_t tid);
/* Starts anew with the threads that a process has now, as after its exec. */
struct error *perf_threads_add_process(struct perf_threads *threads, uint32_t pid);
/* After records were lost: starts anew with the known processes and their descendants. */
struct error *perf_threads_find_again(struct perf_threads *threads);
/* The process has mapped code, so an exec that it was in has given it a stack. */
void perf_threads_retry(struct perf_threads *threads, uint32_t pid);
/* Other counters should run now than those that the threads have. */
void perf_threads_renew(struct perf_threads *threads);

/*
 * Opens the counters of one thread that lacks them, as far as --max-overhead allows. *wait_ms is
 * when to call again, as for poll(): 0 for at once, and -1 for only once something has changed.
 */
struct error *perf_threads_serve_one(struct perf_threads *threads, int *wait_ms);

/* Tells once of each kind of thing that threads had to go without. */
struct error *perf_threads_warn(struct perf_threads *threads, const struct note_target *to);
