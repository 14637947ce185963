/* Memory has run out, is about to, or keeps growing. The point is to say which kind, and whose. */
#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/analyze/rules/heap_wants.h"
#include "user/analyze/rules/memory_growth.h"
#include "user/analyze/rules/piles.h"

#define UNKNOWN_PART MEMORY_LEVEL_COUNT
#define HOLDERS_LISTED 5
#define SMALLEST_WASTE_BYTES (32LL << 20)

static const struct {
	const char *name, *advice;
} parts[MEMORY_LEVEL_COUNT + 1] = {
	[LEVEL_HEAP] = { "the GC heap",
			 "'clrbpf heap' shows what holds its objects, and with -d 30 what grows: "
			 "look for a cache, a list or an event. If the need is real, raise the "
			 "limit." },
	[LEVEL_OTHER] = { "native memory",
			  "This is outside the GC heap, so a heap dump will not show it; "
			  "'clrbpf alloc --unmanaged' shows the stacks that make it grow. Look "
			  "for native buffers or handles that are not disposed, and for threads "
			  "that pile up. If the need is real, raise the limit." },
	[LEVEL_CODE] = { "JIT and loader memory",
			 "Code or types are made at run time and never freed. Look for assemblies "
			 "that are generated for each call, as by an XmlSerializer that is not "
			 "reused; 'clrbpf jit' shows what is compiled." },
	[LEVEL_TMPFS] = { "tmpfs", "Files in tmpfs, such as /dev/shm or a volume in memory, count "
				   "against the limit. Delete them, or write them to a disk." },
	[UNKNOWN_PART] = { NULL, "Raise the limit, or watch it for longer to see what grows." },
};

static const char holder_advice[] =
	"Bound what it holds, or let go of what is done with: evict from a cache, unsubscribe from "
	"an event, limit a queue. A cache that is still filling looks the same, so watch again "
	"later. 'clrbpf heap -d 30' shows all that grows.";

static enum level split_memory(const struct observation *seen, int64_t bytes[MEMORY_LEVEL_COUNT])
{
	const struct counters_event *usage = &seen->usage;
	int64_t heap = usage->gc_committed_bytes >= 0 ? usage->gc_committed_bytes
						      : seen->gc.latest.heap_after_bytes;
	enum level largest = LEVEL_HEAP;

	bytes[LEVEL_HEAP] = usage->anon_bytes >= 0 ? MIN(heap, usage->anon_bytes) : heap;
	bytes[LEVEL_OTHER] =
		heap < 0 || usage->anon_bytes < 0 ? UNKNOWN : usage->anon_bytes - bytes[LEVEL_HEAP];
	bytes[LEVEL_CODE] = usage->shared_code_bytes;
	bytes[LEVEL_TMPFS] =
		counters__tmpfs_bytes(usage, MAX(usage->cgroup_tmpfs_bytes, usage->shmem_bytes));
	for (enum level level = 0; level < MEMORY_LEVEL_COUNT; level++)
		largest = bytes[level] > bytes[largest] ? level : largest;
	return heap < 0 ? UNKNOWN_PART : largest;
}

/* Where it could not be read, it is taken to be the default: three quarters of a cgroup's. */
static int64_t heap_limit(const struct counters_event *usage)
{
	if (usage->heap_limit_bytes > 0 || usage->memory_limit_bytes < 0)
		return usage->heap_limit_bytes;
	return usage->memory_limit_bytes / 4 * 3;
}

/* The GC collects all that it can before it gets this near, and so over and over once it is. */
static bool heap_is_full(const struct observation *seen, const struct thresholds *limit)
{
	int64_t used = amount__share(seen->gc.latest.heap_after_bytes, heap_limit(&seen->usage));
	bool is_thrashing =
		seen->heap.full_gcs >= 3 && seen->heap.full_gcs > seen->gc.collections / 2;

	return used >= 0 &&
	       used >= (is_thrashing ? limit->memory_share * 5 / 6 : limit->memory_share);
}

static int64_t count_out_of_memory(const struct observation *seen)
{
	struct tally_row thrown = { 0 }, stacks = { 0 };

	if (out_of_memory__is_for_threads(seen))
		return 0;
	if (seen->resources.no_thread.total)
		return seen->resources.no_memory.total;
	tally__rank(&seen->throws, BY_NAME, OUT_OF_MEMORY_EXCEPTION, &thrown, 1);
	tally__rank(&seen->throw_stacks, BY_NAME, OUT_OF_MEMORY_EXCEPTION, &stacks, 1);
	return MAX(thrown.weight, stacks.weight);
}

