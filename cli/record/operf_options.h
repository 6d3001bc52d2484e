/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line of operf, which opscope record and opscope top speak too. */
#pragma once

#include "cli/record/operf_run.h"

/* Fills a zeroed request. Call operf_request_free() also after a failure. */
struct error *operf_request_parse(struct operf_request *request, int argc, const char **argv);
void operf_request_free(struct operf_request *request);
