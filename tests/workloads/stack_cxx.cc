// SPDX-License-Identifier: GPL-2.0-or-later
// Works in a destructor while an exception unwinds, under a virtual call and a handler.
#include <ctime>
#include <stdexcept>

#ifndef CASE_NS
#define CASE_NS 150000000
#endif

static volatile unsigned int sink;

extern "C" __attribute__((noipa)) void leaf()
{
	for (int i = 0; i < 200000; i++)
		sink = sink + i;
}

struct Guard {
	~Guard()
	{
		leaf();
	}
};

struct Task {
	virtual void run();
};

extern "C" __attribute__((noipa)) void fail()
{
	Guard guard;

	throw std::runtime_error("failed");
}

void Task::run()
{
	try {
		fail();
	} catch (const std::exception &) {
		sink = 0;
	}
}

extern "C" __attribute__((noipa)) void dispatch(Task *task)
{
	for (std::clock_t end = std::clock() + CASE_NS / 1000; std::clock() < end;)
		task->run();
}

int main()
{
	Task task;

	dispatch(&task);
	return 0;
}
