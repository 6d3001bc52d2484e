# SPDX-License-Identifier: GPL-2.0-or-later
# The tests and the linters. docs/testing.md says what each target covers.

JOBS ?= $(shell nproc)
# For a sub-make, unless the user's own -j reaches it.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))
PYTEST ?= /usr/bin/python3 -m pytest
RESULTS := $(BUILD)/results

# A suite's failure does not stop the run; tools/count-results has the last word.
$(RESULTS)/%.tap: $(BUILD)/tests/%_test
	$(Q)CK_DEFAULT_TIMEOUT=120 CK_TAP_LOG_FILE_NAME=$@ $< || \
		grep -qs '^not ok' $@ || echo "not ok - $< failed outside its tests" >>$@

$(RESULTS)/%.replay.tap: $(BUILD)/tests/%_replay
	$(Q)$< tests/fuzz/corpus/$*/* >$@ || echo "not ok - $< failed on its corpus" >>$@

# $(call run_tests,PYTEST_ARGUMENTS)
define run_tests
$(Q)rm -rf $(RESULTS) && mkdir -p $(RESULTS)
+$(Q)$(MAKE) $(PARALLEL) all $(patsubst tests/unit/%_test.c,$(RESULTS)/%.tap,$(UNIT_SOURCES)) \
	$(FUZZ_NAMES:%=$(RESULTS)/%.replay.tap)
$(Q)$(PYTEST) -q -n $(JOBS) --dist loadgroup --junitxml=$(RESULTS)/pytest.xml $1; \
	tools/count-results $(RESULTS) $$?
endef
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)

.PHONY: check check-quick
check-quick:
	$(call run_tests,-m 'not guest')

check:
	$(Q)tools/install-packages
	$(Q)$(MAKE) $(PARALLEL) TARGET=armhf
	$(Q)$(MAKE) $(PARALLEL) TARGET=arm64
	$(Q)$(MAKE) $(PARALLEL) modules-armv6-6.1
	$(call run_tests)
