# SPDX-License-Identifier: GPL-2.0-or-later
# DEMANGLE=0 builds without libiberty: C++ and Rust names then stay mangled.
DEMANGLE ?= 1
ifeq ($(DEMANGLE),1)
FEATURE_FLAGS += -DHAVE_LIBIBERTY
LIBRARIES += -liberty
endif

# Capstone takes milliseconds to load, so it is opened only when needed.
# CAPSTONE=0 lists instructions as words.
CAPSTONE ?= 1
ifeq ($(CAPSTONE),1)
FEATURE_FLAGS += -DHAVE_CAPSTONE
LIBRARIES += -ldl
endif

PACKAGES += zlib

# PAGE=0 builds without --format=html, and so without dygraphs.
PAGE ?= 1
DYGRAPHS ?= /usr/share/javascript/dygraphs/dygraph.min.js
PAGE_MODULES := $(addprefix report/page/web/,$(addsuffix .js,dom table data dimensions model \
	command legend plot activity flame_layout flame functions detail waits calls recording main))
ifeq ($(PAGE),1)
FEATURE_FLAGS += -DHAVE_PAGE
$(BUILD)/obj/report/page/page.o tidy/report/page/page.c: | $(BUILD)/report/page/template.inc
endif

$(BUILD)/report/page/template.inc: report/page/assemble $(DYGRAPHS) \
		$(PAGE_MODULES) $(addprefix report/page/web/,page.html page.css dygraphs-licence.txt)
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)report/page/assemble $(DYGRAPHS) $(PAGE_MODULES) > $@

$(DYGRAPHS):
	$(if $(wildcard $@),,$(error $@ is missing: install libjs-dygraphs, name it with DYGRAPHS=, or build with PAGE=0))

# Every file of report/views/ is a view.
GENERATED += $(BUILD)/report/views/list.inc
VIEW_LIST := $(patsubst report/views/%.c,VIEW(%),$(sort $(wildcard report/views/*.c)))
$(BUILD)/report/views/list.inc: FORCE
	@mkdir -p $(@D)
	@echo '$(VIEW_LIST)' | cmp -s - $@ || echo '$(VIEW_LIST)' >$@
