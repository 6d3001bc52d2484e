# SPDX-License-Identifier: GPL-2.0-or-later
# make static: one file that needs no library on the board.

.PHONY: static
static: $(BUILD)/opscope-static

$(BUILD)/opscope-static: $(COMMAND_OBJECTS) $(BUILD)/obj/libopscope.a
	$(call say,LD,$@)
	$(Q)$(CC) -static $(TARGET_CFLAGS) $(CFLAGS) $(ALL_LDFLAGS) -Wl,--gc-sections -o $@ $^ \
		-Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) \
		$(LIBRARIES) $(LDLIBS) -Wl,--end-group
