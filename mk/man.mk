# SPDX-License-Identifier: GPL-2.0-or-later
# The man pages: docs/man/*.in, with their options filled in from the tables in the sources.
# The tables are read through the preprocessor, since a cross build cannot run --help.

MAN_TEMPLATES := $(wildcard docs/man/*.in)
MAN_PAGES := $(MAN_TEMPLATES:docs/man/%.in=$(BUILD)/man/%) $(wildcard docs/man/*.[1-8])
OPTION_SOURCES := $(shell grep -lE 'struct poptOption|\.help = ' $(filter cli/% report/views/%,$(SOURCES)))

all: $(MAN_PAGES)

# An object is newer than every header that its source includes.
$(BUILD)/man/options.txt: docs/man/read-tables.awk $(OPTION_SOURCES:%.c=$(BUILD)/obj/%.o)
	$(call say,GEN,$@)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -E $(OPTION_SOURCES) >$@.i
	$(Q)awk -f $< $@.i >$@ && rm $@.i

$(BUILD)/man/%: docs/man/%.in docs/man/fill-page.awk $(BUILD)/man/options.txt
	$(Q)awk -f docs/man/fill-page.awk $(BUILD)/man/options.txt $< >$@