/*
 * When several come at once, the fatal one is not always recognised as unhandled. The frame that
 * threw it is still on top when the runtime aborts.
 */
static bool died_of_out_of_memory(const struct observation *seen)
{
	const struct exit_event *exit = &seen->exit->exit;
	const struct stack *aborted = seen->exit->stack;

	if (exit->unhandled)
		return strstr(exit->unhandled, OUT_OF_MEMORY_EXCEPTION);
	if (exit->aborted <= 0 || exit->faulted > 0 || exit->failed_fast > 0 || !aborted ||
	    aborted->frames[0]->kind != FRAME_MANAGED)
		return false;
	tally_for_each(struct tally_entry, thrown, &seen->resources.no_memory)
		if (thrown->key.stack && thrown->key.stack->frames[0] == aborted->frames[0])
			return true;
	return false;
}

static void say_out_of_memory(const struct observation *seen, struct finding *finding)
{
	int64_t count = count_out_of_memory(seen);

	finding__say(finding, "OutOfMemoryException was thrown");
	finding__say_where(finding, " in", tally__top(&seen->resources.no_memory, BY_METHOD).stack);
	finding__number(finding, "out_of_memory_exceptions", MEASURE_COUNT, count);
	if (seen->exit && died_of_out_of_memory(seen))
		finding->explains |= KIND(CRASH);
	if (count > seen->throws.total / 2)
		finding->explains |= KIND(EXCEPTION_STORM);
}

static bool cgroup_is_full(const struct counters_event *usage, const struct thresholds *limit)
{
	return amount__share(usage->cgroup_bytes, usage->memory_limit_bytes) >= limit->memory_share;
}

/* Says how it ran out, or how near it is, and sets @part if that tells. False if it is not. */
static bool say_shortage(const struct observation *seen, const struct thresholds *limit,
			 enum level *part, struct finding *finding)
{
	const struct counters_event *usage = &seen->usage;
	int64_t heap = seen->gc.latest.heap_after_bytes;

	if (seen->exit && seen->exit->exit.oom_killed > 0) {
		finding__say(finding, "killed by the kernel for want of memory");
		finding->time = seen->exit->time;
		finding->explains = KIND(CRASH);
	} else if (count_out_of_memory(seen)) {
		say_out_of_memory(seen, finding);
		/* The allocation that failed was a managed one, however small the heap is. */
		*part = finding->stack ? LEVEL_HEAP : *part;
	} else if (cgroup_is_full(usage, limit)) {
		finding__say(finding, "its cgroup uses %s of its %s limit",
			     PERCENT(amount__share(usage->cgroup_bytes, usage->memory_limit_bytes)),
			     units__bytes(usage->memory_limit_bytes).text);
	} else if (heap_is_full(seen, limit)) {
		finding__say(
			finding, "after a GC its heap still takes %s, %s of its hard limit of %s",
			units__bytes(heap).text, PERCENT(amount__share(heap, heap_limit(usage))),
			units__bytes(heap_limit(usage)).text);
		*part = LEVEL_HEAP;
	} else {
		return false;
	}
	/* With little room left, any allocation sets off a full collection. */
	if (heap_is_full(seen, limit))
		finding->explains |= KIND(GC_PRESSURE) | KIND(LOH_CHURN);
	finding->severity = SEVERITY_CRITICAL;
	return true;
}

static void rank_holders(struct finding *finding, const char *title,
			 const struct heap_holders *holders, int64_t whole)
{
	vec_for_each(holder, &holders->all) {
		int64_t bytes = holder->growth_bytes ?: holder->event->heap_holder.retained_bytes;

		if (bytes < whole / 100)
			continue;
		finding->ranking = title;
		finding->ranking_measure = MEASURE_BYTES;
		vec__push(
			&finding->suspects,
			(struct suspect){ xstrdup(holder->event->heap_holder.text), NULL, bytes });
	}
}

static void blame_holder(const struct heap_holder *holder, struct finding *finding)
{
	/* Whoever happened to need memory when there was none is not the cause. */
	finding__blame(finding, NULL);
	finding->advice = holder_advice;
	finding__text(finding, "root", holder->event->heap_holder.root);
	finding__text(finding, "type", holder->event->heap_holder.type);
	finding__number(finding, "retained", MEASURE_BYTES,
			holder->event->heap_holder.retained_bytes);
}

