/* EVENT_LOST, summed by what was lost and why, so that a result can say what it lacks. */
#pragma once

#include "base/vec.h"
#include "user/model/event.h"

/* The gaps of one process, or of the capture as a whole. */
struct loss_share {
	const struct process *process;
	int64_t gaps, duration_ns;
};

struct loss {
	char *what, *reason;
	int64_t count; /* 0 if never known */
	VEC(struct loss_share) shares;
	bool has_more_shares;
};

/* All zeroes is empty. */
struct losses {
	VEC(struct loss) all;
};

/* @process may be NULL. */
void losses__add(struct losses *losses, const struct process *process,
		 const struct lost_event *lost);
void losses__free(struct losses *losses);

/* True if it was left out on purpose. */
bool loss__is_sampling(const struct loss *loss);
/* "Lost: samples (1,204) in Shop (4242): the ring buffer was full." Free the result. */
char *loss__describe(const struct loss *loss);
