# SPDX-License-Identifier: GPL-2.0-or-later
# libdebuginfod takes milliseconds to load, so it is opened only when needed.
# DEBUGINFOD=0 ignores DEBUGINFOD_URLS.
DEBUGINFOD ?= 1
ifeq ($(DEBUGINFOD),1)
FEATURE_FLAGS += -DHAVE_DEBUGINFOD
LIBRARIES += -ldl
endif
