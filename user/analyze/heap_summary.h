/* What every view says of a look at a heap, and of its growth since an earlier one. */
#pragma once

#include "base/json.h"
#include "base/units.h"
#include "user/model/heap_look.h"

/* Growth has a sign, so UNKNOWN will not do. */
#define GROWTH_UNKNOWN INT64_MIN

/* Each field is GROWTH_UNKNOWN unless both looks know it. */
struct heap_growth {
	int64_t count, bytes, all_count, all_bytes;
};

struct heap_type_row {
	struct heap_type_event now; /* zeroes for a type that has vanished */
	struct heap_growth growth;
	/* What to show: of reachable objects, or with garbage where a census knows no better. */
	int64_t count, bytes, growth_count, growth_bytes;
};

static inline bool heap_type_row__has_changed(const struct heap_type_row *row)
{
	return row->growth_bytes != GROWTH_UNKNOWN && (row->growth_bytes || row->growth_count);
}

typedef VEC(struct heap_type_row) heap_type_rows;

/* It points into the looks. */
struct heap_summary {
	const struct heap_look *look, *before; /* @before may be NULL */
	bool is_census;			       /* so sizes include garbage */
	bool growth_has_garbage;	       /* either look is a census */
	bool compares_holders;		       /* else @growing is empty */

	struct heap_growth growth;
	struct heap_holders largest, growing;
	heap_type_rows types;	      /* largest first */
	heap_type_rows changed_types; /* those known to have changed, most growth first */
	VEC(char *) warnings;	      /* a sentence on each way in which this is not the whole */
};

/* Both looks must be complete. It lists at most @holder_limit holders of each kind. */
struct heap_summary heap_summary__make(const struct heap_look *look, const struct heap_look *before,
				       size_t holder_limit);
void heap_summary__free(struct heap_summary *summary);

/* "1.20GiB reachable in 24,000 objects, 3.00MiB of garbage, 1.00MiB free". Free the result. */
char *heap_summary__headline(const struct heap_summary *summary);
/* "+20.0MiB and +400 objects reachable". Needs @before. Free the result. */
char *heap_summary__growth_headline(const struct heap_summary *summary);

/* With a sign; "?" for GROWTH_UNKNOWN. */
struct short_text heap_growth__bytes(int64_t bytes);
struct short_text heap_growth__count(int64_t count);
/* Null for GROWTH_UNKNOWN. */
void heap_growth__json(struct json *json, const char *key, int64_t growth);
