# SPDX-License-Identifier: GPL-2.0-or-later
# make TARGET=arm64|armhf|armel: Debian's cross compiler, and its libraries in a cached sysroot.

TRIPLET_arm64 := aarch64-linux-gnu
TRIPLET_armhf := arm-linux-gnueabihf
TRIPLET_armel := arm-linux-gnueabi
TRIPLET := $(TRIPLET_$(TARGET))
ifeq ($(TRIPLET),)
$(error TARGET is native, arm64, armhf or armel, not '$(TARGET)'; for another toolchain set CC)
endif

ifndef SYSROOT
SYSROOT := $(shell tools/debian-tree $(TARGET) $(filter %-dev,$(file <tools/packages/build.txt)))
endif
ifeq ($(SYSROOT),)
$(error cannot unpack the libraries for $(TARGET); SYSROOT=DIR uses your own)
endif
SYSROOT_LIB := $(SYSROOT)/usr/lib/$(TRIPLET)

# The environment's tools are the host's; only the command line overrides these.
CC := $(TRIPLET)-gcc
AR := $(TRIPLET)-ar
PKG_CONFIG := env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT_LIB)/pkgconfig:$(SYSROOT)/usr/share/pkgconfig pkg-config
TARGET_CFLAGS := --sysroot=$(SYSROOT)
TARGET_LDFLAGS := --sysroot=$(SYSROOT) -L$(SYSROOT_LIB) -Wl,-rpath-link,$(SYSROOT_LIB)