/* Full collections that come back to back leave time only for a census. */
static void say_largest_type(const struct observation *seen, struct finding *finding)
{
	const struct event *largest = seen->heap.largest_type;

	if (largest && largest->heap_type.all_bytes > seen->gc.latest.heap_after_bytes / 4)
		finding__say(finding, "; at least %s objects of %s take %s",
			     units__count(largest->heap_type.all_count).text,
			     largest->heap_type.type,
			     units__bytes(largest->heap_type.all_bytes).text);
	finding__say(finding, "; what holds it is not known");
}

static void say_largest_holder(const struct observation *seen, struct finding *finding)
{
	const struct heap_look *look = heap_observation__latest(&seen->heap);
	int64_t room = heap_limit(&seen->usage), least;
	struct heap_holders holders;
	const struct heap_holder *top;

	if (!look) {
		say_largest_type(seen, finding);
		return;
	}
	holders = heap_holders__find(look, NULL, HOLDERS_LISTED);
	top = holders.all.items;
	/* By the heap as it is now, which may have grown elsewhere since the look. */
	least = MAX(look->heap->heap.bytes, seen->gc.latest.heap_after_bytes) / 2;
	/* An allocation that fails in a heap with room to spare was itself too large. */
	if (finding->stack)
		least = MAX(least, (room > 0 ? room : seen->host_memory_bytes) / 4);
	if (top && top->event->heap_holder.retained_bytes > least) {
		finding__say(finding, "; %s is held by %s",
			     units__bytes(top->event->heap_holder.retained_bytes).text,
			     top->event->heap_holder.text);
		blame_holder(top, finding);
	}
	finding__number(finding, "reachable", MEASURE_BYTES, look->heap->heap.bytes);
	rank_holders(finding, "retained", &holders, look->heap->heap.bytes);
	heap_holders__free(&holders);
}

static void explain_heap_growth(const struct observation *seen, const struct memory_growth *found,
				struct finding *finding)
{
	const struct heap_holder *holder = found->holder;
	int64_t watched_ns = timeline__end(&seen->timeline) - MAX(finding->time, 0);
	int64_t promoted = amount__scale(seen->heap.young_promoted_bytes,
					 MAX(watched_ns, found->growth.ns), found->growth.ns);

	/* A pause goes by what survives, and what stays does so twice before it is old. */
	if (found->growth.amount * 2 >= promoted / 4)
		finding->explains |= KIND(GC_PRESSURE);
	if (!found->is_reachable) {
		finding__say(finding,
			     "; how much of that is alive, and what holds it, is not known");
		return;
	}
	rank_holders(finding, "growth", &found->holders, found->growth.amount);
	if (!holder) {
		finding__say(finding, "; no one holder has most of that");
		return;
	}
	finding__say(finding, "; %s is held by %s",
		     holder->growth_bytes > found->growth.amount / 2 ? "most" : "the largest part",
		     holder->event->heap_holder.text);
	blame_holder(holder, finding);
	if (text__equal(tally__top(&seen->large_allocations, BY_NAME).name,
			holder->event->heap_holder.type) &&
	    holder->growth_bytes >= seen->large_allocations.total / 4)
		finding->explains |= KIND(LOH_CHURN);
}

static void blame_native(const struct observation *seen, int64_t bytes, struct finding *finding)
{
	if (!native_growth__is_traced(seen, bytes)) {
		finding__say(finding, "; which code took it is not known");
		return;
	}
	finding->advice =
		"Look there for native buffers or handles that are not disposed. If that code "
		"frees all that it takes, malloc is handing its pages on: look at what allocates "
		"right after it. This is outside the GC heap, so a heap dump will not show it.";
	if (native_growth__taker(seen, bytes))
		finding__say_where(finding, "; most was first touched by",
				   native_growth__taker(seen, bytes));
	finding__rank(finding, "kept", MEASURE_BYTES, &seen->native_growth, BY_METHOD);
}

static void blame_code(const struct observation *seen, const struct growth *growth,
		       struct finding *finding)
{
	struct tally_row top = tally__top(&seen->dynamic_methods, BY_METHOD);

