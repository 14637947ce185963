/* What a source of names says about an address. */
#pragma once

#include "clr/code/managed_code.h"
#include "clr/metadata/method_name.h"

struct found_code {
	struct managed_code code;  /* without its id, name and module */
	uint64_t low, high;	   /* the addresses that have the same answer */
	bool may_change;	   /* the runtime can free this code, or put other code here */
	uint64_t header, body;	   /* in a code heap: the method's record, and its first byte */
	struct method_text method; /* its name is empty if unknown */
};

static inline void found_code__set(struct found_code *found, enum managed_kind kind, uint64_t low,
				   uint64_t high)
{
	found->code = (struct managed_code){
		.kind = kind,
		.start = low,
		.size = kind == MANAGED_STUB ? 0 : high - low,
		.tier = kind == MANAGED_READY_TO_RUN ? "ready_to_run" : NULL,
	};
	found->low = low;
	found->high = high;
	found->may_change = false;
	method_text__clear(&found->method);
}
