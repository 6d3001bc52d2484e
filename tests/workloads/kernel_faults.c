// SPDX-License-Identifier: GPL-2.0-or-later
/* Has three page faults within read() for each of its own, and prints the number of all. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define ROUNDS 20000

int main(void)
{
	long page = sysconf(_SC_PAGESIZE);
	char *pages =
		mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int zeros = open("/dev/zero", O_RDONLY);
	struct rusage usage;

	for (int round = 0; round < ROUNDS; round++) {
		*(volatile char *)pages = 1;
		if (read(zeros, pages + page, 3 * page) < 0 ||
		    madvise(pages, 4 * page, MADV_DONTNEED))
			return 1;
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("PAGE_FAULTS: %ld\n", usage.ru_minflt + usage.ru_majflt);
	return 0;
}
