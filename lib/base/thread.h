/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threads that work beside a program's main loop. */
#pragma once

#include <pthread.h>

/* Starts one with a small stack and every signal blocked. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context);
