// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/users.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "lib/base/reader.h"
#include "lib/base/text.h"

#define ACL_SIZE_MAX 4096
#define GROUPS_MAX 1024

enum acl_tag {
	TAG_USER = 0x02,
	TAG_OWNING_GROUP = 0x04,
	TAG_GROUP = 0x08,
};

enum membership {
	OUTSIDE,
	INSIDE,
	UNKNOWN,
};

uid_t sudo_user(void)
{
	const char *text = getenv("SUDO_UID");
	uint64_t uid;

	return !geteuid() && text && text_to_u64(text, 10, &uid) && uid < UINT32_MAX ? uid : 0;
}

bool user_is_trusted(uid_t user)
{
	return !user || user == geteuid() || user == sudo_user();
}

#ifdef STATIC_BUILD
/* From the files, since getgrouplist() loads libraries. */
static enum membership membership_of(uid_t user, gid_t group)
{
	AUTO(fclose) FILE *users = user == ANY_USER ? NULL : fopen("/etc/passwd", "re");
	const struct passwd *account = NULL;

	while (users && (account = fgetpwent(users)) && account->pw_uid != user)
		continue;
	if (!account)
		return UNKNOWN;
	if (account->pw_gid == group)
		return INSIDE;

	AUTO(fclose) FILE *groups = fopen("/etc/group", "re");

	for (const struct group *entry; groups && (entry = fgetgrent(groups));)
		for (char **name = entry->gr_mem; entry->gr_gid == group && *name; name++)
			if (!strcmp(*name, account->pw_name))
				return INSIDE;
	return OUTSIDE;
}
#else
static enum membership membership_of(uid_t user, gid_t group)
{
	const struct passwd *account = user == ANY_USER ? NULL : getpwuid(user);
	gid_t groups[GROUPS_MAX];
	int count = GROUPS_MAX;

	if (!account)
		return UNKNOWN;

	bool is_whole = getgrouplist(account->pw_name, account->pw_gid, groups, &count) >= 0;

	for (int i = 0; i < MIN(count, GROUPS_MAX); i++)
		if (groups[i] == group)
			return INSIDE;
	return is_whole ? OUTSIDE : UNKNOWN;
}
#endif

struct verdict {
	bool is_granted; /* by a group */
	bool is_denied;	 /* by a group that the user is, or may be, in */
};

static void weigh_group(struct verdict *verdict, uid_t user, gid_t group, bool allows)
{
	enum membership membership = membership_of(user, group);

	verdict->is_granted |= allows && membership == INSIDE;
	verdict->is_denied |= !allows && membership != OUTSIDE;
}

bool user_may(uid_t user, int fd, int permission)
{
	struct verdict verdict = {};
	uint8_t bytes[ACL_SIZE_MAX];
	struct stat status;
	char path[32];

	if (fstat(fd, &status))
		return false;
	/* An owner can change the mode. */
	if (status.st_uid == user)
		return true;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	ssize_t size = getxattr(path, "system.posix_acl_access", bytes, sizeof(bytes));
	struct reader acl = reader_over(bytes, MAX(size, 0));
	/* Under an ACL, the group's bits are the most that any entry gives. */
	bool group_bit = status.st_mode >> 3 & permission, other_bit = status.st_mode & permission;

	if (size < 0 && errno == ERANGE)
		return false;
	if (size <= 0 && group_bit == other_bit)
		return other_bit;
	if (size <= 0)
		weigh_group(&verdict, user, status.st_gid, group_bit);
	for (read_le32(&acl); reader_left(&acl);) {
		uint16_t tag = read_le16(&acl);
		bool allows = read_le16(&acl) & permission && group_bit;
		uint32_t id = read_le32(&acl);

		if (tag == TAG_USER && (id == user || (user == ANY_USER && !allows)))
			return allows;
		if (tag == TAG_OWNING_GROUP || tag == TAG_GROUP)
			weigh_group(&verdict, user, tag == TAG_GROUP ? id : status.st_gid, allows);
	}
	return verdict.is_granted || (other_bit && !verdict.is_denied);
}
