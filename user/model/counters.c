#include "user/model/counters.h"

#define SLOT_COUNT (sizeof(struct counters_event) / sizeof(int64_t))

/* By position in the struct, since top adds up thousands of counters a second. */
static const struct field *fields[SLOT_COUNT];
static uint8_t aggregations[SLOT_COUNT];
static struct counters_event unknown;

__attribute__((constructor)) static void index_fields(void)
{
	unknown = event__make(EVENT_COUNTERS, 0, NULL).counters;
	counters_for_each(field) {
		size_t slot = (field->offset - offsetof(struct event, counters)) / sizeof(int64_t);

		fields[slot] = field;
		aggregations[slot] = field->aggregation;
	}
}

const struct field *counters__field(size_t offset)
{
	return fields[offset / sizeof(int64_t)];
}

struct counters_event counters__unknown(void)
{
	return unknown;
}

static void add(struct counters_event *total, const struct counters_event *next,
		enum aggregation of_levels)
{
	for (size_t slot = 0; slot < SLOT_COUNT; slot++) {
		enum aggregation how = aggregations[slot];
		size_t offset = slot * sizeof(int64_t);

		if (how)
			*counters__at(total, offset) = aggregate(
				how == AGGREGATE_LEVEL ? of_levels : how,
				*counters__at(total, offset), *counters__at(next, offset));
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