	/* A method takes some hundred bytes to some tens of thousands. */
	if (top.weight <= seen->dynamic_methods.total / 2 ||
	    top.weight < growth->amount / (64 << 10))
		return;
	finding__say_where(finding, "; most dynamic methods are compiled for", top.stack);
	finding->explains |= KIND(JIT_STORM);
}

static int64_t time_left(const struct observation *seen, const struct memory_growth *found)
{
	const struct counters_event *usage = &seen->usage;
	const struct heap_look *look = heap_observation__latest(&seen->heap);
	int64_t alive =
		found->is_reachable ? look->heap->heap.bytes : seen->gc.latest.heap_after_bytes;
	int64_t in_cgroup =
		growth__time_left(&found->growth, usage->cgroup_bytes, usage->memory_limit_bytes);

	/* A heap with a limit of its own gives up its garbage before the cgroup's is reached. */
	return found->part == LEVEL_HEAP && heap_limit(usage) > 0
		       ? growth__time_left(&found->growth, alive, heap_limit(usage))
		       : in_cgroup;
}

static void say_growth(const struct observation *seen, const struct thresholds *limit,
		       const struct memory_growth *found, struct finding *finding)
{
	const struct growth *growth = &found->growth;
	int64_t left_ns = finding->summary ? UNKNOWN : time_left(seen, found);

	finding__say(finding, "%s%s%s grew steadily, by %s in %s", finding->summary ? "; " : "",
		     found->is_reachable ? "what is alive on " : "", parts[found->part].name,
		     units__bytes(growth->amount).text, units__duration(growth->ns).text);
	if (left_ns >= 0)
		finding__say(finding, ", which leaves %s until its limit",
			     units__duration(left_ns).text);
	finding->severity =
		MAX(finding->severity, severity__of(growth__rate(growth), limit->growth_rate));
	if (left_ns >= 0 && left_ns < SOON_NS)
		finding->severity = SEVERITY_CRITICAL;
	finding__number(finding, "window", MEASURE_NS, growth->ns);
	finding__number(finding, "growth", MEASURE_BYTES, growth->amount);
	finding__number(finding, "time_left", MEASURE_NS, left_ns);
	if (found->part == LEVEL_HEAP)
		explain_heap_growth(seen, found, finding);
	else if (found->part == LEVEL_OTHER)
		blame_native(seen, growth->amount, finding);
	else if (found->part == LEVEL_CODE)
		blame_code(seen, growth, finding);
}

/* The space that pinned objects keep the GC from closing up, if it is much of the heap; or 0. */
static int64_t wasted_by_pins(const struct heap_look *look)
{
	int64_t bytes = 0;

	if (!look)
		return 0;
	vec_for_each(pin, &look->pins)
		if ((*pin)->heap_pin.generation <= OLDEST_GENERATION)
			amount__add(&bytes, (*pin)->heap_pin.free_bytes);
	return bytes >= MAX(SMALLEST_WASTE_BYTES, look->heap->heap.bytes / 2) ? bytes : 0;
}

static void say_pins(const struct heap_look *look, struct finding *finding)
{
	struct tally types = { 0 };
	int64_t count = 0;

	vec_for_each(event, &look->pins) {
		const struct heap_pin_event *pin = &(*event)->heap_pin;

		if (pin->generation > OLDEST_GENERATION)
			continue;
		tally__note(&types, pin->type, UNKNOWN, NULL, pin->free_bytes);
		amount__add(&count, pin->count);
	}
	finding__say(finding,
		     "%sthe GC heap is fragmented by pinning: %s is free in front of %s pinned "
		     "objects, mostly %s, beside %s that is alive",
		     finding->summary ? "; " : "", units__bytes(types.total).text,
		     units__count(count).text, tally__top(&types, BY_NAME).name,
		     units__bytes(look->heap->heap.bytes).text);
	finding->advice =
		"The GC cannot move pinned objects, so it cannot give back the space between "
		"them. Free their GCHandles, or allocate long-lived buffers with "
		"GC.AllocateArray(pinned: true). 'clrbpf heap --type TYPE' shows who "
		"holds them.";
	finding__number(finding, "pinned_objects", MEASURE_COUNT, count);
	finding__number(finding, "free", MEASURE_BYTES, look->heap->heap.free_bytes);
	finding__rank(finding, "free space", MEASURE_BYTES, &types, BY_NAME);
	tally__free(&types);
}

