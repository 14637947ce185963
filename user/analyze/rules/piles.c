#include "user/analyze/rules/piles.h"

#include "base/text.h"
#include "user/analyze/rules/memory_growth.h"

/* The runtime keeps each assembly's file open twice. */
#define DESCRIPTORS_PER_ASSEMBLY 2
/* Beyond any start-up, for where it is not known how they were loaded. */
#define MANY_ASSEMBLIES 64
#define LONG_START_UP_NS (8 * NS_PER_SEC)
/* So many from one method are enough, however many more there were than could be followed. */
#define CONVINCING_COUNT 500
#define NEARLY_ALL 950

static const struct {
	const char *noun;
	enum level level;
	int64_t least_growth; /* in ten seconds */
} kinds[PILE_KIND_COUNT] = {
	[PILE_ASSEMBLIES] = { "assemblies", LEVEL_ASSEMBLIES, 8 },
	[PILE_INOTIFY] = { "inotify instances", LEVEL_INOTIFY, 4 },
	[PILE_DESCRIPTORS] = { "descriptors", LEVEL_DESCRIPTORS, 12 },
	[PILE_THREADS] = { "threads", LEVEL_THREADS, 8 },
	[PILE_TIMERS] = { "timers", LEVEL_TIMERS, 64 },
	[PILE_QUEUE] = { "queued work items", LEVEL_QUEUE, 128 },
};

static const char *const descriptor_nouns[] = {
	[RESOURCE_FILE] = "open files",
	[RESOURCE_SOCKET] = "sockets",
	[RESOURCE_ACCEPTED_SOCKET] = "accepted connections",
	[RESOURCE_PIPE] = "pipes",
	[RESOURCE_INOTIFY] = "inotify instances",
	[RESOURCE_OTHER_DESCRIPTOR] = "descriptors",
};

/* The kind of most of the descriptors that stayed, or RESOURCE_OTHER_DESCRIPTOR. */
static enum resource_kind main_descriptor_kind(const struct observation *seen)
{
	const struct tally *kept = &seen->resources.descriptors;
	struct tally_row top = tally__top(kept, BY_NAME);

	return top.weight > kept->total / 2 ? enum__value(resource_kind_names, top.name)
					    : RESOURCE_OTHER_DESCRIPTOR;
}

/* Where Thread.Start is inlined, the stack does not show it. */
bool out_of_memory__is_for_threads(const struct observation *seen)
{
	const struct resource_observation *resources = &seen->resources;
	const struct counters_event *usage = &seen->usage;
	const struct frame *thrower;

	if (!resources->no_memory.total)
		return resources->no_thread.total;
	thrower = stack__app_frame(tally__top(&resources->no_memory, BY_METHOD).stack);
	return (thrower && tally__under(&resources->no_thread, thrower)) ||
	       (amount__share(usage->threads, usage->thread_limit) >= NEARLY_ALL &&
		amount__share(usage->heap_bytes, usage->heap_limit_bytes) < PERMILLE / 2);
}

static struct pile describe(const struct observation *seen, enum pile_kind kind)
{
	const struct resource_observation *resources = &seen->resources;
	struct pile pile = { kind, kinds[kind].noun,
			     timeline__level(&seen->timeline, kinds[kind].level), UNKNOWN };

	if (kind == PILE_ASSEMBLIES) {
		pile.makers = &resources->assemblies;
	} else if (kind == PILE_INOTIFY) {
		pile.limit = resources->inotify_limit ?: UNKNOWN;
		pile.makers = &resources->descriptors;
		pile.failures = &resources->no_inotify;
	} else if (kind == PILE_DESCRIPTORS) {
		pile.noun = descriptor_nouns[main_descriptor_kind(seen)];
		pile.limit = seen->usage.open_files_limit;
		pile.makers = &resources->descriptors;
		pile.failures = &resources->no_descriptor;
	} else if (kind == PILE_THREADS) {
		pile.count = seen->usage.threads;
		pile.limit = seen->usage.thread_limit;
		pile.makers = &resources->threads;
		pile.failures = !resources->no_thread.total && out_of_memory__is_for_threads(seen)
					? &resources->no_memory
					: &resources->no_thread;
	}
	if (pile.failures && !pile.failures->total)
		pile.failures = NULL;
	return pile;
}

const struct stack *pile__maker(const struct pile *pile)
{
	const char *name =
		pile->kind == PILE_INOTIFY ? resource_kind_names[RESOURCE_INOTIFY] : NULL;
	struct tally_row top = { 0 }, all = { .weight = pile->makers ? pile->makers->total : 0 };
	const struct frame *method;

	if (!all.weight)
		return NULL;
	tally__rank(pile->makers, BY_METHOD, name, &top, 1);
	if (name)
		tally__rank(pile->makers, BY_NAME, name, &all, 1);
	/* They are traced only once they have been seen to rise. */
	if (top.weight <= all.weight / 2 ||
	    top.weight < MIN(MAX(pile->growth.amount / 5, 2), CONVINCING_COUNT))
		return NULL;
	method = stack__app_frame(top.stack);
	return method && frame__is_app(method) ? top.stack : NULL;
}

static bool is_start_up(const struct observation *seen, const struct growth *growth)
{
	const struct resource_observation *resources = &seen->resources;
	struct growth last_part = { 0, growth->start + growth->ns / 3 * 2, growth->ns };

	if (resources->assembly_names.total)
		return resources->assemblies.total <= MAX(resources->assembly_names.total / 2, 2);
	return growth->amount < MANY_ASSEMBLIES || growth->ns < LONG_START_UP_NS ||
	       timeline__change(&seen->timeline, LEVEL_ASSEMBLIES, &last_part) < growth->amount / 6;
}

