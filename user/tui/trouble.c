#include "user/tui/trouble.h"

#include <math.h>

#define NEVER INFINITY

const struct trouble troubles[] = {
	{ FIGURE_MEMORY_SHARE, UNIT_PERCENT, 90, 97, "memory", "memory at ", "% of its limit" },
	{ FIGURE_PAUSED, UNIT_PERCENT, 5, 20, "gc", "paused for GC ", "% of the time" },
	{ FIGURE_LONGEST_PAUSE, UNIT_DURATION, 200 * NS_PER_MS, NS_PER_SEC, "pause", "a pause of ",
	  "" },
	{ FIGURE_THROTTLED, UNIT_PERCENT, 10, 30, "throttled", "throttled ", "% of the time" },
	{ FIGURE_CPU_SHARE, UNIT_PERCENT, 90, NEVER, "cpu", "using ", "% of the CPU it can have" },
	{ FIGURE_EXCEPTIONS, UNIT_RATE, 100, 1000, "exceptions", "", " exceptions a second" },
	{ FIGURE_LOCK_WAIT, UNIT_DURATION, 500 * NS_PER_MS, 2 * NS_PER_SEC, "locks", "",
	  " of lock waits a second" },
	{ FIGURE_POOL_GROWTH, UNIT_COUNT, 5, 10, "pool", "",
	  " more pool workers in 10 s with CPU to spare" },
	{ FIGURE_JIT_SHARE, UNIT_PERCENT, 20, NEVER, "jit", "compiling ", "% of the time" },
	{ 0 },
};

enum trouble_level trouble__level(enum figure figure, double value)
{
	for (const struct trouble *trouble = troubles; trouble->word; trouble++)
		if (trouble->figure == figure && value >= trouble->warning)
			return value >= trouble->alarm ? TROUBLE_ALARM : TROUBLE_WARNING;
	return TROUBLE_NONE;
}
