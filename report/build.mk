# SPDX-License-Identifier: GPL-2.0-or-later
# DEMANGLE=0 builds without libiberty: C++ and Rust names then stay mangled.
DEMANGLE ?= 1
ifeq ($(DEMANGLE),1)
FEATURE_FLAGS += -DHAVE_LIBIBERTY
LIBRARIES += -liberty
endif
