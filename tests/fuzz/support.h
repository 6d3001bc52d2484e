/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the fuzz targets share. Each is built both with libFuzzer and with replay.c. */
#pragma once

#include "lib/base/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity) __attribute__((weak));

/* Like assert(), whatever NDEBUG says. */
#define REQUIRE(condition) \
	do { \
		if (!(condition)) { \
			fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #condition); \
			abort(); \
		} \
	} while (0)

/* Frees `err`, which must have something to say. True for NULL. */
bool succeeded(struct error *err);

/* Takes every notice, and shows none. */
extern const struct notifier quiet_notifier;

/* A folder that is removed at exit. */
const char *scratch_directory(void);
/* Writes a file there, and the folders above it. The path lasts until the next call. */
const char *scratch_file(const char *name, const void *data, size_t size);
