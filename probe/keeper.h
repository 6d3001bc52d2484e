/* SPDX-License-Identifier: MIT */
/*
 * The keeper is a small process that shares the store. It saves it every second, and once more
 * when the program has gone, however that came about. So the program does no I/O while it runs,
 * and gains no thread, descriptor, signal handler or child that it could notice.
 */
#pragma once

/* With the lock held. `fd` is the store's. Returns 0 or an errno value. */
int keeper_start(int fd);
/* At exit. Waits a moment for it to go, as it keeps the program's file from being overwritten. */
void keeper_dismiss(void);
