# SPDX-License-Identifier: GPL-2.0-or-later
# make demo: from a fresh Debian 12 to a profile.

.PHONY: demo
demo:
	$(Q)tools/install-packages build demo
	$(Q)$(MAKE) $(PARALLEL) all
	$(Q)tools/demo
