// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Spins on stacks that are hard to copy from an interrupt. Each case runs under a thread name of
 * its own, and calls outer(), then its own function, then spin().
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TURNS 5000000
#define FRAME __attribute__((noipa))
/* After a call, so that it is no tail call; it also keeps `object` on the stack. */
#define KEEP(object) __asm__ volatile("" : : "r"(object) : "memory")

static FRAME void spin(void)
{
	for (volatile int i = 0; i < TURNS; i++)
		continue;
}

static FRAME void untouched(void)
{
	char array[96 * 1024];

	spin();
	KEEP(array);
}

/* The child touches none of the pages that hold its callers. */
static FRAME void forked(void)
{
	char array[40 * 1024];
	pid_t child = fork();

	if (!child) {
		spin();
		_exit(0);
	}
	waitpid(child, NULL, 0);
	KEEP(array);
}

static FRAME void descend(int levels)
{
	char array[1024];

	if (levels)
		descend(levels - 1);
	else
		spin();
	KEEP(array);
}

static FRAME void deep(void)
{
	descend(100);
	KEEP(0);
}

static FRAME void handle(int signal_number)
{
	spin();
	KEEP(signal_number);
}

static FRAME void signalled(void)
{
	stack_t stack = { .ss_sp = malloc(65536), .ss_size = 65536 };
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };

	if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1))
		exit(1);
}

static FRAME void outer(const char *name, void (*function)(void))
{
	prctl(PR_SET_NAME, name);
	function();
	KEEP(0);
}

static void *run_thread(void *unused)
{
	outer("thread-deep", deep);
	outer("thread-signal", signalled);
	return unused;
}

int main(void)
{
	pthread_t thread;

	outer("untouched", untouched);
	outer("forked", forked);
	outer("deep", deep);
	outer("signal", signalled);
	return pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL);
}
