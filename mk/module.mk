# SPDX-License-Identifier: GPL-2.0-or-later
# make module: $(MODULE_BUILD)/kernel/opscope.ko for the kernel in KERNEL_SRC.
# ARCH, CROSS_COMPILE and Kbuild's other variables reach it as they are.

KERNEL_SRC ?= /lib/modules/$(shell uname -r)/build
MODULE_BUILD ?= build/module

# Kbuild writes beside the sources before Linux 6.13, so it is given a folder of links to them.
define kbuild
@test -f $(KERNEL_SRC)/Makefile || { \
	echo "no kernel in $(KERNEL_SRC): install its headers, or set KERNEL_SRC" >&2; exit 1; }
@mkdir -p $(MODULE_BUILD)/$1
$(Q)find $(MODULE_BUILD)/$1 -xtype l -delete
$(Q)cp -rsf "$(CURDIR)/$1/." $(MODULE_BUILD)/$1
+$(Q)$(MAKE) -C $(KERNEL_SRC) M="$(abspath $(MODULE_BUILD)/$1)" \
	$(if $(WERROR),KCFLAGS="$(KCFLAGS) -Werror") modules
endef

.PHONY: module test-modules
module:
	$(call kbuild,kernel)

test-modules:
	$(call kbuild,tests/modules)

# make modules-armv7-6.1: both, for one of the kernels that tools/debian-kernel knows.
MODULES_BUILD ?= build/modules
MODULE_GOALS := $(if $(wildcard kernel/Kbuild),module) \
	$(if $(wildcard tests/modules/Kbuild),test-modules)
modules-%:
	+$(Q)variables=$$(tools/debian-kernel $*) && \
		eval "$(MAKE) $$variables MODULE_BUILD=$(MODULES_BUILD)/$* $(MODULE_GOALS)"
