// SPDX-License-Identifier: GPL-2.0-or-later
/* A method with inlined templates, for their names. */
#include <algorithm>
#include <string>

namespace kitchen
{
struct Jar {
	int seal(const std::string &label) const;
};

__attribute__((noinline)) int Jar::seal(const std::string &label) const
{
	return std::count_if(label.begin(), label.end(), [](char c) { return c == 'x'; });
}
}

int main(int, char **argv)
{
	return kitchen::Jar().seal(argv[0]);
}
