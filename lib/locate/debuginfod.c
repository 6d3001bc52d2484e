// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/locate/debuginfod.h"

#include <dlfcn.h>

#define LIBRARY "libdebuginfod.so.1"

/* The part of that library's stable interface that is used here. Its header needs libcurl's. */
typedef int find_file(void *client, const unsigned char *id, int id_size, char **path);

struct client {
	void *handle;
	find_file *find_debuginfo, *find_executable;
	int (*find_source)(void *client, const unsigned char *id, int id_size, const char *name,
			   char **path);
	const char *obstacle;
};

#ifdef HAVE_DEBUGINFOD
static void start(struct client *client)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	if (begin) {
		client->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
		client->find_executable = dlsym(library, "debuginfod_find_executable");
		client->find_source = dlsym(library, "debuginfod_find_source");
		if (client->find_debuginfo && client->find_executable && client->find_source)
			client->handle = begin();
	}
	if (!client->handle)
		client->obstacle = LIBRARY " cannot be loaded; install libdebuginfod1";
}
#else
static void start(struct client *client)
{
	client->obstacle = "this build was made with DEBUGINFOD=0";
}
#endif

static const struct client *get_client(void)
{
	static struct client client;
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (urls && urls[strspn(urls, " ")] && !client.handle && !client.obstacle)
		start(&client);
	return &client;
}

const char *debuginfod_obstacle(void)
{
	return get_client()->obstacle;
}

char *debuginfod_fetch(enum download what, const struct image_id *id, const char *source)
{
	if (!id->size || id->is_code_hash || !get_client()->handle)
		return NULL;

	const struct client *client = get_client();
	AUTO(close) int fd = -1;
	char *path = NULL;

	if (what == DOWNLOAD_EXECUTABLE)
		fd = client->find_executable(client->handle, id->bytes, id->size, &path);
	else if (what == DOWNLOAD_DEBUG_FILE)
		fd = client->find_debuginfo(client->handle, id->bytes, id->size, &path);
	else if (source[0] == '/')
		fd = client->find_source(client->handle, id->bytes, id->size, source, &path);
	return fd < 0 ? NULL : path;
}
