/* SPDX-License-Identifier: MIT */
#pragma once

/* Measures what probes cost by running them on scratch records. Before the store is open. */
void calibrate(void);
