// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a fuzz target on each file named, and reports in TAP. */
#include <string.h>

#include "lib/base/file.h"
#include "tests/fuzz/support.h"

#define INPUT_SIZE_MAX (16 << 20)
#define SECONDS_MAX 60

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 1; i < argc; i++) {
		AUTO(free) char *contents = NULL;
		size_t size = 0;

		REQUIRE(succeeded(file_read(argv[i], INPUT_SIZE_MAX, &contents, &size)));

		/* Of the exact size, so that a sanitizer sees a read past its end. */
		AUTO(free) uint8_t *data = malloc(size ?: 1);

		REQUIRE(data);
		memcpy(data, contents, size);
		alarm(SECONDS_MAX);
		LLVMFuzzerTestOneInput(data, size);
		printf("ok %d - %s\n", i, argv[i]);
	}
	printf("1..%d\n", argc - 1);
	return EXIT_SUCCESS;
}
