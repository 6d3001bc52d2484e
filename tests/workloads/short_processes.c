// SPDX-License-Identifier: GPL-2.0-or-later
/* short_processes COUNT PROGRAM ARGUMENT...: runs PROGRAM that many times, one after another. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	for (long left = atol(argv[1]); left > 0; left--) {
		int status;
		pid_t pid;

		if (posix_spawn(&pid, argv[2], NULL, NULL, argv + 2, environ) ||
		    waitpid(pid, &status, 0) < 0 || status)
			return 1;
	}
	return 0;
}
