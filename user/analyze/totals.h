/* The exact totals of one process: sums of its EVENT_COUNTERS and EVENT_THROWS. */
#pragma once

#include "base/json.h"
#include "base/vec.h"
#include "user/model/event.h"
#include "user/model/source.h"

struct throw_total {
	char *type, *site; /* either may be NULL */
	int64_t count, rethrows;
	const struct stack *stack; /* of one of those throws, if any had one */
};

typedef VEC(struct throw_total) throw_totals;

/* A total is UNKNOWN until its subject has been traced. */
struct totals {
	int64_t traced_ns;
	int64_t gc_count, gc_by_generation[3], gc_pause_ns;
	int64_t jit_count, jit_ns;
	int64_t exception_count, rethrow_count;
	int64_t lock_count, lock_wait_ns;
	struct throw_entry *throws;
};

void totals__init(struct totals *totals);
void totals__free(struct totals *totals);
/* Takes every event of the process. */
void totals__handle(struct totals *totals, const struct event *event);

/* Most frequent first; without @by_site, one for each type. The text is lent. Use vec__free(). */
throw_totals totals__throws(const struct totals *totals, bool by_site);

/* The fields of a summary line that belong to @subjects. */
void totals__write_json(const struct totals *totals, uint32_t subjects, struct json *json);

/* Those whose generation is known. */
int64_t totals__classified_gcs(const struct totals *totals);
