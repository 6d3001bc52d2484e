// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/report.h"

#include "report/formats/output.h"
#include "report/load/load.h"
#include "report/model/gaps.h"
#include "report/views/calls_view.h"

static struct error *tell_gaps(const struct profile *profile, const struct layout *layout,
			       const struct writer *writer, const struct profile_needs *needs,
			       const struct notifier *notifier)
{
	gaps_tell_recording(profile, notifier);
	if (layout->view == VIEW_HEALTH)
		return NULL;
	gaps_tell_core_types(profile, notifier);
	if (needs->detail & DETAIL_STACKS)
		TRY(gaps_tell_stacks(profile, notifier));
	return writer->view == VIEW_IMAGES || writer->view == VIEW_ACTIVITY ?
		       NULL :
		       gaps_tell_names(profile, notifier);
}

void report_tell_other_events(const struct report *report, uint32_t shown)
{
	const struct profile_event *events = report->profile->events.items;

	for (size_t i = 0; i < report->profile->events.count; i++)
		if (cost_is_any(events[i].total) && i != shown)
			notify(report->notifier,
			       "note: these are the samples of %s; event:%s gives its own",
			       events[shown].name, events[i].name);
}

struct baseline_notifier {
	struct notifier notifier;
	const struct notifier *user;
};

static void tell_of_baseline(const struct notifier *self, const char *text)
{
	notify(container_of(self, struct baseline_notifier, notifier)->user, "%s (old profile)",
	       text);
}

static struct error *write_report(const struct writer *writer, struct report *report)
{
	const char *path = report->layout->output_path;

	report->out = stdout;
	if (path) {
		TRY(output_open(path, &report->out));
		progress_update(report->request->progress, "writing the report", 0, 0);
	}

	AUTO(error_free) struct error *err = writer->write(report), *failure = NULL;

	if (path)
		failure = output_close(report->out, path, err);
	else if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		failure = error_os(errno, "cannot write the report");
	return err ? TAKE(err) : TAKE(failure);
}

static struct error *report_sessions(const struct writer *writer, struct report report)
{
	CLEANUP(catalog_free) struct catalog catalog = {};

	TRY(catalog_load(report.request, &catalog));
	report.catalog = &catalog;
	return write_report(writer, &report);
}

static struct error *report_calls(const struct writer *writer, struct report report,
				  const struct notifier *of_baseline)
{
	AUTO(calls_destroy) struct calls *calls = NULL, *baseline = NULL;
	const struct request *request = report.request;

	if (request->has_baseline)
		TRY(calls_load_view(request, &request->baseline, of_baseline, &baseline));
	TRY(calls_load_view(request, &request->spec, report.notifier, &calls));
	report.calls = calls;
	report.baseline_calls = baseline;
	return write_report(writer, &report);
}

struct error *report_run(const struct request *request, const struct layout *layout,
			 const struct notifier *notifier)
{
	struct baseline_notifier of_baseline = { { tell_of_baseline }, notifier };
	AUTO(profile_destroy) struct profile *profile = NULL, *baseline = NULL;
	AUTO(calls_destroy) struct calls *calls = NULL, *baseline_calls = NULL;
	const struct writer *writer = NULL;

	TRY(writer_find(layout, &writer));
	if (request->has_baseline && layout->view == VIEW_CALLS_GRAPH)
		return error_hint(error_new("call graphs of probe data cannot be compared"),
				  "leave out -c");
	if (request->has_baseline && !writer->takes_baseline)
		return error_hint(
			error_new(
				"differential profiles are incompatible with this view or format"),
			"use { } { } with -l or --compare, as text or CSV, or with --format=html");
	if (layout->view == VIEW_SESSIONS)
		return report_sessions(writer,
				       (struct report){ request, layout, .notifier = notifier });
	if (view_is_of_calls(layout->view))
		return report_calls(writer,
				    (struct report){ request, layout, .notifier = notifier },
				    &of_baseline.notifier);

	struct profile_needs needs = writer->needs;

	if (writer->adjust_needs)
		writer->adjust_needs(layout, &needs);
	if (writer->takes_calls && calls_can_select(request, &request->spec)) {
		TRY(calls_load(request, &request->spec, notifier, &calls));
		if (calls->processes.count && request->has_baseline &&
		    calls_can_select(request, &request->baseline))
			TRY(calls_load(request, &request->baseline, &of_baseline.notifier,
				       &baseline_calls));
		if (baseline_calls && !baseline_calls->processes.count)
			calls_destroy(TAKE(baseline_calls));
		needs.accepts_no_recording =
			calls->processes.count && (!request->has_baseline || baseline_calls);
		needs.accepts_no_samples |= needs.accepts_no_recording;
	}
	if (request->has_baseline) {
		TRY(profile_load(request, &request->baseline, &needs, &of_baseline.notifier,
				 &baseline));
		TRY(tell_gaps(baseline, layout, writer, &needs, &of_baseline.notifier));
	}
	TRY(profile_load(request, &request->spec, &needs, notifier, &profile));
	TRY(tell_gaps(profile, layout, writer, &needs, notifier));
	if (baseline && !needs.accepts_no_samples && !profile_shows_any(baseline, true) &&
	    !profile_shows_any(profile, true))
		return load_error_all_hidden();
	if (baseline && baseline_calls && !(baseline->events.count && profile->events.count)) {
		notify(notifier, "note: only the probe data is compared, as a run has no samples.");
		profile_destroy(TAKE(baseline));
	}

	struct report report = {
		.request = request,
		.layout = layout,
		.notifier = notifier,
		.profile = profile,
		.baseline = baseline,
		.calls = calls,
		.baseline_calls = baseline_calls,
	};

	return write_report(writer, &report);
}
