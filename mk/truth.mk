# SPDX-License-Identifier: GPL-2.0-or-later
# The stepper of the truth test, and the score against compilers' tables (docs/unwinding.md).

TRUTH_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/truth/*.c))

$(BUILD)/tests/truth: $(TRUTH_OBJECTS) $(BUILD)/obj/libopscope.a
	$(link) $(shell $(PKG_CONFIG) --libs unicorn)

-include $(TRUTH_OBJECTS:.o=.d)

.PHONY: score
score: all
	$(Q)cd tests && /usr/bin/python3 -m support.score_corpus $(SCORE_FLAGS)
