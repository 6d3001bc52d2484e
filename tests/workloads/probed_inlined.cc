// SPDX-License-Identifier: GPL-2.0-or-later
// Hundreds of functions that the compiler inlines into each other.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

int main()
{
	std::map<std::string, std::vector<int>> lists;

	for (int i = 0; i < 300; i++)
		lists[std::to_string(i * 7919 % 7)].push_back(i * 373 % 100);
	for (auto &list : lists)
		std::sort(list.second.begin(), list.second.end());
}
