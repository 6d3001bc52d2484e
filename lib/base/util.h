/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small macros, and clean-up that is declared where a resource is taken. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN, MAX */
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE inline __attribute__((always_inline))

#ifndef TEMP_FAILURE_RETRY /* musl has none */
#define TEMP_FAILURE_RETRY(call) \
	({ \
		long result_; \
		while ((result_ = (call)) == -1 && errno == EINTR) \
			continue; \
		result_; \
	})
#endif

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* `CLEANUP(vec_free) VEC(int) list = {};` calls vec_free(&list) when `list` goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* After DEFINE_AUTO(struct image *, image_close): `AUTO(image_close) struct image *image = NULL;`
 */
#define DEFINE_AUTO(type, destroy) \
	static inline void destroy##_auto(type *variable) \
	{ \
		if (*variable) \
			destroy(*variable); \
	}
#define AUTO(destroy) CLEANUP(destroy##_auto)

/* Hands a pointer's ownership on, leaving NULL for its clean-up. */
#define TAKE(pointer) \
	({ \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL; \
		taken_; \
	})

static inline void free_auto(void *variable)
{
	free(*(void **)variable);
}

static inline void close_auto(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

DEFINE_AUTO(FILE *, fclose)
DEFINE_AUTO(DIR *, closedir)

/* A three-way comparison for qsort() that cannot overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* 32-bit ARM divides 64 bits in a loop of 300 instructions, so this divides 16 at a time. */
static inline uint64_t ns_to_us(uint64_t ns)
{
	if (sizeof(long) == sizeof(ns))
		return ns / 1000;

	uint32_t high = ns >> 32;
	uint32_t middle = high % 1000 << 16 | (uint32_t)ns >> 16;
	uint32_t low = middle % 1000 << 16 | (uint16_t)ns;

	return (uint64_t)(high / 1000) << 32 | middle / 1000 << 16 | low / 1000;
}

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}
