# SPDX-License-Identifier: GPL-2.0-or-later

# libpfm4 ships no pkg-config file.
LIBRARIES += -lpfm

EVENT_TABLES := $(addprefix $(BUILD)/events/,\
	cores.inc architected.inc implementation.inc aliases.inc metrics.inc)
GENERATED += $(EVENT_TABLES)

$(BUILD)/events/%.inc: events/tables/%.txt events/tables/embed.awk
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)awk -f events/tables/embed.awk $< > $@
