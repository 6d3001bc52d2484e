/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Judges whether a text can be the source file that was compiled. */
#pragma once

#include "lib/base/words.h"
#include "lib/image/source_map.h"

/* Whether this build can compare `compiled` by its checksum. */
bool source_has_checksum(const struct compiled_file *compiled);
/* Other line ends and a byte order mark move no line, and so are let pass. */
bool source_fits_checksum(const struct compiled_file *compiled, const char *bytes, size_t size);
/* The number of a line that has code but cannot have, or 0. `is_newer` is than the binary. */
uint32_t source_find_misfit(const struct compiled_file *compiled, const char *path,
			    const string_list *lines, bool is_newer);
