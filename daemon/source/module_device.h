/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's device, as the loader and the source both need it. */
#pragma once

#include "kernel/abi.h"
#include "lib/base/error.h"

#define MODULE_DEVICE "/dev/" OPSCOPE_NAME

/* Opens a session of its own, with a module that speaks our version of the ABI. */
struct error *module_device_open(int *fd);
