/* EVENT_LOST, summed by what was lost and why, so that a result can say what it lacks. */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

struct loss {
	char *what, *reason;
	int64_t gaps;
	int64_t count, duration_ns; /* 0 if never known */
};

/* All zeroes is empty. */
struct losses {
	VEC(struct loss) all;
};

void losses__add(struct losses *losses, const struct lost_event *lost);
void losses__free(struct losses *losses);

/* "Lost: samples (1,204): the ring buffer was full." Free the result. */
char *loss__describe(const struct loss *loss);
