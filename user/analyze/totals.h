/* The exact totals of one process: sums of its EVENT_COUNTERS and EVENT_THROWS. */
#pragma once

#include "base/json.h"
#include "base/vec.h"
#include "user/model/counters.h"
#include "user/model/source.h"
#include "user/model/tally.h"

/* The throws of one type and site that were at one line. */
struct throw_line {
	const struct location *location;
	int64_t count, rethrows;
};

typedef VEC(struct throw_line) throw_lines;

struct throw_total {
	const char *type, *site; /* either may be NULL */
	int64_t count, rethrows;
	const struct stack *stack; /* of one of those throws, if any had one */
	throw_lines lines; /* of a site: most frequent first, lent, and only those that are known */
};

typedef VEC(struct throw_total) throw_totals;

struct totals {
	struct counters_event
		counters; /* sums, and the peak of each level; unknown if not traced */
	int64_t rethrow_count;
	int64_t merged_throw_count; /* those that lost their site, or type too, for want of room */
	struct tally throws;	    /* by type and site */
};

void totals__init(struct totals *totals);
void totals__free(struct totals *totals);
/* Takes every event of the process. */
void totals__handle(struct totals *totals, const struct event *event);

/* Most frequent first; without @by_site, one for each type. The text is lent. Use vec__free(). */
throw_totals totals__throws(const struct totals *totals, bool by_site);

/* The fields of a summary line that belong to @subjects. With SUBJECT_USAGE, every counter. */
void totals__write_json(const struct totals *totals, uint32_t subjects, struct json *json);
