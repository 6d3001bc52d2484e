// SPDX-License-Identifier: GPL-2.0-or-later
#include "events/cpuinfo.h"

#include <limits.h>

#include "lib/base/text.h"

struct cpuinfo cpuinfo_read(const char *root, struct cpu_identity *cpus, uint32_t cpu_count)
{
	struct cpuinfo info = {};
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/cpuinfo", root);

	AUTO(fclose) FILE *file = fopen(path, "re");
	CLEANUP(free_auto) char *line = NULL;
	unsigned long cpu = 0, implementer = 0, variant = 0;
	bool x86 = false;

	for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
		line[strcspn(line, "\n")] = '\0';
		/* One block says all we need of x86, where the kernel may wake each CPU it lists.
		 */
		if (x86 && !line[0])
			break;

		const char *value = strstr(line, ": ");

		if (!value)
			continue;
		value += 2;
		if (text_starts_with(line, "processor")) {
			cpu = strtoul(value, NULL, 10);
		} else if (text_starts_with(line, "CPU implementer")) {
			implementer = strtoul(value, NULL, 16) & 0xff;
		} else if (text_starts_with(line, "CPU architecture")) {
			info.arm_architecture = strtoul(value, NULL, 10) ?: 8; /* "AArch64" */
		} else if (text_starts_with(line, "CPU part") && cpu < cpu_count) {
			cpus[cpu].cpuid = implementer << 12 | (strtoul(value, NULL, 16) & 0xfff);
		} else if (text_starts_with(line, "CPU variant")) {
			variant = strtoul(value, NULL, 16);
		} else if (text_starts_with(line, "CPU revision") && cpu < cpu_count) {
			cpus[cpu].revision = variant << 4 | (strtoul(value, NULL, 10) & 0xf);
		} else if (text_starts_with(line, "vendor_id")) {
			x86 = true;
			info.intel = !strcmp(value, "GenuineIntel");
		} else if (x86 && text_starts_with(line, "model name")) {
			snprintf(info.model_name, sizeof(info.model_name), "%s", value);
		} else if (x86 && text_starts_with(line, "cpu MHz")) {
			info.khz = strtoul(value, NULL, 10) * 1000;
		}
	}
	return info;
}
