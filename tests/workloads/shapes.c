// SPDX-License-Identifier: GPL-2.0-or-later
/* Functions with every shape of frame that compilers make, for the truth test to step through. */
#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHAPE static __attribute__((noinline))
#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct wide {
	int values[9];
};

static volatile int seed = 3;

SHAPE int leaf(int x)
{
	return x * seed + 1;
}

SHAPE int tail_call(int x)
{
	return leaf(x + 2);
}

static int (*volatile pointer)(int) = tail_call;

SHAPE int indirect_tail_call(int x)
{
	return pointer(leaf(x));
}

SHAPE int shrink_wrapped(int x)
{
	if (x % 3 == 0)
		return x;
	return leaf(x) + leaf(x + 1) * x;
}

SHAPE int conditional(int x, int y)
{
	if (x > y)
		return leaf(y);
	return x < 4 ? y - x : x + 7;
}

SHAPE int table(int x)
{
	switch (x % 9) {
	case 0:
		return leaf(x) + 1;
	case 1:
		return tail_call(x);
	case 2:
		return 0x12345678;
	case 3:
		return shrink_wrapped(x) * 5;
	case 4:
		seed = 3;
		return 4;
	case 5:
		return leaf(leaf(x));
	case 7:
		return conditional(x, 20) - 2;
	default:
		return -1;
	}
}

SHAPE int interpreter(const unsigned char *code)
{
	static const void *const operations[] = { &&stop, &&add, &&call };
	int total = 0;

	goto *operations[*code++];
add:
	total += seed;
	goto *operations[*code++];
call:
	total = leaf(total);
	goto *operations[*code++];
stop:
	return total;
}

SHAPE int variadic(int count, ...)
{
	va_list arguments;
	int total = 0;

	va_start(arguments, count);
	while (count--)
		total += leaf(va_arg(arguments, int));
	va_end(arguments);
	return total;
}

SHAPE int by_value(int x, struct wide wide)
{
	ESCAPE(&wide);
	return leaf(wide.values[x % 9]);
}

SHAPE int dynamic_frame(int x)
{
	int total = 0;

	for (int i = 1; i < 3; i++) {
		char *bytes = alloca(x * i + 8);

		ESCAPE(bytes);
		total += leaf(i);
	}
	return total;
}

SHAPE int variable_array(int x)
{
	int values[x + 1];

	values[x] = dynamic_frame(x);
	ESCAPE(values);
	return values[x];
}

#define LARGE_FRAME(name, size) \
	SHAPE int name(int x) \
	{ \
		char bytes[size]; \
		ESCAPE(bytes); \
		return leaf(x) + 1; \
	}
LARGE_FRAME(frame_of_1k, 1100)
LARGE_FRAME(frame_of_5k, 5004)
LARGE_FRAME(frame_of_70k, 70004)

SHAPE int realigned(int x)
{
	_Alignas(64) int values[4] = { x };

	ESCAPE(values);
	return leaf(values[0]) + 1;
}

SHAPE int realigned_and_dynamic(int x)
{
	_Alignas(64) int values[4] = { x };
	char *bytes = alloca(x + 8);

	ESCAPE(values);
	ESCAPE(bytes);
	return leaf(values[0]) + 1;
}

SHAPE double floating(double x, double y)
{
	double first = x * 1.25 + leaf(1), second = y * 3.5 + leaf(2);

	return first * leaf(3) + second * leaf(4) + x * y;
}

/* Needs so many registers that the link register becomes one of them. */
SHAPE unsigned int crowded_leaf(const volatile unsigned int *in)
{
	unsigned int a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6];
	unsigned int h = in[7], i = in[8], j = a ^ i, k = b ^ h, l = c ^ g;

	for (int round = seed; round; round--) {
		a += b * l, b ^= c + k, c += d * j, d ^= e + i, e += f * h, f ^= g + a;
		g += h * b, h ^= i + c, i += j * d, j ^= k + e, k += l * f, l ^= a + g;
	}
	return a + b + c + d + e + f + g + h + i + j + k + l;
}

SHAPE int recursive(int depth)
{
	return depth < 2 ? leaf(depth) : recursive(depth - 1) ^ recursive(depth - 2) * 3;
}

static int compare(const void *a, const void *b)
{
	return leaf(*(const int *)a % 1000) - leaf(*(const int *)b % 1000);
}

/*
 * On 32-bit ARM, Clang saves no return address in a function that cannot return, so nothing could
 * walk past it. That is why little runs below this one, and why main() seems able to return.
 */
SHAPE __attribute__((noreturn)) void finish(int status)
{
	_Exit(leaf(status) != 1);
}

SHAPE int formatted(unsigned int total)
{
	char text[64];

	snprintf(text, sizeof(text), "%u %g", total, total / 7.0);
	return strtoul(text, NULL, 10) != total;
}

SHAPE int checked(int x)
{
	if (x < 0)
		abort();
	return (long long)x * 1000003 / (seed + 4LL) % 100;
}

int main(void)
{
	struct wide wide = { { 9, 4, 7, 1, 8, 2, 6, 3, 5 } };
	unsigned int total = 0;

	for (int x = seed - 3; x < 100; x++) {
		total += indirect_tail_call(x) + shrink_wrapped(x) + conditional(x, 9) + table(x);
		total += interpreter((const unsigned char *)"\1\2\1") + variadic(5, x, 1, 2, 3, 4);
		total += by_value(x, wide) + variable_array(x) + checked(x) + recursive(x % 5);
		total += frame_of_1k(x) + frame_of_5k(x) + frame_of_70k(x);
		total += realigned(x) + realigned_and_dynamic(x) + (int)floating(x, seed);
		total += crowded_leaf((unsigned int *)wide.values);
	}
	qsort(wide.values, 9, sizeof(int), compare);
	if (seed)
		finish(formatted(total));
	return 1;
}
