# SPDX-License-Identifier: GPL-2.0-or-later
"""The rows of `make bench`. Each runs in a scratch directory of its own."""
