# SPDX-License-Identifier: GPL-2.0-or-later
# DEMANGLE=0 builds without libiberty: C++ and Rust names then stay mangled.
DEMANGLE ?= 1
ifeq ($(DEMANGLE),1)
FEATURE_FLAGS += -DHAVE_LIBIBERTY
LIBRARIES += -liberty
endif

# Capstone and libdebuginfod take milliseconds to load, so they are opened only when needed.
# CAPSTONE=0 lists instructions as words; DEBUGINFOD=0 ignores DEBUGINFOD_URLS.
CAPSTONE ?= 1
DEBUGINFOD ?= 1
ifeq ($(CAPSTONE),1)
FEATURE_FLAGS += -DHAVE_CAPSTONE
endif
ifeq ($(DEBUGINFOD),1)
FEATURE_FLAGS += -DHAVE_DEBUGINFOD
endif
ifneq ($(filter 1,$(CAPSTONE) $(DEBUGINFOD)),)
LIBRARIES += -ldl
endif

PACKAGES += zlib
