// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf_capacity.h"

#define RING_SIZE_LEAST (256 * 1024)
#define RING_SIZE_ROOMY (8 * 1024 * 1024)
#define RING_SECONDS 0.1
#define RING_FILLS_PER_SECOND 40
#define TURNS_PER_SECOND 250 /* a thread keeps its CPU until a tick, and this is the usual HZ */
#define TURNS_PER_ROUND 4    /* of the recorder, when it meets new code */
#define USUAL_SPOOLED_SIZE 8192
#define BRAKE_RATE_MIN 100
#define BRAKE_RELEASE_NS 1e9 /* to double the rate again */

/* A ring must last while the daemon reads a program that is new to it. */
static size_t roomy_ring_size(const struct perf_sampler *sampler)
{
	size_t usual = sampler->options->ring_size,
	       size = MAX(usual, MIN(4 * usual, RING_SIZE_ROOMY));
	double rate = 0;

	for (uint32_t i = 0; i <= EVENT_TICK; i++)
		if (sampler->paces[i].period && sampler->paces[i].peak_is_known)
			rate += sampler->paces[i].peak / sampler->paces[i].period;
	while (size < 4 * usual && size < rate * sampler->stack_size * RING_SECONDS)
		size *= 2;
	return size;
}

struct perf_ring_size perf_choose_ring_size(const struct perf_sampler *sampler)
{
	const struct recording_options *options = sampler->options;
	size_t size = options->ring_size, watershed = options->ring_watershed;

	if (!sampler->stack_size) {
		/* Without stacks a record is hundreds of times smaller. */
		size = MIN(size, 4 * RING_SIZE_LEAST);
	} else if (options->ring_size_was_chosen) {
		size = roomy_ring_size(sampler);
		watershed = size - options->ring_size / 4;
	} else {
		size = MAX(size, RING_SIZE_LEAST);
	}
	size = perf_ring_fit(options, RING_FOR_SAMPLES, size);
	return (struct perf_ring_size){ size,
					watershed && watershed < size ? size - watershed : 0 };
}

/* What root's ring would have. Root needs none, with that ring and a higher priority. */
size_t perf_choose_spool_size(const struct perf_sampler *sampler)
{
	const struct recording_options *options = sampler->options;

	if (!sampler->guard || !geteuid())
		return 0;
	if (!options->ring_size_was_chosen)
		return MAX(options->ring_size, RING_SIZE_LEAST);
	return MIN(roomy_ring_size(sampler), MAX(options->ring_size, RING_SIZE_ROOMY));
}

/* The kernel's own record takes the room of a whole stack copy, however little was filled. */
double perf_ring_rate(const struct perf_sampler *sampler)
{
	uint64_t size = perf_ring_fit(sampler->options, RING_FOR_SAMPLES,
				      MAX(sampler->options->ring_size, RING_SIZE_LEAST));
	double records = (double)size / MAX(sampler->stack_size, 128);
	double rate = records * RING_FILLS_PER_SECOND;

	if (!sampler->rivals)
		return rate;

	/* After each turn of ours every rival has one, and the rings must last that long. */
	double our_turns = (double)TURNS_PER_SECOND / sampler->rivals;

	if (!sampler->is_pump_shielded)
		rate = MIN(rate, records * our_turns);
	return MIN(rate, our_turns / TURNS_PER_ROUND * sampler->spool_size / USUAL_SPOOLED_SIZE);
}

/* Fewer samples that weigh more are better than the gaps of a loss or a throttle. */
void perf_brake(struct perf_sampler *sampler, const struct perf_cpu *cpu, uint64_t elapsed_ns)
{
	double rate = (cpu->delivered + cpu->lost) * 1e9 / MAX(elapsed_ns, NSEC_PER_MSEC);

	if (cpu->lost || cpu->throttled_ns || cpu->was_spool_filling)
		sampler->brake_rate = MAX(MIN(sampler->brake_rate, rate / 2), BRAKE_RATE_MIN);
}

void perf_release_brake(struct perf_sampler *sampler, uint64_t elapsed_ns)
{
	sampler->brake_rate = MIN(sampler->brake_rate * (1 + elapsed_ns / BRAKE_RELEASE_NS),
				  perf_ring_rate(sampler));
}
