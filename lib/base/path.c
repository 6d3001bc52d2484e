// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/path.h"

#include "lib/base/text.h"

char *path_tidy(char *path)
{
	bool is_absolute = path[0] == '/';
	char *start = path + is_absolute, *end = start;
	size_t removable = 0;

	for (const char *name = start; *name; name += strspn(name, "/")) {
		size_t length = strcspn(name, "/");
		bool is_parent = length == 2 && name[0] == '.' && name[1] == '.';

		if (is_parent && removable) {
			end = memrchr(start, '/', end - start) ?: start;
			removable--;
		} else if (is_parent ? !is_absolute : length > (name[0] == '.')) {
			if (end > start)
				*end++ = '/';
			memmove(end, name, length);
			end += length;
			removable += !is_parent;
		}
		name += length;
	}
	*end = '\0';
	return path;
}

int path_directory_length(const char *path)
{
	return text_base_name(path) - path;
}

const char *path_under_root(const char *path)
{
	path += strspn(path, "/");
	while (text_starts_with(path, "../"))
		path += strlen("../");
	return path;
}
