/* Follows a snapshot from its leaf to its root. */
#pragma once

#include "user/stack/sites.h"
#include "user/stack/unwinder.h"

struct walk {
	const struct site *sites[STACK_DEPTH_LIMIT]; /* leaf first */
	size_t depth;
	bool is_whole;
};

void walk__run(struct walk *walk, struct sites *sites, const struct stack_snapshot *snapshot);
