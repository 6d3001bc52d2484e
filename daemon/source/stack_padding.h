/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The variable that moves a command's stack away from the end of user space. The kernel copies it
 * with every stack of the main thread, so each part of it says how far back it begins.
 */
#pragma once

#include "lib/base/util.h"

#define STACK_PADDING_NAME "OPSCOPE_STACK_PADDING"
#define STACK_PADDING_MIN 16 /* bytes by which it is recognised */

/* About `size` bytes of text, to be freed. NULL when memory runs out. */
char *stack_padding_make(uint32_t size);
/* How many bytes at the end of a stack copy are padding. That is never all of them. */
size_t stack_padding_at_end(const uint8_t *bytes, size_t size);
