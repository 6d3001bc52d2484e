# SPDX-License-Identifier: GPL-2.0-or-later
# make bench [ROWS='size report']: Opscope and perf side by side. See docs/performance.md.

.PHONY: bench
bench:
	$(Q)tools/install-packages build cross guests demo bench
	$(Q)$(MAKE) $(PARALLEL) all $(BUILD)/bench/synthesize_session $(BUILD)/bench/unwind_speed
	$(Q)bench/run $(ROWS)

$(BUILD)/bench/unwind_speed: $(BUILD)/obj/bench/unwind_speed.o \
		$(BUILD)/obj/tests/unit/support/own_process.o $(BUILD)/obj/libopscope.a
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS) \
		$(shell $(PKG_CONFIG) --libs libunwind-generic)

-include $(BUILD)/obj/bench/unwind_speed.d
