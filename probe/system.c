// SPDX-License-Identifier: MIT
#include "probe/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

THREAD_LOCAL bool is_sheltered;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void shelter_enter(struct shelter *shelter)
{
	sigset_t all;

	shelter->saved_errno = errno;
	shelter->is_outermost = !is_sheltered;
	if (is_sheltered)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &shelter->signals);
	is_sheltered = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter->cancel_state);
}

void shelter_leave(struct shelter *shelter)
{
	if (shelter->is_outermost) {
		pthread_setcancelstate(shelter->cancel_state, NULL);
		is_sheltered = false;
		pthread_sigmask(SIG_SETMASK, &shelter->signals, NULL);
	}
	errno = shelter->saved_errno;
}

void lock(void)
{
	pthread_mutex_lock(&mutex);
}

void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

void lock_reset_in_child(void)
{
	pthread_mutex_init(&mutex, NULL);
}

void discard_signal(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	sigtimedwait(&set, NULL, &(struct timespec){ 0 });
}

void warn(const char *problem, const char *subject, int os_code, const char *outcome)
{
	const char *parts[] = {
		problem, subject, os_code ? ": " : "", os_code ? strerror(os_code) : "",
		"; ",	 outcome
	};
	char line[512] = "opprobe: ";
	SHELTER();

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		append(line, sizeof(line) - 1, parts[i]);
	append(line, sizeof(line), "\n");
	if (write(STDERR_FILENO, line, strlen(line)) < 0 && (errno == EPIPE || errno == EFBIG))
		discard_signal(errno == EPIPE ? SIGPIPE : SIGXFSZ);
}

void *pages_alloc(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return pages == MAP_FAILED ? NULL : pages;
}

void pages_free(void *pages, size_t size)
{
	if (pages)
		munmap(pages, size);
}

uint64_t read_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool read_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t length = read(fd, text, size - 1);

	close(fd);
	if (length <= 0)
		return false;
	text[length - (text[length - 1] == '\n')] = '\0';
	return true;
}

bool append(char *text, size_t size, const char *more)
{
	size_t length = strlen(text);

	while (*more && length + 1 < size)
		text[length++] = *more++;
	text[length] = '\0';
	return !*more;
}

bool append_number(char *text, size_t size, uint64_t number, unsigned int base)
{
	char digits[24] = "", *first = digits + sizeof(digits) - 1;

	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	return append(text, size, first);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static struct mapping parse_mapping(char *line)
{
	struct mapping mapping;

	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	mapping.is_private_data = !strncmp(line, " rw-p", 5);
	for (int field = 0; field < 4; field++) {
		line += strspn(line, " ");
		line += strcspn(line, " ");
	}
	mapping.path = line + strspn(line, " ");
	return mapping;
}

bool mappings_find(bool (*visit)(const struct mapping *mapping, void *context), void *context)
{
	static char text[PATH_MAX + 256];
	int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	size_t held = 0;
	bool is_found = false;
	ssize_t got;

	if (fd < 0)
		return false;
	while (!is_found && (got = read(fd, text + held, sizeof(text) - held)) > 0) {
		char *line = text, *end = text + held + got, *newline;

		while (!is_found && (newline = memchr(line, '\n', end - line))) {
			*newline = '\0';

			struct mapping mapping = parse_mapping(line);

			is_found = visit(&mapping, context);
			line = newline + 1;
		}
		held = end - line;
		memmove(text, line, held);
	}
	close(fd);
	return is_found;
}
