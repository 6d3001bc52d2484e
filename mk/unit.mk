# SPDX-License-Identifier: GPL-2.0-or-later
# Check suites: each tests/unit/NAME_test.c is a program, run by `make unit-NAME`.

UNIT_NAMES := $(patsubst tests/unit/%_test.c,%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/support/*.c))

$(BUILD)/tests/%_test: $(BUILD)/obj/tests/unit/%_test.o $(UNIT_SUPPORT) $(BUILD)/obj/libopscope.a
	$(link) $(shell $(PKG_CONFIG) --libs check)

.PHONY: unit $(UNIT_NAMES:%=unit-%)
unit: $(UNIT_NAMES:%=unit-%)
$(UNIT_NAMES:%=unit-%): unit-%: $(BUILD)/tests/%_test
	$(Q)CK_DEFAULT_TIMEOUT=120 $<

-include $(wildcard $(BUILD)/obj/tests/unit/*.d $(BUILD)/obj/tests/unit/support/*.d)
