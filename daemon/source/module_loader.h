/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loading and unloading opscope.ko. */
#pragma once

#include "lib/base/error.h"

bool module_is_loaded(void);
/* It is loaded, and this process may open its device. */
bool module_is_usable(void);
/* Looks for this kernel's opscope.ko, which may be compressed. */
bool module_find(char *path, size_t size);
/* Returns once the device is there. Fails with os_code ENOENT if this kernel has no opscope.ko. */
struct error *module_load(void);
struct error *module_unload(void);
