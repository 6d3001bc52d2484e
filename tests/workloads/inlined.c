// SPDX-License-Identifier: GPL-2.0-or-later
/* For --inline. Each MARK is a symbol at an instruction, by which a test finds its address. */
#define MARK(name) asm volatile(".globl " #name "\n" #name ": nop")

static inline __attribute__((always_inline)) void pinch(void)
{
	MARK(in_pinch);
}

static inline __attribute__((always_inline)) void season(void)
{
	MARK(in_season);
	pinch();
}

int main(void)
{
	MARK(in_main);
	season();
	return 0;
}
