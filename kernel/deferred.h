/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A call that any context may ask for, and that runs soon where it may take locks and wake tasks.
 */
#ifndef OPSCOPE_DEFERRED_H
#define OPSCOPE_DEFERRED_H

#include <linux/irq_work.h>
#include <linux/workqueue.h>

struct deferred {
	void (*call)(struct deferred *self);
	struct irq_work interrupt;
	struct work_struct work; /* for PREEMPT_RT, where those locks sleep */
};

void deferred_init(struct deferred *deferred, void (*call)(struct deferred *self));
/* May sleep. Nobody asks any more. Afterwards the call has run, and `deferred` may be freed. */
void deferred_exit(struct deferred *deferred);

static inline void deferred_ask(struct deferred *deferred)
{
	irq_work_queue(&deferred->interrupt);
}

#endif
