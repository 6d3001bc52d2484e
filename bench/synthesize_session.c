// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes a large session quickly, for benchmarks of the report tools. The same arguments give the
 * same bytes. Four CPUs are sampled at 2 kHz; processes come and go, and run one of some programs
 * that share libraries and a kernel. As in real recordings, a few stacks are hot and most are rare.
 */
#include <fcntl.h>
#include <inttypes.h>

#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/session/directory.h"
#include "lib/session/writer.h"

#define CPUS 4
#define PERIOD_US 500
#define CYCLES_PER_SAMPLE 600000
#define PROGRAMS 24
#define LIBRARIES 8
#define KERNEL (PROGRAMS + LIBRARIES)
#define FUNCTIONS_PER_IMAGE 600
#define FUNCTION_SIZE 256
#define SITES_PER_FUNCTION 16
#define CALLS_PER_PROGRAM 4000
#define THREADS_PER_PROCESS 3
#define PROCESSES_AT_ONCE 8

/* A node of a program's call tree. Node 0 is its root. */
struct call {
	uint16_t parent, site; /* in the parent's function */
	uint16_t image, function;
	uint32_t callers; /* its path in the current segment, or 0 */
};

struct synthesizer {
	struct session_writer *writer;
	uint64_t random;
	uint64_t samples, processes;
	struct call calls[PROGRAMS][CALLS_PER_PROGRAM];
	struct u64_map frames, threads; /* ids in the current segment */
};

static uint32_t uniform(struct synthesizer *s, uint32_t limit)
{
	s->random = s->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (s->random >> 32) * limit >> 32;
}

/* Low numbers are far more likely. */
static uint32_t skewed(struct synthesizer *s, uint32_t limit)
{
	for (int i = 0; i < 3; i++)
		limit = uniform(s, limit) + 1;
	return limit - 1;
}

static void grow_call_tree(struct synthesizer *s, unsigned int program)
{
	struct call *calls = s->calls[program];

	calls[0].image = program;
	for (unsigned int i = 1; i < CALLS_PER_PROGRAM; i++) {
		struct call *call = &calls[i];
		unsigned int dice = uniform(s, 100);

		call->parent = i - 1 - uniform(s, (i + 1) / 2);
		call->site = uniform(s, SITES_PER_FUNCTION);
		call->image = calls[call->parent].image;
		if (i > 20 && call->image != KERNEL && dice < 8)
			call->image = dice < 2 ? KERNEL : PROGRAMS + skewed(s, LIBRARIES);
		call->function = 1 + uniform(s, FUNCTIONS_PER_IMAGE - 1);
	}
}

static uint32_t add_image(struct synthesizer *s, unsigned int number)
{
	char path[48];

	snprintf(path, sizeof(path), number < PROGRAMS ? "/opt/bin/program%u" : "/opt/lib/lib%u.so",
		 number);
	return session_writer_image(s->writer,
				    &(struct session_image){
					    .path = number == KERNEL ? "/proc/kallsyms" : path,
					    .kind = number == KERNEL ? IMAGE_KERNEL : IMAGE_FILE,
					    .id_size = 20,
					    .id = { 1, number },
				    });
}

/* This and the next two return 0 when memory runs out. */
static uint32_t add_frame(struct synthesizer *s, const struct call *call, unsigned int site,
			  uint8_t flags)
{
	uint64_t key = pair_key(call->image << 16 | call->function, site << 8 | flags);
	uint32_t id = u64_map_get(&s->frames, key);
	char name[48] = "main";

	if (id)
		return id;
	if (call->function)
		snprintf(name, sizeof(name), "module%u_function%u", call->image, call->function);

	struct session_function function = { .image = add_image(s, call->image),
					     .start = 0x10000 + call->function * FUNCTION_SIZE,
					     .size = FUNCTION_SIZE,
					     .name = name };
	struct session_frame frame = {
		.address = function.start + site * (FUNCTION_SIZE / SITES_PER_FUNCTION),
		.image = function.image,
		.function = session_writer_function(s->writer, &function),
		.flags = flags,
	};

	id = frame.function ? session_writer_frame(s->writer, &frame) : 0;
	return id && u64_map_set(&s->frames, key, id) ? id : 0;
}

static uint32_t add_callers(struct synthesizer *s, struct call *calls, unsigned int node)
{
	struct call *call = &calls[node];

	if (node && !call->callers)
		call->callers = session_writer_path(
			s->writer, add_callers(s, calls, call->parent),
			add_frame(s, &calls[call->parent], call->site, FRAME_CALLER));
	return call->callers;
}

