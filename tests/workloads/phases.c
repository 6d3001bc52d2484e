// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Three phases, one after the other, each in a thread of its own; then a thread that is busy for a
 * quarter of its time. Each prints its name, its start and end in Unix milliseconds, and the
 * milliseconds of CPU time that it used.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define PHASE_MS 400
#define PERIOD_MS 80
#define PERIODS 15

static volatile unsigned int sink;

static double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void work_until(double cpu_ms, unsigned int factor)
{
	while (now_ms(CLOCK_THREAD_CPUTIME_ID) < cpu_ms)
		for (int i = 0; i < 50000; i++)
			sink = sink * factor + 1;
}

static __attribute__((noinline)) void read_input(void)
{
	work_until(PHASE_MS, 3);
}

static __attribute__((noinline)) void parse_tokens(void)
{
	work_until(PHASE_MS, 5);
}

static __attribute__((noinline)) void draw_picture(void)
{
	work_until(PHASE_MS, 7);
}

static __attribute__((noinline)) void keep_pace(void)
{
	double start = now_ms(CLOCK_MONOTONIC);

	for (int period = 1; period <= PERIODS; period++) {
		work_until(period * PERIOD_MS / 4.0, 9);

		double left = start + period * PERIOD_MS - now_ms(CLOCK_MONOTONIC);

		if (left > 0)
			nanosleep(&(struct timespec){ .tv_nsec = (long)(left * 1e6) }, NULL);
	}
}

static struct phase {
	const char *name;
	void (*run)(void);
} phases[] = {
	{ "reader", read_input },
	{ "parser", parse_tokens },
	{ "painter", draw_picture },
	{ "quarter", keep_pace },
};

static void *run_phase(void *argument)
{
	const struct phase *phase = argument;

	pthread_setname_np(pthread_self(), phase->name);

	double start = now_ms(CLOCK_REALTIME);

	phase->run();
	printf("%s %.3f %.3f %.3f\n", phase->name, start, now_ms(CLOCK_REALTIME),
	       now_ms(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

int main(void)
{
	for (size_t i = 0; i < sizeof(phases) / sizeof(*phases); i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, run_phase, &phases[i]) ||
		    pthread_join(thread, NULL))
			return 1;
	}
	return 0;
}
