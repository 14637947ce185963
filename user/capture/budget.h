/* Backing off when clrbpf itself uses too much CPU: first fewer stacks, then counts only. */
#pragma once

#include "base/util.h"

enum detail {
	DETAIL_FULL,
	DETAIL_FEWER_STACKS,
	DETAIL_COUNTS_ONLY,
};

/* Zeroes, and a share, to begin with. */
struct budget {
	double share; /* of one core */
	enum detail detail;
	int seconds_over, seconds_under;
	int patience; /* quiet seconds before trying more detail again */
};

/* Takes the share of a core that the last second used. True if the detail has changed. */
bool budget__review(struct budget *budget, double used);

struct capture;

/* Sets the kernel's limits, and reports any change. Call it at the start, then every second. */
void budget__enforce(struct capture *capture);