static void add_split(const struct observation *seen, enum level part,
		      const int64_t bytes[MEMORY_LEVEL_COUNT], struct finding *finding)
{
	finding__text(finding, "part", parts[part].name);
	finding__number(finding, "gc_heap", MEASURE_BYTES, bytes[LEVEL_HEAP]);
	finding__number(finding, "other_anonymous", MEASURE_BYTES, bytes[LEVEL_OTHER]);
	finding__number(finding, "code", MEASURE_BYTES, bytes[LEVEL_CODE]);
	finding__number(finding, "file", MEASURE_BYTES, seen->usage.file_bytes);
	finding__number(finding, "tmpfs", MEASURE_BYTES, bytes[LEVEL_TMPFS]);
	finding__number(finding, "cgroup", MEASURE_BYTES, seen->usage.cgroup_bytes);
	finding__number(finding, "limit", MEASURE_BYTES, seen->usage.memory_limit_bytes);
	finding__number(finding, "heap_limit", MEASURE_BYTES, seen->usage.heap_limit_bytes);
}

/* Silence would pass for health. */
static void note_doubt(const struct observation *seen, const struct thresholds *limit,
		       struct finding *finding)
{
	bool has_looks = heap_observation__oldest(&seen->heap);
	struct growth growth = has_looks ? heap_observation__latest_growth(&seen->heap)
					 : timeline__growth(&seen->timeline, LEVEL_OBJECTS);

	if (growth.amount > 0 && growth__rate(&growth) >= limit->growth_rate / (has_looks ? 8 : 2))
		finding->note = xasprintf(
			"gained %s on its heap in %s, which %s: 'clrbpf heap -d 30' tells more",
			units__bytes(growth.amount).text, units__duration(growth.ns).text,
			has_looks ? "is alive but shows no leak yet" : "may be garbage");
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	const struct heap_look *look = heap_observation__latest(&seen->heap);
	struct memory_growth found = memory_growth__find(seen, limit);
	int64_t bytes[MEMORY_LEVEL_COUNT];
	enum level largest = split_memory(seen, bytes), part = UNKNOWN_PART;
	bool is_short = say_shortage(seen, limit, &part, finding);

	if (wasted_by_pins(look) > found.growth.amount) {
		part = LEVEL_HEAP;
		say_pins(look, finding);
	} else if (found.growth.amount) {
		part = found.part;
		say_growth(seen, limit, &found, finding);
	} else if (is_short) {
		if (part == UNKNOWN_PART && (part = largest) != UNKNOWN_PART)
			finding__say(finding, "; the largest part is %s, with %s", parts[part].name,
				     units__bytes(bytes[part]).text);
		if (part == LEVEL_HEAP && (look || !finding->stack))
			say_largest_holder(seen, finding);
		else if (part == LEVEL_OTHER)
			blame_native(seen, bytes[part], finding);
	}
	memory_growth__free(&found);
	if (!finding->summary) {
		note_doubt(seen, limit, finding);
		return;
	}
	finding->advice = finding->advice ?: parts[part].advice;
	add_split(seen, part, bytes, finding);
}

static bool needs_a_look(const struct observation *seen, const struct thresholds *limit)
{
	const struct counters_event *usage = &seen->usage;

	return heap_is_full(seen, limit) ||
	       (seen->resources.no_memory.total && !out_of_memory__is_for_threads(seen)) ||
	       (cgroup_is_full(usage, limit) && usage->heap_bytes > usage->cgroup_bytes / 4) ||
	       usage->heap_free_bytes >= MAX(SMALLEST_WASTE_BYTES, usage->heap_bytes / 4);
}

/* Page faults are traced only while native memory rises, since that costs the whole host. */
static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	struct interest wanted = { 0 };

	/* Half the rate, because a finding goes by the average of seconds that vary. */
	if (timeline__rose(&seen->timeline, LEVEL_OTHER, limit->growth_rate / 2, CALM_NS) ||
	    timeline__climbed(&seen->timeline, LEVEL_OTHER, limit->growth_rate / 2, CALM_NS))
		wanted = (struct interest){ SUBJECT_UNMANAGED, SUBJECT_UNMANAGED };
	if (heap__may_grow(seen, limit))
		wanted.subjects |= heap__want_series(seen, limit);
	if (needs_a_look(seen, limit))
		wanted.subjects |= heap__want_one(seen);
	return wanted;
}

const struct rule memory_pressure_rule = { SUBJECT_USAGE | SUBJECT_GC, judge, .wants = wants };
