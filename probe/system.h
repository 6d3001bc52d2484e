/* SPDX-License-Identifier: MIT */
/* What the library needs of the system, in forms that are safe inside any function or handler. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* Set while the library calls libc, parts of which a program may replace with probed code. */
extern THREAD_LOCAL bool is_sheltered;

/* Inside a shelter, no signal or cancellation arrives. errno is put back at its end. */
struct shelter {
	sigset_t signals;
	int saved_errno, cancel_state;
	bool is_outermost;
};

void shelter_enter(struct shelter *shelter);
void shelter_leave(struct shelter *shelter);
#define SHELTER() \
	struct shelter shelter_ __attribute__((cleanup(shelter_leave))); \
	shelter_enter(&shelter_)

/* Guards all that threads share. Take it only in a shelter. */
void lock(void);
void unlock(void);
void lock_reset_in_child(void);

/* Writes a line to stderr. `os_code` may be 0. */
void warn(const char *problem, const char *subject, int os_code, const char *outcome);
/* Discards a blocked signal that a failed write of ours has raised. */
void discard_signal(int number);

/* Zeroed pages, or NULL. */
void *pages_alloc(size_t size);
void pages_free(void *pages, size_t size); /* accepts NULL */

uint64_t read_ns(clockid_t clock);
/* Reads a short file, without its final newline. On failure `text` is left as it was. */
bool read_text(const char *path, char *text, size_t size);
/* These two cut what does not fit, and then return false. */
bool append(char *text, size_t size, const char *more);
bool append_number(char *text, size_t size, uint64_t number, unsigned int base);

struct mapping {
	uintptr_t start, end;
	bool is_private_data;
	const char *path;
};

/* Visits /proc/self/maps until `visit` returns true. Needs the lock. */
bool mappings_find(bool (*visit)(const struct mapping *mapping, void *context), void *context);
