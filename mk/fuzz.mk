# SPDX-License-Identifier: GPL-2.0-or-later
# Each tests/fuzz/NAME_fuzz.c is a libFuzzer target. `make fuzz-NAME` searches for bad inputs;
# `make replay` runs those of tests/fuzz/corpus/NAME, and needs no clang.

FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SECONDS ?= 600
FUZZ_BUILD := build/fuzz
FUZZ_PARTS := $(BUILD)/obj/tests/fuzz/%_fuzz.o $(BUILD)/obj/tests/fuzz/support.o

$(BUILD)/tests/%_fuzz: $(FUZZ_PARTS) $(BUILD)/obj/libopscope.a
	$(link) -fsanitize=fuzzer

$(BUILD)/tests/%_replay: $(FUZZ_PARTS) $(BUILD)/obj/tests/fuzz/replay.o $(BUILD)/obj/libopscope.a
	$(link)

.PHONY: fuzz replay
fuzz: $(FUZZ_NAMES:%=fuzz-%)
fuzz-%:
	$(Q)$(MAKE) $(PARALLEL) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=1 \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' $(FUZZ_BUILD)/tests/$*_fuzz
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/tests/$*_fuzz -max_total_time=$(FUZZ_SECONDS) -timeout=25 -print_final_stats=1 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/corpus/$* tests/fuzz/corpus/$*

replay: $(FUZZ_NAMES:%=replay-%)
replay-%: $(BUILD)/tests/%_replay
	$(Q)$< tests/fuzz/corpus/$*/*

-include $(wildcard $(BUILD)/obj/tests/fuzz/*.d)
