// SPDX-License-Identifier: GPL-2.0-or-later
/* kernel_events N signals|faults|moves...: one such event, 3 N in often(), and N in seldom(). */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))

static void (*cause)(void);
static int file;
static volatile int calls;

/* It is ignored, but fires signal:signal_generate under the lock of the task's signals. */
static KEPT void send_signal(void)
{
	calls += !kill(getpid(), SIGWINCH);
}

static KEPT void read_cold_page(void)
{
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);

	char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);

	calls += *(volatile char *)page;
	calls += !munmap(page, 1);
}

static KEPT void change_cpu(void)
{
	cpu_set_t other;

	CPU_ZERO(&other);
	CPU_SET(!sched_getcpu(), &other);
	calls += !sched_setaffinity(0, sizeof(other), &other);
}

static KEPT void often(long count)
{
	for (long i = 0; i < 3 * count; i++)
		cause();
	calls++;
}

static KEPT void seldom(long count)
{
	for (long i = 0; i < count; i++)
		cause();
	calls += 2;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;

	/* From here on, the scheduler cannot move it. */
	change_cpu();
	for (int i = 2; i < argc; i++) {
		cause = *argv[i] == 's' ? send_signal :
			*argv[i] == 'f' ? read_cold_page :
					  change_cpu;
		if (cause == read_cold_page) {
			file = open("/root", O_TMPFILE | O_RDWR, 0600);
			if (file < 0 || write(file, "x", 1) != 1 || fsync(file))
				return 1;
		}
		cause(); /* to have its code in memory */
		often(count);
		seldom(count);
	}
	return !count;
}
