/* Who can complete a task that has no work of its own, such as that of a TaskCompletionSource. */
#pragma once

#include "clr/library/async/chains.h"
#include "clr/walk/walk.h"

/*
 * For each chain that @matters and has WAITS_FOR_TASK, finds what holds the means to complete that
 * task, or that nothing does. It walks the whole heap, and only if there is such a chain.
 */
void completers__find(struct async_reader *reader, struct async_chains *chains,
		      struct walk_options options,
		      bool (*matters)(const struct async_reader *reader,
				      const struct async_chains *chains,
				      const struct async_chain *chain));
