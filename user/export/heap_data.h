/* The looks at heaps in a page: the HeapData of web/holders.js. */
#pragma once

#include "user/analyze/heap_history.h"
#include "user/export/stack_table.h"

/*
 * Writes the member "heaps": the last look at each process, with its growth since its first or, if
 * @baseline is not NULL, since the one there. Call it before stack_table__write().
 */
void heap_data__write(struct json *json, const struct process_heaps *heaps,
		      const struct process_heaps *baseline, struct stack_table *stacks);
