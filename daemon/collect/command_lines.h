/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the command lines of a live recording's processes, and writes them to the session. Only a
 * process that is still alive when its exec has been seen is read, so a fork storm costs little.
 */
#pragma once

#include "daemon/collect/recorded_image.h"

struct command_line; /* of one exec, and shared by its forks; its text comes later or never */
struct command_lines;
struct process;
struct tasks;

struct error *command_lines_create(struct command_lines **out);
void command_lines_destroy(struct command_lines *lines); /* accepts NULL */
void command_line_release(struct command_line *line);	 /* accepts NULL */

/* The rest do nothing where `lines` or `line` is NULL, as in an import. */

/* Gives `process` the command line of `parent`, or one of its own if that is NULL. */
struct error *command_lines_assign(struct command_lines *lines, struct process *process,
				   const struct process *parent);
/* Call once `tasks` has had every record up to `time`. It never waits. */
void command_lines_update(struct command_lines *lines, const struct tasks *tasks, uint64_t time);

/* The process `id` of the current segment is to have this line, once that is known. */
void command_line_attach(struct command_line *line, uint32_t id, struct output *output);
void command_lines_write(struct command_lines *lines, struct output *output);
