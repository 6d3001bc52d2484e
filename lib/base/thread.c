// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/thread.h"

#include <signal.h>

#define THREAD_STACK_SIZE (256 * 1024)

int thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);

	int os_code = pthread_create(thread, &attributes, run, context);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return os_code;
}
