// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "daemon/source/module_device.h"
#include "daemon/source/module_loader.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define DEVICE_NUMBER_FILE "/sys/class/misc/" OPSCOPE_NAME "/dev"

/* Not through PATH: this runs as root, and sudo or an init script may leave out sbin. */
static const char *const modprobes[] = { "/sbin/modprobe", "/usr/sbin/modprobe", "/bin/modprobe" };
/* Under /lib/modules/RELEASE: where Kbuild and DKMS install, and a plain copy. */
static const char *const module_folders[] = { "updates/dkms", "updates", "extra", "." };

bool module_is_loaded(void)
{
	return !access("/sys/module/" OPSCOPE_NAME, F_OK);
}

bool module_is_usable(void)
{
	CLEANUP(close_auto) int fd = -1;
	AUTO(error_free) struct error *err = module_device_open(&fd);

	return !err;
}

/* Quietly: if it fails, our own attempt finds the cause. */
static void try_modprobe(void)
{
	char *const arguments[] = { "modprobe", OPSCOPE_NAME, NULL };
	char *const environment[] = { "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (posix_spawn_file_actions_init(&actions))
		return;
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	for (size_t i = 0; i < ARRAY_SIZE(modprobes); i++) {
		if (posix_spawn(&child, modprobes[i], &actions, NULL, arguments, environment))
			continue;
		while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
			continue;
		break;
	}
	posix_spawn_file_actions_destroy(&actions);
}

static struct error *insert(int fd, const char *path)
{
	if (!syscall(SYS_finit_module, fd, "", 0) || errno == EEXIST)
		return NULL;

	int os_code = errno;
	/* From the kernel, ENOENT means a missing symbol; to our callers, a missing file. */
	struct error *err = error_os(os_code == ENOENT ? ENOEXEC : os_code, "cannot load %s", path);

	switch (os_code) {
	case EPERM:
		return error_hint(err, "run as root, on a kernel that is not locked down");
	case EKEYREJECTED:
	case ENOKEY:
		return error_hint(err, "sign it with a key that this kernel trusts");
	default:
		return error_hint(err, "see dmesg; `make module` builds it for this kernel");
	}
}

bool module_find(char *path, size_t size)
{
	static const char *const suffixes[] = { "", ".xz", ".zst", ".gz" };
	struct utsname names = {};

	uname(&names);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(module_folders); j++) {
			snprintf(path, size, "/lib/modules/%s/%s/" OPSCOPE_NAME ".ko%s",
				 names.release, module_folders[j], suffixes[i]);
			if (!access(path, F_OK))
				return true;
		}
	}
	return false;
}

/* For a root without modprobe, or a read-only one on which depmod could not run. */
static struct error *find_and_insert(void)
{
	struct utsname names = {};
	char path[PATH_MAX];

	if (module_find(path, sizeof(path))) {
		if (!text_ends_with(path, ".ko"))
			return error_hint(error_new("modprobe could not load %s", path),
					  "run depmod, then modprobe opscope to see why");

		AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);

		return fd < 0 ? error_os(errno, "cannot open %s", path) : insert(fd, path);
	}
	uname(&names);
	return error_hint(error_os(ENOENT, "cannot find opscope.ko for Linux %s", names.release),
			  "build it with `make module` and copy it to /lib/modules/%s/extra",
			  names.release);
}

/* devtmpfs has made the node by now; a static /dev has none, or one from an earlier load. */
static struct error *provide_device_node(void)
{
	char line[32];
	char *colon =
		file_read_line(line, sizeof(line), DEVICE_NUMBER_FILE) ? strchr(line, ':') : NULL;
	uint64_t major, minor;
	struct stat node;

	if (colon)
		*colon = '\0';
	if (!colon || !text_to_u64(line, 10, &major) || !text_to_u64(colon + 1, 10, &minor))
		return error_hint(error_new("cannot read " DEVICE_NUMBER_FILE), "mount /sys");
	if (!stat(MODULE_DEVICE, &node) && node.st_rdev == makedev(major, minor))
		return NULL;
	unlink(MODULE_DEVICE);
	if (mknod(MODULE_DEVICE, S_IFCHR | 0600, makedev(major, minor)) && errno != EEXIST)
		return error_hint(error_os(errno, "cannot create " MODULE_DEVICE),
				  "mount -t devtmpfs devtmpfs /dev");
	return NULL;
}

struct error *module_load(void)
{
	if (!module_is_loaded())
		try_modprobe();
	if (!module_is_loaded())
		TRY(find_and_insert());
	return provide_device_node();
}

struct error *module_unload(void)
{
	if (!module_is_loaded() || !syscall(SYS_delete_module, OPSCOPE_NAME, O_NONBLOCK) ||
	    errno == ENOENT)
		return NULL;
	if (errno == EWOULDBLOCK)
		return error_hint(error_os(EBUSY, "cannot unload opscope.ko"),
				  "end the operf or oprofiled that is recording with it");
	return error_os(errno, "cannot unload opscope.ko");
}