static uint32_t add_thread(struct synthesizer *s, uint32_t number, uint32_t worker)
{
	uint32_t id = u64_map_get(&s->threads, pair_key(number, worker));
	char name[16], worker_name[24];

	if (id)
		return id;
	snprintf(name, sizeof(name), "program%u", number % PROGRAMS);
	snprintf(worker_name, sizeof(worker_name), "worker%u", worker);

	struct session_process process = {
		.pid = 1000 + number * THREADS_PER_PROCESS,
		.executable = add_image(s, number % PROGRAMS),
		.name = name,
	};
	struct session_thread thread = {
		.process = session_writer_process(s->writer, &process),
		.tid = process.pid + worker,
		.name = worker ? worker_name : name,
	};

	id = session_writer_thread(s->writer, &thread);
	return id && u64_map_set(&s->threads, pair_key(number, worker), id) ? id : 0;
}

static struct error *next_segment(struct synthesizer *s)
{
	u64_map_free(&s->frames);
	u64_map_free(&s->threads);
	for (unsigned int program = 0; program < PROGRAMS; program++)
		for (unsigned int i = 0; i < CALLS_PER_PROGRAM; i++)
			s->calls[program][i].callers = 0;
	return session_writer_next_segment(s->writer);
}

static struct error *add_sample(struct synthesizer *s, uint64_t number)
{
	uint32_t at_once = MIN(s->processes, PROCESSES_AT_ONCE);
	uint32_t process = number * (s->processes - at_once + 1) / s->samples + uniform(s, at_once);
	struct call *calls = s->calls[process % PROGRAMS];
	/* The hot stacks are scattered over the tree, and not all near its root. */
	unsigned int node = (skewed(s, CALLS_PER_PROGRAM) + 1) * 2477 % CALLS_PER_PROGRAM;
	struct session_sample sample = { .raw_count = 1, .cpu = number % CPUS };

	sample.time_us = number / CPUS * PERIOD_US + sample.cpu * 8 + uniform(s, 8);
	sample.weight = CYCLES_PER_SAMPLE;
	sample.thread = add_thread(s, process, skewed(s, THREADS_PER_PROCESS));
	sample.callers = add_callers(s, calls, node);
	sample.frame = add_frame(s, &calls[node], skewed(s, SITES_PER_FUNCTION), 0);
	TRY_ALLOC(sample.thread && sample.frame);
	TRY(session_writer_sample(s->writer, &sample));
	return session_writer_is_full(s->writer) ? next_segment(s) : NULL;
}

static struct error *add_note(struct synthesizer *s, enum session_note_kind kind, uint64_t value)
{
	return session_writer_note(s->writer, &(struct session_note){ kind, NOTE_ANY, NOTE_ANY,
								      s->samples / CPUS * PERIOD_US,
								      value, NULL });
}

static struct error *synthesize(struct synthesizer *s, const char *session_dir)
{
	static const struct session_cpu cpus[CPUS] = { [0 ... CPUS - 1] = { .khz = 1200000 } };
	struct session_run run = {
		.id = 1,
		.host = "synthetic",
		.source = "module",
		.callgraph_depth = CALLGRAPH_UNLIMITED,
		.separation = SEPARATE_LIBRARY | SEPARATE_KERNEL,
		.core_type_count = 1,
		.event_count = 1,
		.cpu_count = CPUS,
		.core_types = { { "cortex-a53", "ARM Cortex-A53" } },
		.events = { { "CPU_CYCLES", "CPU_CYCLES", "Cycles", CYCLES_PER_SAMPLE,
			      .kernel = true, .user = true, .core_types = 1 } },
		.cpus = cpus,
	};
	CLEANUP(free_auto) char *directory = text_printf("%s/samples/current", session_dir);
	AUTO(session_writer_destroy) struct session_writer *writer = NULL;

	TRY_ALLOC(directory);
	TRY(session_remove_at(AT_FDCWD, directory, directory));
	TRY(session_writer_create(&(struct session_writer_options){ .directory = directory }, &run,
				  &writer));
	s->writer = writer;
	for (unsigned int program = 0; program < PROGRAMS; program++)
		grow_call_tree(s, program);
	for (uint64_t i = 0; i < s->samples; i++)
		TRY(add_sample(s, i));
	TRY(add_note(s, NOTE_TAKEN, s->samples));
	TRY(add_note(s, NOTE_END, 0));
	return session_writer_flush(writer, false);
}

int main(int argc, char **argv)
{
	static struct synthesizer s;

	if (argc < 4 || argc > 5 || !text_to_u64(argv[2], 10, &s.samples) ||
	    !text_to_u64(argv[3], 10, &s.processes) || !s.processes || s.processes > 1000000 ||
	    (argc == 5 && !text_to_u64(argv[4], 10, &s.random))) {
		fputs("Usage: synthesize_session SESSION_DIR SAMPLES PROCESSES [SEED]\n"
		      "Replaces the session `current` in SESSION_DIR.\n",
		      stderr);
		return EXIT_FAILURE;
	}

	AUTO(error_free) struct error *err = synthesize(&s, argv[1]);

	if (err)
		fprintf(stderr, "synthesize_session: %s\n", err->message);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
