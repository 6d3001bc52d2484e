// SPDX-License-Identifier: GPL-2.0-or-later
/* Two functions under the symbols that rustc gives them, so that the tests need no rustc. */
int legacy(int x) __asm__("_ZN7kitchen3Jar4seal17h5d2f3a9c81b7e640E");
int current(int x) __asm__("_RNvMCs4fqI2P2rA04_7kitchenNtB2_3Jar4stir");

int legacy(int x)
{
	return x + 1;
}

int current(int x)
{
	return x * 3;
}
