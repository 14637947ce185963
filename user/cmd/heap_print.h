/* One look at a heap, as text or as lines of JSON. */
#pragma once

#include <stdio.h>

#include "user/analyze/heap_history.h"
#include "user/analyze/heap_summary.h"
#include "user/model/selector.h"

struct heap_printout {
	const struct heap_summary *summary;
	const struct heap_snapshot *now, *before; /* those of the summary */
	size_t top;				  /* rows of each table */
	const char *only_type;			  /* a glob for the rows of types, or NULL */
	bool with_nodes;			  /* in JSON */
};

void heap_text__print(FILE *out, const struct heap_printout *printout);
void heap_json__print(FILE *out, const struct heap_printout *printout);

static inline bool heap_printout__has_type(const struct heap_printout *printout, const char *type)
{
	return exception_type__matches(printout->only_type, type);
}
