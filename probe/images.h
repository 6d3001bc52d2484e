/* SPDX-License-Identifier: MIT */
/* Turns a run-time address into an image and a link-time address, which mean the same anywhere. */
#pragma once

#include "probe/system.h"

/*
 * In a shelter, without the lock. Code in no loaded file has image 0 and keeps its address.
 * Returns false if there is no room.
 */
bool images_locate(uintptr_t address, uint32_t *image, uint64_t *link_address);
void images_forget_in_child(void);
