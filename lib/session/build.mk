# SPDX-License-Identifier: GPL-2.0-or-later
# For CRC-32. libelf needs it anyway.
PACKAGES += zlib
