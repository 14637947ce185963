/*
 * A tally whose keys also have numbers over time, with exact sums. Each event has a cell of its own
 * until there are too many; then time is cut into ever wider bins. When there are too many keys,
 * the lightest lose detail until they coincide: their name, then the frames between their leaf
 * and their root, then their leaf, and at last their process.
 */
#pragma once

#include "user/model/event.h"
#include "user/model/tally.h"

enum bin_rule {
	BIN_SUM,
	BIN_MAX,
	BIN_OF_PEAK, /* from the event that gave the first BIN_MAX column its value */
};

struct bin_column {
	const char *name;
	enum bin_rule rule;
};

struct bin_layout {
	/* Ends in one without a name. The first is a sum, which is the weight of a key. */
	const struct bin_column *columns;
	size_t key_limit;
	size_t cell_limit; /* twice @key_limit or more, or 0 for one cell to each key */
};

struct cell {
	int64_t start, end; /* of the events in it */
	int64_t values[];   /* UNKNOWN if no event knew it */
};

struct series {
	struct tally_entry entry; /* its key has no detail, and never loses its id */
	int64_t merged_weight;	  /* the part that came from keys which lost detail */
	size_t count, capacity;
	bool is_disordered;
	char *cells;
	int64_t first_cell[]; /* where @cells points until there are two, as most never have */
};

struct bins {
	struct bin_layout layout;
	size_t columns;
	int64_t width_ns; /* 0 while each event has its cell */
	struct tally series;
	size_t cells, frames;
};

#define bins_for_each(item, bins) tally_for_each(struct series, item, &(bins)->series)

struct bins bins__make(struct bin_layout layout);
void bins__free(struct bins *bins);

/* @values has one for each column. */
void bins__add(struct bins *bins, struct tally_key key, struct time_span when,
	       const int64_t *values);
/* Lowers the limit on keys to half of their present number. */
void bins__halve_keys(struct bins *bins);
/* Puts the cells of each series in the order of time. */
void bins__settle(struct bins *bins);

struct cell *bins__cell(const struct bins *bins, const struct series *series, size_t index);
int64_t bins__merged_weight(const struct bins *bins);
