/* What the heap pane shows, worked out once for each look and not for each frame. */
#pragma once

#include "user/analyze/heap_history.h"

struct heap_row {
	uint64_t key; /* the same from one look to the next */
	bool is_holder;
	char *text;
	int64_t bytes, count;
	int64_t growth_bytes; /* or GROWTH_UNKNOWN */
};

/* All zeroes is what there is before the first look. */
struct heap_rows {
	char *headline;
	char *warning; /* all of them in one text, or NULL */
	VEC(struct heap_row) all;
};

void heap_rows__update(struct heap_rows *rows, const struct heap_history *history);
struct heap_rows heap_rows__copy(const struct heap_rows *rows);
void heap_rows__free(struct heap_rows *rows);
