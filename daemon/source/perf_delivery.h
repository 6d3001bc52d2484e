/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Weighs the records of a CPU's perf_event ring, and hands them to the collector. */
#pragma once

#include "daemon/source/source.h"

/* The deliver() of the ring in a struct perf_cpu. */
struct error *perf_deliver(struct ring *ring, struct collector *collector);
