// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/common.h"

#include "lib/base/file.h"

#define COST_SAMPLES_MIN 16

struct error *source_note(const struct note_target *to, enum session_note_kind kind, uint64_t value,
			  const char *text)
{
	struct session_note note = {
		.kind = kind, .cpu = to->cpu, .event = to->event, .value = value, .text = text
	};

	return value || kind == NOTE_WARNING ? collector_note(to->collector, to->time, note) : NULL;
}

struct error *source_warn(const struct note_target *to, const struct notifier *notifier,
			  const char *text)
{
	notify(notifier, "%s", text);
	return source_note(to, NOTE_WARNING, 0, text);
}

void cost_tally_settle(struct cost_tally *tally, uint64_t *sample_cost_ns)
{
	if (tally->samples < COST_SAMPLES_MIN)
		return;
	*sample_cost_ns = tally->ns / tally->samples;
	*tally = (struct cost_tally){};
}

int64_t kernel_rate(void)
{
	int64_t rate;

	return file_read_number(&rate, KERNEL_RATE_FILE) ? rate : 0;
}

uint32_t safe_interrupt_rate(void)
{
	int64_t limit = kernel_rate();

	return limit > 0 ? (limit + 1) / 2 : UINT32_MAX;
}

uint32_t tick_frequency(const struct event_set *events)
{
	uint32_t frequency = 0;

	for (uint32_t i = 0; i < events->count; i++)
		if (event_is_hardware(&events->events[i]))
			frequency =
				MAX(frequency, events->events[i].frequency ?: DEFAULT_FREQUENCY);
	return frequency ?: DEFAULT_FREQUENCY;
}
