# SPDX-License-Identifier: GPL-2.0-or-later
# Programs that write sessions without recording: large ones for benchmarks, exact ones for tests.

SESSION_MAKERS := $(BUILD)/bench/synthesize_session $(BUILD)/tests/sessions/write_session

$(SESSION_MAKERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/libopscope.a
	$(call say,LD,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(TARGET_CFLAGS) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(ALL_LDLIBS)

-include $(SESSION_MAKERS:$(BUILD)/%=$(BUILD)/obj/%.d)
