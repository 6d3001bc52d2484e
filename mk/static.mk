# SPDX-License-Identifier: GPL-2.0-or-later
# make static: one small, stripped file that needs no library on the board.

# Off unless asked for: a board seldom disassembles, and libdebuginfod cannot be linked statically.
STATIC_FEATURES := $(foreach name,CAPSTONE DEBUGINFOD,\
	$(if $(filter-out file undefined,$(firstword $(origin $(name)))),,$(name)=0))

.PHONY: static
static:
	$(Q)$(MAKE) $(STATIC_FEATURES) BUILD=$(BUILD)/static STATIC=$(BUILD)/opscope-static \
		CFLAGS='$(CFLAGS) -fno-pie -ffunction-sections -fdata-sections' $(BUILD)/opscope-static

ifdef STATIC
$(STATIC): ALL_LDFLAGS += -static -no-pie -s -Wl,--gc-sections
$(STATIC): ALL_LDLIBS = -Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) \
	$(LIBRARIES) $(LDLIBS) -Wl,--end-group
$(STATIC): $(COMMAND_OBJECTS) $(BUILD)/obj/libopscope.a
	$(link)
endif
