// SPDX-License-Identifier: GPL-2.0-or-later
// Exceptions, and one timer used from a namespace, a template, a method and a lambda.
#include <stdexcept>

#include "probe/opprobe.h"

namespace shop {

struct Till {
	void open()
	{
		OPPROBE_START(sale);
	}
};

template <typename T> __attribute__((noinline)) void refuse(T amount)
{
	OPPROBE_SCOPE(refusal);
	if (amount)
		throw std::runtime_error("refused");
}

__attribute__((noinline)) void pay(int amount)
{
	refuse(amount);
}

__attribute__((noinline)) void apologise()
{
	volatile char letter[500];

	letter[0] = 0;
	(void)letter[0];
}

}

int main(int argc, char **)
{
	for (int i = 0; i < 100; i++) {
		shop::Till().open();
		try {
			shop::pay(argc);
		} catch (const std::exception &) {
			shop::apologise();
		}
		[] { OPPROBE_STOP(sale); }();
	}
}
