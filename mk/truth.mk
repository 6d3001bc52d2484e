# SPDX-License-Identifier: GPL-2.0-or-later
# The stepper of the truth test (docs/unwinding.md).

TRUTH_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/truth/*.c))

$(BUILD)/tests/truth: $(TRUTH_OBJECTS) $(BUILD)/obj/libopscope.a
	$(link) $(shell $(PKG_CONFIG) --libs unicorn)

-include $(TRUTH_OBJECTS:.o=.d)
