/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* Root's alone, and gone at the next boot: sockets, locks and the kernel's symbols. */
#define RUNTIME_DIR "/run/opscope"
