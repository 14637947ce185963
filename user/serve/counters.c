#include "user/serve/counters.h"

#include "user/serve/amount.h"

void counters__extend(struct counters_event *total, const struct counters_event *next)
{
	const size_t first_level = offsetof(struct event, counters.rss_bytes);
	const size_t neighbour = offsetof(struct event, counters.neighbour_pid);
	struct event sum = { .counters = *total }, addend = { .counters = *next };

	schema_for_each(field, event__schema(EVENT_COUNTERS)) {
		int64_t *to = field__number(field, &sum), from = *field__number(field, &addend);

		if (field->offset < first_level)
			*to = amount__sum(*to, from);
		else if (field->offset < neighbour)
			*to = from;
	}
	*total = sum.counters;
}
