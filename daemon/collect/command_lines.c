// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/command_lines.h"

#include "daemon/collect/argument_readers.h"
#include "daemon/collect/tasks.h"

/* A process shows no arguments while it is in the middle of its exec. */
#define EMPTY_READS_MAX 3

struct command_line {
	struct command_lines *owner;
	char *text; /* NULL until it is known */
	uint64_t tag;
	uint32_t references;
	uint32_t asked_pid, empty_reads;
};

struct attachment {
	struct command_line *line;
	struct output_id process;
};

struct command_lines {
	struct argument_readers *readers;
	id_list unread; /* pids */
	VEC(struct attachment) unwritten;
	uint64_t last_tag;
};

struct error *command_lines_create(struct command_lines **out)
{
	AUTO(free) struct command_lines *lines = calloc(1, sizeof(*lines));

	TRY_ALLOC(lines && (lines->readers = argument_readers_create()));
	*out = TAKE(lines);
	return NULL;
}

void command_lines_destroy(struct command_lines *lines)
{
	if (!lines)
		return;
	argument_readers_destroy(lines->readers);
	vec_for_each(attachment, &lines->unwritten)
		command_line_release(attachment->line);
	vec_free(&lines->unwritten);
	vec_free(&lines->unread);
	free(lines);
}

void command_line_release(struct command_line *line)
{
	if (!line || --line->references)
		return;
	free(line->text);
	free(line);
}

struct error *command_lines_assign(struct command_lines *lines, struct process *process,
				   const struct process *parent)
{
	if (!lines || (parent && !parent->command_line))
		return NULL;

	struct command_line *line = parent ? parent->command_line : malloc(sizeof(*line));

	TRY_ALLOC(line);
	if (!parent)
		*line = (struct command_line){ .owner = lines, .tag = ++lines->last_tag };
	line->references++;
	command_line_release(process->command_line);
	process->command_line = line;
	/* A fork is read too, since a daemon's parent is soon gone. */
	TRY_ALLOC(line->text || vec_push(&lines->unread, process->pid));
	return NULL;
}

/* The process that had `pid` at `time`, if it still lacks its command line. */
static const struct process *find_unread(const struct tasks *tasks, uint32_t pid, uint64_t time)
{
	const struct process *process = u64_map_get_pointer(&tasks->processes, pid);
	const struct thread *leader = u64_map_get_pointer(&tasks->threads, pid);

	if (!process || !process->command_line || process->command_line->text || !leader ||
	    (leader->last_seen_dead && leader->last_seen_dead < time))
		return NULL;
	return process;
}

/*
 * /proc tells of whatever program has the pid now. So an answer is held until the records up to
 * its moment have come, and is believed only if they show no exec or exit and none was missed.
 */
static void take_answer(struct command_lines *lines, const struct tasks *tasks,
			const struct argument_query *answer)
{
	const struct process *process = find_unread(tasks, answer->pid, answer->read_at);

	if (!process || process->command_line->tag != answer->tag || process->trust != tasks->trust)
		return;

	struct command_line *line = process->command_line;

	line->asked_pid = 0;
	if (*answer->line)
		line->text = strdup(answer->line);
	else if (++line->empty_reads < EMPTY_READS_MAX)
		(void)!vec_push(&lines->unread, answer->pid);
}

static void ask(struct command_lines *lines, const struct process *process)
{
	struct argument_query query = { .pid = process->pid, .tag = process->command_line->tag };

	snprintf(query.name, sizeof(query.name), "%s", process->name);
	process->command_line->asked_pid = process->pid;
	argument_readers_ask(lines->readers, &query);
}

void command_lines_update(struct command_lines *lines, const struct tasks *tasks, uint64_t time)
{
	struct argument_query answer;

	if (!lines)
		return;
	while (argument_readers_take(lines->readers, time, &answer))
		take_answer(lines, tasks, &answer);
	vec_for_each(pid, &lines->unread) {
		const struct process *process = find_unread(tasks, *pid, UINT64_MAX);

		if (process && process->command_line->asked_pid != *pid)
			ask(lines, process);
	}
	lines->unread.count = 0;
	argument_readers_start(lines->readers);
}

void command_line_attach(struct command_line *line, uint32_t id, struct output *output)
{
	struct attachment attachment = { line, { .id = id, .segment = output->segment } };

	if (!line)
		return;
	if (vec_push(&line->owner->unwritten, attachment))
		line->references++;
	else
		output->out_of_memory = true;
}

void command_lines_write(struct command_lines *lines, struct output *output)
{
	size_t kept = 0;

	if (!lines)
		return;
	vec_for_each(attachment, &lines->unwritten) {
		struct command_line *line = attachment->line;
		bool is_current = attachment->process.segment == output->segment;

		if (is_current && !line->text) {
			lines->unwritten.items[kept++] = *attachment;
			continue;
		}
		if (is_current)
			session_writer_command_line(output->writer, attachment->process.id,
						    line->text);
		command_line_release(line);
	}
	lines->unwritten.count = kept;
}