/* Collectible assemblies go a moment after a full GC. Until then they may all be garbage. */
static bool await_collection(const struct observation *seen, const struct growth *growth)
{
	const struct resource_observation *resources = &seen->resources;
	const struct interval *intervals = seen->timeline.intervals.items;

	for (size_t i = 0; i + 1 < seen->timeline.intervals.count; i++)
		if (intervals[i].start >= growth->start && intervals[i].counters.gc_count[2] > 0)
			return false;
	return resources->collectible_assemblies > resources->assembly_names.total / 2;
}

/* Clients decide how many connections a server has, and it closes them when they leave. */
static bool are_clients(const struct observation *seen, const struct pile *pile)
{
	const struct frame *method = stack__app_frame(pile__maker(pile));

	return main_descriptor_kind(seen) == RESOURCE_ACCEPTED_SOCKET &&
	       !(method && frame__is_own(method)) && (pile->left_ns < 0 || pile->left_ns > SOON_NS);
}

static bool pool_is_blocked(const struct observation *seen)
{
	struct stretch busiest =
		timeline__worst(&seen->timeline, FLOW(counters.cpu_ns), TRIAGE_STRETCH_NS);

	return stretch__share(&busiest, FLOW(counters.cpu_ns)) +
		       stretch__share(&busiest, FLOW(counters.run_queue_ns)) <
	       observation__cores(seen) / 2;
}

/* True if its growth is the doing of something that another rule speaks of, or is no trouble. */
static bool is_accounted_for(const struct observation *seen, const struct pile *pile)
{
	const struct growth *growth = &pile->growth;
	/* Each request that waits has its connections and its timeouts. */
	bool by_requests =
		timeline__change(&seen->timeline, LEVEL_REQUESTS, growth) > growth->amount / 4;

	switch (pile->kind) {
	case PILE_ASSEMBLIES:
		return is_start_up(seen, growth) || await_collection(seen, growth);
	case PILE_DESCRIPTORS:
		return by_requests || are_clients(seen, pile) ||
		       timeline__change(&seen->timeline, LEVEL_ASSEMBLIES, growth) *
				       DESCRIPTORS_PER_ASSEMBLY >
			       growth->amount / 2;
	case PILE_TIMERS:
		return by_requests;
	case PILE_QUEUE:
		return pool_is_blocked(seen) &&
		       timeline__change(&seen->timeline, LEVEL_WORKERS, growth) > 0;
	default:
		return false;
	}
}

static int most_urgent_first(const void *left, const void *right)
{
	const struct pile *a = left, *b = right;
	int64_t a_ns = a->left_ns < 0 ? SOON_NS : MIN(a->left_ns, SOON_NS);
	int64_t b_ns = b->left_ns < 0 ? SOON_NS : MIN(b->left_ns, SOON_NS);

	return COMPARE(!a->failures, !b->failures) ?: COMPARE(b->is_at_limit, a->is_at_limit) ?:
	       COMPARE(a_ns, b_ns) ?: COMPARE(a->kind, b->kind);
}

size_t piles__find(const struct observation *seen, const struct thresholds *limit,
		   struct pile piles[PILE_KIND_COUNT])
{
	size_t count = 0;

	for (enum pile_kind kind = 0; kind < PILE_KIND_COUNT; kind++) {
		struct pile pile = describe(seen, kind);

		pile.growth = timeline__growth(&seen->timeline, kinds[kind].level);
		pile.left_ns = growth__time_left(&pile.growth, pile.count, pile.limit);
		pile.is_at_limit = amount__share(pile.count, pile.limit) >= limit->memory_share;
		if (pile.growth.amount < growth__needed(kinds[kind].least_growth, pile.growth.ns) ||
		    is_accounted_for(seen, &pile)) {
			pile.growth = (struct growth){ 0 };
			pile.left_ns = UNKNOWN;
		}
		/* Those are descriptors too, and have the tighter limit. */
		if (kind == PILE_DESCRIPTORS && count && piles[count - 1].kind == PILE_INOTIFY &&
		    main_descriptor_kind(seen) == RESOURCE_INOTIFY && !pile.is_at_limit)
			continue;
		if (pile.growth.amount || pile.is_at_limit || pile.failures)
			piles[count++] = pile;
	}
	qsort(piles, count, sizeof(*piles), most_urgent_first);
	return count;
}

bool piles__are_sockets(const struct observation *seen, const struct thresholds *limit,
			int64_t sockets)
{
	struct pile piles[PILE_KIND_COUNT];
	size_t count = piles__find(seen, limit, piles);

	/* Each connection of an HttpClient of its own has a pool, and that has a timer. */
	for (const struct pile *pile = piles; pile < piles + count; pile++)
		if (pile->kind == PILE_DESCRIPTORS
			    ? sockets < pile->growth.amount / 2
			    : pile->kind != PILE_TIMERS || sockets < pile->growth.amount / 4)
			return false;
	return count && sockets > 0;
}

bool pile__may_grow(const struct observation *seen, enum pile_kind kind)
{
	enum level level = kinds[kind].level;

	if (!timeline__climbed(&seen->timeline, level, kinds[kind].least_growth / 3, CALM_NS))
		return false;
	/* These swing widely under any load. */
	return (kind != PILE_TIMERS && kind != PILE_QUEUE) ||
	       timeline__growth(&seen->timeline, level).amount;
}

bool piles__may_be_awaited(const struct observation *seen)
{
	const struct pile descriptors = { PILE_DESCRIPTORS,
					  .makers = &seen->resources.descriptors };

	return pile__may_grow(seen, PILE_DESCRIPTORS) &&
	       main_descriptor_kind(seen) == RESOURCE_SOCKET && !pile__maker(&descriptors) &&
	       timeline__growth(&seen->timeline, LEVEL_DESCRIPTORS).amount;
}
