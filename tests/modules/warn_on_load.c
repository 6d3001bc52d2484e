// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes the kernel warn, to show that the guests' rig notices. */
#include <linux/module.h>

static int __init warn_on_load_init(void)
{
	WARN(1, "a test asked for this\n");
	return 0;
}
module_init(warn_on_load_init);

MODULE_DESCRIPTION("Warns when it is loaded");
MODULE_LICENSE("GPL");
