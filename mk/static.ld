/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Nothing throws or cancels a thread, so the libraries' unwind tables are dead weight. */
SECTIONS { /DISCARD/ : { *.a:*(.eh_frame) } } INSERT BEFORE .text;
