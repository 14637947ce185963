#include "user/analyze/rules/memory_growth.h"

#define HOLDERS_LISTED 5
/* Less than the threshold's rate for this long is a warming cache as likely as a leak. */
#define SHORTEST_SECONDS 8
/* Growth with one cause is no noise, so this part of the threshold is enough. */
#define ONE_CAUSE_DIVISOR 4
#define GCS_NEEDED 3
#define MOST_PER_REQUEST_BYTES (128 << 10)

static bool is_enough(const struct growth *growth, const struct thresholds *limit, bool has_cause)
{
	int64_t least = amount__known(limit->growth_rate) * SHORTEST_SECONDS /
			(has_cause ? ONE_CAUSE_DIVISOR : 1);

	if (growth->amount <= 0 || growth->amount < least)
		return false;
	return growth->amount >= growth__needed(least, growth->ns) ||
	       (has_cause && growth__rate(growth) >= limit->growth_rate / SLOWEST_DIVISOR);
}

/* Neither a step, nor a cache that has filled, nor a batch that has since been let go. */
static bool goes_on(const struct observation *seen, const struct growth *whole)
{
	const struct heap_observation *heap = &seen->heap;
	int64_t objects = timeline__level(&seen->timeline, LEVEL_OBJECTS);

	if (objects >= 0 && objects < heap->looks[0].heap->heap.bytes + whole->amount / 2)
		return false;
	if (heap->look_count < LOOKS_COMPARED)
		return timeline__growth(&seen->timeline, LEVEL_HEAP).amount ||
		       timeline__growth(&seen->timeline, LEVEL_OBJECTS).amount;
	for (size_t i = 1; i < heap->look_count; i++) {
		struct growth part = heap_look__growth(&heap->looks[i], &heap->looks[i - 1]);

		if (growth__rate(&part) < growth__rate(whole) / 3)
			return false;
	}
	return true;
}

static struct memory_growth find_in_looks(const struct observation *seen,
					  const struct thresholds *limit)
{
	const struct heap_look *oldest = heap_observation__oldest(&seen->heap);
	const struct heap_look *latest = heap_observation__latest(&seen->heap);
	struct memory_growth found = { LEVEL_HEAP, heap_look__growth(latest, oldest), true };

	if (!is_enough(&found.growth, limit, true) || !goes_on(seen, &found.growth))
		return (struct memory_growth){ 0 };
	found.holders = heap_holders__find(latest, oldest, HOLDERS_LISTED);
	if (found.holders.all.count &&
	    found.holders.all.items->growth_bytes > found.growth.amount * 2 / 5)
		found.holder = found.holders.all.items;
	if (!is_enough(&found.growth, limit, found.holder))
		memory_growth__free(&found);
	return found;
}

/* The heap rises and falls between full GCs, so it has grown only if its floor has risen. */
static bool heap_floor_rose(const struct observation *seen, int64_t bytes)
{
	const struct gc_observation *gc = &seen->gc;
	int64_t floor = INT64_MAX;

	if (seen->heap.full_gcs > 1 && seen->heap.last_full_bytes <= seen->heap.first_full_bytes)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(gc->recent_heap_bytes); i++)
		floor = MIN(floor, gc->recent_heap_bytes[i]);
	return gc->collections >= GCS_NEEDED && floor - gc->early_heap_bytes >= bytes / 4;
}

bool native_growth__is_traced(const struct observation *seen, int64_t bytes)
{
	return seen->native_growth.total > 0 && seen->native_growth.total >= bytes / 4;
}

const struct stack *native_growth__taker(const struct observation *seen, int64_t bytes)
{
	struct tally_row top = tally__top(&seen->native_growth, BY_METHOD);

	return native_growth__is_traced(seen, bytes) && top.weight > seen->native_growth.total / 2
		       ? top.stack
		       : NULL;
}

static bool is_taken_by_app(const struct observation *seen, int64_t bytes)
{
	const struct stack *stack = native_growth__taker(seen, bytes);
	const struct frame *method = stack__app_frame(stack);

	/* Whoever calls new code first is charged with what the JIT takes. */
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i]->kind == FRAME_JIT || stack->frames[i]->kind == FRAME_GC)
			return false;
	return method && frame__is_app(method);
}

static struct growth find_in_counters(const struct observation *seen,
				      const struct thresholds *limit, enum level part)
{
	struct growth growth = timeline__growth(&seen->timeline, part);

	if (!growth.amount ||
	    !is_enough(&growth, limit,
		       part == LEVEL_OTHER && is_taken_by_app(seen, growth.amount)) ||
	    (part == LEVEL_HEAP && !heap_floor_rose(seen, growth.amount)))
		return (struct growth){ 0 };
	return growth;
}

struct memory_growth memory_growth__find(const struct observation *seen,
					 const struct thresholds *limit)
{
	/* Looks tell garbage from what is alive, so where there are two they have the last word. */
	bool has_looks = heap_observation__oldest(&seen->heap);
	struct memory_growth most =
		has_looks ? find_in_looks(seen, limit) : (struct memory_growth){ 0 };

	for (enum level part = has_looks ? LEVEL_OTHER : LEVEL_HEAP; part < MEMORY_LEVEL_COUNT;
	     part++) {
		struct growth growth = find_in_counters(seen, limit, part);

		if (growth__rate(&growth) <= growth__rate(&most.growth))
			continue;
		memory_growth__free(&most);
		most = (struct memory_growth){ part, growth };
	}
	return most;
}

void memory_growth__free(struct memory_growth *found)
{
	heap_holders__free(&found->holders);
	*found = (struct memory_growth){ 0 };
}

bool memory_growth__is_held_by(const struct memory_growth *found, const char *step)
{
	return found->holder && strstr(found->holder->event->heap_holder.path, step);
}

bool memory_growth__is_of_waiters(const struct observation *seen, const struct thresholds *limit)
{
	struct memory_growth found = memory_growth__find(seen, limit);
	int64_t requests = timeline__change(&seen->timeline, LEVEL_REQUESTS, &found.growth);
	/* One call that runs for good and fills a list of its own is no queue. */
	bool is_theirs =
		(found.holder &&
		 strstr(found.holder->event->heap_holder.text, " x AsyncTaskMethodBuilder")) ||
		(found.is_reachable && requests > found.growth.amount / MOST_PER_REQUEST_BYTES &&
		 (!found.holder || found.holder->event->heap_holder.shared > 0));

	memory_growth__free(&found);
	return is_theirs;
}
