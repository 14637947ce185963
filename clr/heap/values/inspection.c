#include "clr/heap/values/inspection.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "clr/heap/values/path.h"
#include "clr/heap/values/static_search.h"

struct attempt {
	struct clr_runtime *runtime;
	const struct expression *expression;
	const struct value_limits *limits;
	const struct static_match *match; /* NULL for an address */
	struct place_reader reader;
	struct inspected *result;
};

/* The end of the range of objects that @address is in, or 0. */
static uint64_t end_of_range(struct attempt *attempt, uint64_t address)
{
	struct gc_ranges ranges = { 0 };
	uint64_t end = 0;

	attempt->reader.has_met_nonsense |= !gc_heap__ranges(&attempt->runtime->gc, &ranges);
	vec_for_each(range, &ranges.all)
		if (address >= range->start && address < range->end)
			end = range->end;
	vec__free(&ranges.all);
	return end;
}

static bool find_object(struct attempt *attempt, struct place *place)
{
	uint64_t address = attempt->expression->address, end = end_of_range(attempt, address);
	uint32_t length = 0;

	if (end && address % sizeof(uint64_t) == 0) {
		*place = place__of_object(&attempt->reader, address);
		place__length(&attempt->reader, *place, &length);
		if (place->object &&
		    clr_type__object_size(place->type->type, length) <= end - address)
			return true;
	}
	attempt->result->no_match.text =
		xasprintf("0x%" PRIx64 " is %s. If an object was there, a GC has since moved or "
			  "freed it: start again from a static.",
			  address, end ? "not the start of an object" : "not in the managed heap");
	return false;
}

static bool find_place(struct attempt *attempt, struct place *place)
{
	const struct static_match *match = attempt->match;

	if (match)
		*place = place__of_field(&attempt->reader, *place, match->type, match->field);
	else if (!find_object(attempt, place))
		return false;
	return path__follow(&attempt->reader, attempt->expression, match ? match->steps : 1, place,
			    &attempt->result->no_match);
}

static void forget(struct inspected *result)
{
	value__free(&result->value);
	no_match__free(&result->no_match);
	result->value = (struct value){ 0 };
	result->is_cut_short = false;
}

static bool read_once(void *context)
{
	struct attempt *attempt = context;
	struct place_reader *reader = &attempt->reader;
	struct inspected *result = attempt->result;
	struct place place = { 0 };

	forget(result);
	reader->has_met_nonsense = false;
	if (attempt->match && !attempt->match->field)
		result->is_cut_short = !value__read_statics(&result->value, reader,
							    attempt->match->type, attempt->limits);
	else if (find_place(attempt, &place))
		result->is_cut_short = !value__read(&result->value, reader, place, attempt->limits);
	return !reader->has_met_nonsense || reader->is_late;
}

static struct inspected *add_result(struct inspection *inspection)
{
	vec__push(&inspection->results, (struct inspected){ 0 });
	return &inspection->results.items[inspection->results.count - 1];
}

static void name_result(const struct attempt *attempt)
{
	const struct expression *expression = attempt->expression;
	const struct static_match *match = attempt->match;

	if (!match) {
		attempt->result->name = xstrdup(expression->text);
		return;
	}
	attempt->result->name =
		xasprintf("%s%s", match->name,
			  expression->text + expression->steps.items[match->steps - 1].end);
	attempt->result->assembly = metadata__assembly_name(match->type->type->definition.metadata);
}

/* What stays unreadable on each try is marked so in the value, which is good otherwise. */
static void read_result(struct inspection *inspection, struct attempt attempt, int64_t timeout_ns)
{
	struct inspected *result = attempt.result = add_result(inspection);
	int64_t deadline_ns = attempt.reader.deadline_ns;
	bool is_starved;
	struct gc_epoch epoch;

	name_result(&attempt);
	/* No try starts in the second half of the time, so that the last is not cut for nothing. */
	is_starved =
		gc_heap__between_collections(&attempt.runtime->gc, deadline_ns - timeout_ns / 2,
					     &epoch, read_once, &attempt) == -EBUSY;
	if (!clr_runtime__exists(attempt.runtime)) {
		forget(result);
		result->no_match.text = xstrdup("it has ended.");
	} else if (is_starved) {
		forget(result);
		result->no_match.text =
			xasprintf("for %s, its GCs left no time to read this between two of them. "
				  "Ask for less, or try again.",
				  units__duration(timeout_ns / 2).text);
	}
}

/* NULL, or why it cannot be done. */
static const char *open_index(struct type_index *index, struct clr_runtime *runtime,
			      int64_t timeout_ns)
{
	static const enum clr_part parts[] = { CLR_HEAP, CLR_LOADER };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		int err = clr_runtime__open(runtime, parts[i]);

		if (err)
			return clr_runtime__explain(runtime, parts[i], err);
	}
	if (!type_index__open(index, &runtime->types, clock__monotonic() + timeout_ns))
		return "its lists of assemblies and types could not be read";
	return NULL;
}

void inspection__run(struct inspection *inspection, struct clr_runtime *runtime,
		     const struct expression *expression, const struct value_limits *limits,
		     int64_t timeout_ns)
{
	struct attempt attempt = { runtime, expression, limits,
				   .reader.index = &inspection->index };
	struct static_matches matches = { 0 };
	struct no_match no_match = { 0 };
	const char *problem;

	*inspection = (struct inspection){ 0 };
	problem = open_index(&inspection->index, runtime, timeout_ns);
	attempt.reader.deadline_ns = clock__monotonic() + timeout_ns;
	if (problem) {
		add_result(inspection)->no_match.text = xasprintf("%s.", problem);
	} else if (expression->address) {
		read_result(inspection, attempt, timeout_ns);
	} else if (!static_search__run(&attempt.reader, expression, &matches, &no_match)) {
		add_result(inspection)->no_match = no_match;
	} else {
		vec_for_each(match, &matches.all) {
			attempt.match = match;
			read_result(inspection, attempt, timeout_ns);
		}
	}
	static_matches__free(&matches);
}

void inspection__free(struct inspection *inspection)
{
	vec_for_each(result, &inspection->results) {
		forget(result);
		free(result->name);
	}
	vec__free(&inspection->results);
	type_index__close(&inspection->index);
}
