# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's packages for other architectures, unpacked into a cache and never installed."""
