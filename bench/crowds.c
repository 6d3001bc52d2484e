// SPDX-License-Identifier: GPL-2.0-or-later
/* A program with very many mappings, children or threads, all alive at once. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe/opprobe.h"

#define THREAD_STACK (64 * 1024)
#define SPINS 1000000
/* The recorder tidies its tables once a second, which is part of the cost. */
#define STAY_SECONDS 2

static pthread_barrier_t all_are_alive;
static long busy_spins;

static void need(int is_met, const char *what)
{
	if (!is_met) {
		perror(what);
		exit(EXIT_FAILURE);
	}
}

static void spin(void)
{
	for (volatile int i = 0; i < SPINS; i++)
		;
}

static void map_and_fork(long mappings, long children)
{
	int gate[2];
	char byte;

	/* Neighbours with the same rights would be merged. */
	for (long i = 0; i < mappings; i++)
		need(mmap(NULL, 1, PROT_READ | PROT_EXEC | (i % 2 ? PROT_WRITE : 0),
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED,
		     "mmap");
	need(!pipe(gate), "pipe");
	for (long i = 0; i < children; i++) {
		pid_t pid = fork();

		need(pid >= 0, "fork");
		if (pid)
			continue;
		close(gate[1]);
		spin();
		_exit(read(gate[0], &byte, 1));
	}
	sleep(STAY_SECONDS);
	close(gate[1]);
	while (wait(NULL) > 0)
		;
}

static void *work(void *unused)
{
	opprobe_stop_thread();
	opprobe_start_thread();
	OPPROBE_START(alive);
	pthread_barrier_wait(&all_are_alive);
	OPPROBE_STOP(alive);
	return unused;
}

static void *keep_busy(void *unused)
{
	pthread_barrier_wait(&all_are_alive);
	for (long i = 0; i < busy_spins; i++)
		spin();
	return unused;
}

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Prints the longest time for which this thread stood still. */
static void *watch_clock(void *unused)
{
	long long longest = 0;

	pthread_barrier_wait(&all_are_alive);
	for (long long last = now_us(), end = last + STAY_SECONDS * 1000000LL, now; last < end;
	     last = now) {
		now = now_us();
		longest = now - last > longest ? now - last : longest;
	}
	printf("%lld\n", longest);
	return unused;
}

static void run_threads(long count, void *(*job)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	need(threads && !pthread_attr_init(&small) &&
		     !pthread_attr_setstacksize(&small, THREAD_STACK + PTHREAD_STACK_MIN) &&
		     !pthread_barrier_init(&all_are_alive, NULL, count),
	     "threads");
	for (long i = 0; i < count; i++)
		need(!pthread_create(&threads[i], &small, job, NULL), "pthread_create");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "mappings")) {
		map_and_fork(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	} else if (argc == 3 && !strcmp(argv[1], "threads")) {
		run_threads(strtol(argv[2], NULL, 10), work);
	} else if (argc == 4 && !strcmp(argv[1], "busy")) {
		busy_spins = strtol(argv[3], NULL, 10);
		run_threads(strtol(argv[2], NULL, 10), keep_busy);
	} else if (argc == 3 && !strcmp(argv[1], "stalls")) {
		run_threads(strtol(argv[2], NULL, 10), watch_clock);
	} else {
		fputs("Usage: crowds {mappings COUNT CHILDREN | threads COUNT | busy COUNT SPINS |\n"
		      "               stalls COUNT}\n",
		      stderr);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
