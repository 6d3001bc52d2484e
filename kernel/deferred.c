// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * On PREEMPT_RT the kernel reads an irq_work once more after irq_work_sync() has returned, unless
 * it has commit 91840be8f710. There is no waiting for that in the thread that runs ordinary items,
 * so ours run in the interrupt itself, which RCU waits for.
 */
#include <linux/rcupdate.h>

#include "compat.h"
#include "deferred.h"

static void run_in_thread(struct work_struct *work)
{
	struct deferred *deferred = container_of(work, struct deferred, work);

	deferred->call(deferred);
}

static void run_in_interrupt(struct irq_work *interrupt)
{
	struct deferred *deferred = container_of(interrupt, struct deferred, interrupt);

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		queue_work(system_highpri_wq, &deferred->work);
	else
		deferred->call(deferred);
}

void deferred_init(struct deferred *deferred, void (*call)(struct deferred *self))
{
	deferred->call = call;
	opscope_hard_irq_work_init(&deferred->interrupt, run_in_interrupt);
	INIT_WORK(&deferred->work, run_in_thread);
}

void deferred_exit(struct deferred *deferred)
{
	irq_work_sync(&deferred->interrupt);
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		synchronize_rcu();
		flush_work(&deferred->work);
	}
}
