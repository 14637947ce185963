/* System.Threading.Lock, of .NET 9 and later. From 11 on every Monitor is one. */
#pragma once

#include "clr/heap/object.h"

/* How often a thread has had to wait for one. It needs no window between collections. */
int64_t locks__contention_count(struct clr_query *query);
/* Where that 64-bit count is, for good; 0 until the type is first used. */
uint64_t locks__contention_count_address(struct clr_query *query);
/* Where in a Lock the managed id of its owner is; 0 until the type is loaded. */
uint32_t locks__owner_offset(struct clr_query *query);
