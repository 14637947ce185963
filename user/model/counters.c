#include "user/model/counters.h"

const struct field *counters__field(size_t offset)
{
	counters_for_each(field)
		if (field->offset == offsetof(struct event, counters) + offset)
			return field;
	return NULL;
}

struct counters_event counters__unknown(void)
{
	return event__make(EVENT_COUNTERS, 0, NULL).counters;
}

static void add(struct counters_event *total, const struct counters_event *next,
		enum aggregation of_levels)
{
	counters_for_each(field) {
		int64_t *value = counters__value(total, field);

		*value = aggregate(field->aggregation == AGGREGATE_LEVEL ? of_levels
									 : field->aggregation,
				   *value, *counters__value(next, field));
	}
}

void counters__add(struct counters_event *total, const struct counters_event *next)
{
	add(total, next, AGGREGATE_LEVEL);
}

void counters__add_peaks(struct counters_event *total, const struct counters_event *next)
{
	add(total, next, AGGREGATE_PEAK);
}

int64_t counters__gcs(const struct counters_event *counters)
{
	int64_t count = counters->gc_unclassified;

	for (size_t i = 0; i < ARRAY_SIZE(counters->gc_count); i++)
		count = aggregate(AGGREGATE_SUM, count, counters->gc_count[i]);
	return count;
}

int64_t counters__gcs_of(const struct counters_event *counters, int generation)
{
	if (counters->gc_unclassified > 0 && counters->gc_unclassified == counters__gcs(counters))
		return UNKNOWN;
	return counters->gc_count[generation];
}
