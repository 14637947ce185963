#include "clr/code/code_map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"

/* Freed code matters only to samples that are still on their way. */
#define PAST_LIMIT 8192
#define PAST_KEPT_NS (10 * NS_PER_SEC)

/* Ranges in the tree never overlap, so one that overlaps the key is a match. */
static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return (a->low >= b->high) - (a->high <= b->low);
}

static struct code_range *find_overlap(const struct code_map *map, uint64_t low, uint64_t high)
{
	struct code_range key = { .low = low, .high = high };
	struct code_range **node = tfind(&key, &map->tree, compare_ranges);

	return node ? *node : NULL;
}

static void detach(struct code_map *map, struct code_range *range)
{
	tdelete(range, &map->tree, compare_ranges);
	DL_DELETE(map->present, range);
	map->present_count--;
}

static void drop_least_used(struct code_map *map)
{
	struct code_range *range = map->present;

	detach(map, range);
	free(range);
}

static void drop_oldest_past(struct code_map *map)
{
	struct code_range *range = map->past;

	DL_DELETE(map->past, range);
	map->past_count--;
	free(range);
}

void code_map__clear(struct code_map *map)
{
	while (map->present)
		drop_least_used(map);
	while (map->past)
		drop_oldest_past(map);
}

void code_map__drop_unchecked(struct code_map *map, int64_t since_ns)
{
	struct code_range *range, *next;

	DL_FOREACH_SAFE(map->present, range, next) {
		if (range->checked_ns >= since_ns)
			continue;
		detach(map, range);
		free(range);
	}
}

void code_map__end(struct code_map *map, struct code_range *range, int64_t until_ns)
{
	int64_t kept_since = MAX(until_ns, 0) - PAST_KEPT_NS; /* it can be INT64_MIN, for "never" */

	while (map->past && (map->past_count == PAST_LIMIT || map->past->until_ns < kept_since))
		drop_oldest_past(map);
	detach(map, range);
	range->until_ns = until_ns;
	DL_APPEND(map->past, range);
	map->past_count++;
}

struct code_range *code_map__add(struct code_map *map, const struct managed_code *code,
				 uint64_t low, uint64_t high, int64_t since_ns)
{
	static uint64_t last_id;
	size_t name_size = code->name ? strlen(code->name) + 1 : 0;
	size_t module_size = strlen(code->module) + 1;
	struct code_range *range = xcalloc(1, sizeof(*range) + name_size + module_size);

	range->code = *code;
	range->code.id = ++last_id;
	range->code.module = memcpy(range->text, code->module, module_size);
	if (code->name)
		range->code.name = memcpy(range->text + module_size, code->name, name_size);
	range->low = low;
	range->high = high;
	range->since_ns = since_ns;
	range->until_ns = range->checked_ns = INT64_MAX;

	for (struct code_range *old; (old = find_overlap(map, low, high));)
		code_map__end(map, old, since_ns);
	if (map->present && map->present_count == map->limit)
		drop_least_used(map);
	if (!tsearch(range, &map->tree, compare_ranges))
		abort();
	DL_APPEND(map->present, range);
	map->present_count++;
	return range;
}

struct code_range *code_map__latest(struct code_map *map, uint64_t address)
{
	struct code_range *range = find_overlap(map, address, address + 1);

	if (range && range->next) {
		DL_DELETE(map->present, range);
		DL_APPEND(map->present, range);
	}
	return range;
}

struct code_range *code_map__at(struct code_map *map, uint64_t address, int64_t ns)
{
	struct code_range *range = code_map__latest(map, address);

	if (range && range->since_ns <= ns)
		return range;
	/* A list's first item points back to its last. */
	for (range = map->past ? map->past->prev : NULL; range && range->until_ns > ns;
	     range = range == map->past ? NULL : range->prev) {
		if (range->low <= address && address < range->high && range->since_ns <= ns)
			return range;
	}
	return NULL;
}
