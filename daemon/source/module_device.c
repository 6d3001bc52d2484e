// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include "daemon/source/module_device.h"

#define WITHOUT_MODULE "use --source=perf"

static struct error *open_error(int os_code)
{
	struct error *err = error_os(os_code, "cannot open " MODULE_DEVICE);

	switch (os_code) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return error_hint(err, "load the module with opcontrol --init, or " WITHOUT_MODULE);
	case EACCES:
	case EPERM:
		return error_hint(err, "run as root, or " WITHOUT_MODULE);
	case EOPNOTSUPP:
		return error_hint(err, "run outside this container, or " WITHOUT_MODULE);
	default:
		return err;
	}
}

struct error *module_device_open(int *fd)
{
	CLEANUP(close_auto) int device = open(MODULE_DEVICE, O_RDWR | O_CLOEXEC);

	if (device < 0)
		return open_error(errno);

	int version = ioctl(device, OPSCOPE_GET_VERSION, NULL);

	if (version != OPSCOPE_ABI_VERSION)
		return error_hint(
			error_new("the loaded opscope.ko has interface %d, but this program has %d",
				  version, OPSCOPE_ABI_VERSION),
			"install this version's module; then opcontrol --deinit and --init");
	*fd = take_fd(&device);
	return NULL;
}
