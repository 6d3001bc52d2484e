/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of opannotate. */
#pragma once

#include "report/annotate/disassembler.h"
#include "report/query/request.h"

struct annotate_options {
	bool source, assembly;
	bool hot_only;
	bool shows_causes;
	uint32_t context;	/* with `hot_only`: the lines around each that has samples */
	const char *output_dir; /* NULL for stdout */
	string_list include_files, exclude_files;
	struct assembly_style style;
	const char *command_line;
};

struct error *annotate_run(const struct request *request, const struct annotate_options *options,
			   const struct notifier *notifier);
