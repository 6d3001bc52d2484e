/* SPDX-License-Identifier: MIT */
/*
 * Probe data, in memory and on disk; docs/probe-format.md explains it. The layout is the same for
 * 32-bit and 64-bit programs. Enums are stored: add to their ends, never renumber.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#define PROBE_MAGIC "OPPROBE"
#define PROBE_FORMAT_VERSION 1
#define PROBE_FILE_SUFFIX ".probe"
/* Records fill whole cache lines, so that threads share none. */
#define PROBE_UNIT 64
#define PROBE_SIZE_MAX (1024 * 1024 * 1024)
#define PROBE_RECORD_UNITS_MAX 128
#define PROBE_COST_SHIFT 8 /* costs are in 256ths of a tick */
#define PROBE_NAME_MAX 255
#define PROBE_SLOWEST 5
#define PROBE_BUCKET_BITS 4
#define PROBE_BUCKETS 720
/* Of functions with no image: the time around switches of stack, and around unseen jumps. */
#define PROBE_SWITCH_ADDRESS 1
#define PROBE_JUMP_ADDRESS 2

enum probe_clock {
	PROBE_CLOCK_WALL,
	PROBE_CLOCK_CPU,
	PROBE_CLOCK_CYCLES,
	PROBE_CLOCK_NONE,
	PROBE_CLOCK_CUSTOM,
	PROBE_CLOCK_COUNT,
};

enum probe_state {
	PROBE_RUNNING,
	PROBE_EXITED,
	PROBE_ENDED, /* by a signal, _exit() or exec */
};

enum probe_flag {
	PROBE_IS_SNAPSHOT = 1, /* has checksums, and no gap before its first record */
	PROBE_COUNTER_TICKS = 2,
	PROBE_USER_CYCLES = 4,
	PROBE_CLOCK_REFUSED = 8, /* the clock that was asked for could not be had */
	PROBE_CLOCK_FAILED = 16, /* it could not be read at some time */
};

struct probe_moment {
	uint64_t ticks, monotonic_ns;
};

struct probe_header {
	char magic[8];
	uint32_t version, inverted_version;
	uint32_t checksum; /* of what follows it in the header */
	uint32_t flags;
	uint64_t run_id;
	uint32_t first, end; /* the ids of the first record and of the next one */
	uint32_t clock, state;
	uint32_t pid, parent_pid;
	uint32_t keeper_pid, keeper_fd;
	struct probe_moment origin, latest;
	uint64_t start_ns;
	uint32_t enter_cost, exit_cost, timer_inner_cost, timer_cost;
	uint32_t max_size;
	uint32_t saved_digest;
	uint64_t lost_calls, lost_intervals;
	char name[16];
	char boot_id[40];
	char reserved[56];
};

enum probe_record_kind {
	PROBE_IMAGE = 1,
	PROBE_THREAD,
	PROBE_FUNCTION,
	PROBE_ARC,
	PROBE_TIMER,
};

/* A record's id is the header's `first`, plus the units between the first record and it. */
struct probe_record {
	uint32_t checksum; /* of what follows it in the record */
	uint16_t kind, units;
};

struct probe_image {
	struct probe_record record;
	uint16_t elf_machine;
	uint8_t is_program, is_code_hash, id_size, reserved[3];
	uint8_t id[32];
	char path[];
};

enum probe_thread_flag {
	PROBE_THREAD_ENDED = 1,
	PROBE_THREAD_WAS_STOPPED = 2,
};

struct probe_thread {
	struct probe_record record;
	uint32_t tid, flags;
	uint32_t sharers;	   /* the threads that have used these tables in turn */
	uint32_t current;	   /* the function that has been running since `last` */
	uint64_t last, last_ticks; /* the latest event: without the probes' cost, and as read */
	char name[16];
	uint32_t owner; /* for a signal handler's tables, the thread that it interrupted */
	uint32_t abandoned;
};

enum probe_function_flag {
	PROBE_FUNCTION_OVERSTAYED =
		1, /* its time and calls are mixed with an inlined one's or its host's */
};

/* With neither image nor address, it stands for all that found no room. */
struct probe_function {
	struct probe_record record;
	uint32_t thread, image;
	uint64_t address;
	int64_t self;
	uint32_t outermost; /* for the library alone */
	uint32_t flags;
};

struct probe_arc {
	struct probe_record record;
	uint32_t caller, callee;
	uint64_t calls;
	int64_t total;
	uint64_t opened;
	uint32_t is_open, reserved;
};

/* It began `lead` ticks before `monotonic_ns`. */
struct probe_interval {
	uint64_t ticks, monotonic_ns, lead;
};

struct probe_timer {
	struct probe_record record;
	uint32_t thread;
	uint32_t next : 31;
	uint32_t is_shared : 1;		 /* by coroutines, whose intervals may have run into one */
	uint64_t usual_from, usual_span; /* an interval in this range is no extreme */
	uint64_t count, total, min, stray_stops;
	struct probe_interval slowest[PROBE_SLOWEST]; /* descending */
	uint64_t buckets[PROBE_BUCKETS];
	char name[];
};

_Static_assert(sizeof(struct probe_header) == 4 * PROBE_UNIT, "the header's size is fixed");
_Static_assert(sizeof(struct probe_thread) == PROBE_UNIT, "a thread is one unit");

/* Values below 32 have a bucket each. Above, each doubling is split into 16. */
static inline unsigned int probe_bucket_of(uint64_t ticks)
{
	unsigned int shift =
		63 - PROBE_BUCKET_BITS - __builtin_clzll(ticks | 1 << PROBE_BUCKET_BITS);
	unsigned int bucket = (shift << PROBE_BUCKET_BITS) + (unsigned int)(ticks >> shift);

	return bucket < PROBE_BUCKETS ? bucket : PROBE_BUCKETS - 1;
}

static inline uint64_t probe_bucket_start(unsigned int bucket)
{
	unsigned int shift = (bucket >> PROBE_BUCKET_BITS ?: 1) - 1;

	return (uint64_t)(bucket - (shift << PROBE_BUCKET_BITS)) << shift;
}

/* Covers the words after `checksum` up to `end`. Any change to one word changes it. */
static inline uint32_t probe_checksum(const void *checksum, const void *end, uint32_t id)
{
	uint32_t sum = ~id, word;

	for (const char *next = (const char *)checksum + 4; next < (const char *)end; next += 4) {
		memcpy(&word, next, sizeof(word));
		sum = (sum ^ word) * 0x9e3779b1;
		sum ^= sum >> 15;
	}
	return sum;
}
