/* All the pending async calls of a process. The heap is searched only for where to start. */
#pragma once

#include "clr/library/async/chains.h"

/*
 * Adds every chain, or with NULL @chains only the reader's links. Returns 0, or an error for
 * heap_search__explain().
 */
int pending_calls__read(struct async_reader *reader, struct async_chains *chains);
