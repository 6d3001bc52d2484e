// SPDX-License-Identifier: MIT
#include "probe/store.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#define MEMFD_CLOSE_ON_EXEC 1

#define STEP (64 * 1024) /* a multiple of every page size */
#define BLANK_SIZE PROBE_UNIT
#define RECORDS_START (sizeof(struct probe_header) + BLANK_SIZE)

static _Alignas(PROBE_UNIT) char early_blank[BLANK_SIZE];
char *store_blank_timer = early_blank;
struct probe_header *store_header;

static char *base;
static size_t size, writable, used = RECORDS_START, reserved;
static bool is_full;

/*
 * The range is opened up step by step, so that mlockall() takes only what is in use. Without the
 * pages in hand, a shortage under strict overcommit would arrive as SIGBUS.
 */
static bool make_writable(size_t end)
{
	end = roundup(end, STEP);
	if (end <= writable)
		return true;
	if (mprotect(base + writable, end - writable, PROT_READ | PROT_WRITE) ||
	    (madvise(base + end - STEP, STEP, MADV_POPULATE_WRITE) && errno != EINVAL))
		return false;
	writable = end;
	return true;
}

static int create_memory_file(void)
{
	int fd = syscall(SYS_memfd_create, "opprobe", MEMFD_CLOSE_ON_EXEC);

	if (fd < 0 || !ftruncate(fd, size))
		return fd;

	int code = errno;

	if (code == EFBIG)
		discard_signal(SIGXFSZ);
	close(fd);
	errno = code;
	return -1;
}

/* A forked child maps its own store where its parent's was. */
static bool map(int fd)
{
	int flags = (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (base ? MAP_FIXED : 0);
	void *pages = mmap(base, size, PROT_NONE, flags | MAP_NORESERVE, fd, 0);

	if (pages == MAP_FAILED)
		return false;
	base = pages;
	writable = 0;
	madvise(base, size, MADV_DONTDUMP);
	return make_writable(used);
}

bool store_open(size_t max_size, int *fd)
{
	struct rlimit limit;

	if (!base) {
		if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < max_size)
			max_size = limit.rlim_cur;
		size = MAX(max_size / STEP * STEP, STEP);
	}
	*fd = create_memory_file();

	int code = errno;

	if (!map(*fd))
		return false;
	store_header = (void *)base;
	store_header->first = store_header->end = used / PROBE_UNIT;
	store_header->max_size = size;
	store_blank_timer = base + sizeof(*store_header);
	errno = code;
	return true;
}

void store_forget_in_child(void)
{
	if (store_header)
		map(-1);
	store_header = NULL;
	is_full = false;
}

void *store_reserve(enum probe_record_kind kind, size_t wanted)
{
	reserved = roundup(wanted, PROBE_UNIT);
	if (is_full || reserved > size - used || !make_writable(used + reserved)) {
		__atomic_store_n(&is_full, true, __ATOMIC_RELAXED);
		return NULL;
	}

	struct probe_record *record = (void *)(base + used);

	*record = (struct probe_record){ .kind = kind, .units = reserved / PROBE_UNIT };
	return record;
}

void store_publish(void)
{
	used += reserved;
	__atomic_store_n(&store_header->end, used / PROBE_UNIT, __ATOMIC_RELEASE);
}

bool store_is_full(void)
{
	return __atomic_load_n(&is_full, __ATOMIC_RELAXED);
}

void store_set_flag(enum probe_flag flag)
{
	if (store_header)
		__atomic_fetch_or(&store_header->flags, flag, __ATOMIC_RELAXED);
}

/* In halves, since ARMv5 has no 64-bit atomics without another library. */
static void count(uint64_t *counter)
{
	uint32_t __attribute__((may_alias)) *halves = (void *)counter;

	if (!__atomic_add_fetch(&halves[0], 1, __ATOMIC_RELAXED))
		__atomic_add_fetch(&halves[1], 1, __ATOMIC_RELAXED);
}

void store_count_lost_call(void)
{
	if (store_header)
		count(&store_header->lost_calls);
}

void store_count_lost_interval(void)
{
	if (store_header)
		count(&store_header->lost_intervals);
}
