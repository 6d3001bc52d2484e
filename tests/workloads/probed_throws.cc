// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Functions with frames of many sizes call each other, throw and catch at random. It prints the
 * calls that it made: caller, callee and count.
 */
#include <cstdio>

#define UNPROBED __attribute__((no_instrument_function))
#define COUNT 6
#define DEPTH_MAX 7

static unsigned int calls[COUNT + 1][COUNT], state = 1;

static UNPROBED unsigned int pick(unsigned int count)
{
	state = state * 1103515245 + 12345;
	return (state >> 16) % count;
}

extern "C" {
typedef void function(int caller, int depth);
function f0, f1, f2, f3, f4, f5;
}

static function *const functions[COUNT] = { f0, f1, f2, f3, f4, f5 };

#define DEFINE(self, size) \
	void f##self(int caller, int depth) \
	{ \
		volatile char room[size]; \
\
		room[0] = 0; \
		calls[caller][self]++; \
		for (int i = pick(4); i && depth < DEPTH_MAX; i--) { \
			if (pick(2)) { \
				functions[pick(COUNT)](self, depth + 1); \
				continue; \
			} \
			try { \
				functions[pick(COUNT)](self, depth + 1); \
			} catch (int) { \
			} \
		} \
		if (!pick(3)) \
			throw 1; \
	}

DEFINE(0, 1)
DEFINE(1, 24)
DEFINE(2, 72)
DEFINE(3, 200)
DEFINE(4, 700)
DEFINE(5, 3000)

extern "C" {
static __attribute__((noinline)) void fail()
{
	throw 1;
}

static __attribute__((noinline)) void recover()
{
}

static inline __attribute__((always_inline)) void catcher()
{
	try {
		fail();
	} catch (int) {
		recover();
	}
}

static __attribute__((noinline)) void host()
{
	catcher();
}
}

int main()
{
	host();
	for (int round = 0; round < 2000; round++) {
		try {
			functions[pick(COUNT)](COUNT, 0);
		} catch (int) {
		}
	}
	for (int callee = 0; callee < COUNT; callee++) {
		printf("main f%d %u\n", callee, calls[COUNT][callee]);
		for (int caller = 0; caller < COUNT; caller++)
			printf("f%d f%d %u\n", caller, callee, calls[caller][callee]);
	}
}
