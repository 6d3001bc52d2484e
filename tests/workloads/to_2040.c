// SPDX-License-Identifier: GPL-2.0-or-later
/* Sets the clock to a time that 32 bits cannot hold, which BusyBox's date cannot. Guests only. */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
#include <time.h>

int main(void)
{
	return clock_settime(CLOCK_REALTIME, &(struct timespec){ .tv_sec = 2208988800 }) != 0;
}
