// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/annotate/annotate.h"

#include "report/annotate/annotation.h"
#include "report/load/load.h"
#include "report/model/gaps.h"

struct error *annotate_run(const struct request *request, const struct annotate_options *options,
			   const struct notifier *notifier)
{
	static const struct profile_needs needs = { .detail = DETAIL_ADDRESSES | DETAIL_COLUMNS,
						    .drops_hidden_cells = true };
	AUTO(profile_destroy) struct profile *profile = NULL;

	TRY(profile_load(request, &request->spec, &needs, notifier, &profile));
	TRY(gaps_tell(profile, GAPS_OF_CORES, notifier));

	CLEANUP(annotation_free)
	struct annotation annotation = {
		.request = request,
		.options = options,
		.notifier = notifier,
		.profile = profile,
	};

	TRY(annotation_fill(&annotation));
	TRY(options->assembly ? annotation_write_assembly(&annotation) :
				annotation_write_sources(&annotation));
	if ((fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		return error_os(errno, "cannot write the listing");
	return NULL;
}
