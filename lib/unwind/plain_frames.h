/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walk's hot loop, for the frames whose step is cached and plain (see struct step). */
#pragma once

#include "lib/unwind/cursor.h"

/*
 * Walks on while the frames are plain, and within one region of code and one range of the stack.
 * It stops at the first caller whose sp has reached the low half `*stop_sp`, if that is given.
 * Returns the frame after the last that it put out.
 */
struct walk_frame *walk_plain_frames(struct cursor *cursor, const uint32_t *stop_sp,
				     struct walk_frame *frame, const struct walk_frame *end);
