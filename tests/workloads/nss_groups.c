// SPDX-License-Identifier: GPL-2.0-or-later
/* libnss_groups.so.2: a directory service that puts every user into the group 7654. */
#include <nss.h>
#include <sys/types.h>

nss_initgroups_dyn _nss_groups_initgroups_dyn;

enum nss_status _nss_groups_initgroups_dyn(const char *user, gid_t skipped, long *count,
					   long *capacity, gid_t **groups, long limit, int *error)
{
	(void)user, (void)skipped, (void)limit, (void)error;
	if (*count < *capacity)
		(*groups)[(*count)++] = 7654;
	return NSS_STATUS_SUCCESS;
}
