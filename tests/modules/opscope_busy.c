// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Burns CPU in opscope_busy_spin(), in the task that asks:
 *	echo MILLISECONDS > /sys/module/opscope_busy/parameters/burn_ms
 * On 32-bit ARM, burn_in_assembly_ms does so in code that the kernel cannot unwind.
 */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/time64.h>

#define BURN_MS_MAX 60000
#define SPINS 200000

#ifdef CONFIG_ARM_UNWIND
/* It comes first in the module, as the assembly of the kernel's ciphers does. */
void opscope_busy_assembly(int spins);
asm(".pushsection .text\n"
    ".type opscope_busy_assembly, %function\n"
    "opscope_busy_assembly: subs r0, r0, #1\n"
    "bne opscope_busy_assembly\n"
    "bx lr\n"
    ".size opscope_busy_assembly, . - opscope_busy_assembly\n"
    ".popsection");

/* Its entry restores a register of NEON's, as those of RAID-6 do. */
void opscope_busy_neon(int spins);
asm(".pushsection .text\n"
    ".type opscope_busy_neon, %function\n"
    "opscope_busy_neon: .fnstart\n"
    ".unwind_raw 0, 0xc9, 0x80\n"
    "nop\n"
    "1: subs r0, r0, #1\n"
    "bne 1b\n"
    "bx lr\n"
    ".fnend\n"
    ".size opscope_busy_neon, . - opscope_busy_neon\n"
    ".popsection");
#else
#define opscope_busy_assembly(spins) opscope_busy_spin()
#define opscope_busy_neon(spins) opscope_busy_spin()
#endif

static noinline void opscope_busy_spin(void)
{
	for (int i = 0; i < SPINS; i++)
		barrier();
}

static int opscope_busy_burn(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms;

	if (kstrtouint(text, 10, &ms) || ms > BURN_MS_MAX)
		return -EINVAL;

	/* The task's own time, which advances at each tick: others may take most of the clock's. */
	u64 end = current->se.sum_exec_runtime + (u64)ms * NSEC_PER_MSEC;

	while (current->se.sum_exec_runtime < end) {
		if (parameter->arg) {
			opscope_busy_assembly(SPINS);
			opscope_busy_neon(SPINS);
		} else {
			opscope_busy_spin();
		}
		cond_resched();
	}
	return 0;
}

static const struct kernel_param_ops burn_ops = { .set = opscope_busy_burn };
module_param_cb(burn_ms, &burn_ops, NULL, 0200);
module_param_cb(burn_in_assembly_ms, &burn_ops, (void *)&burn_ops, 0200);

MODULE_DESCRIPTION("Opscope's tests: kernel time under a known name");
MODULE_LICENSE("GPL");
