/* Memory has run out, is about to, or keeps growing. The point is to say which kind. */
#include "user/analyze/ending.h"
#include "user/analyze/rules/rule.h"

/* Every process grows as it starts, and a wait for a trigger can last for days. */
#define CALM_NS (30 * NS_PER_SEC)

/* Less than this is a warming cache as likely as a leak. */
#define SMALLEST_GROWTH_BYTES (16LL << 20)
#define GCS_NEEDED 3

static const struct {
	const char *name, *advice;
} parts[LEVEL_COUNT] = {
	[LEVEL_HEAP] = { "the GC heap", "Managed objects are kept alive. 'clrbpf heap' shows what "
					"holds them, and with "
					"-d what grows: look for a cache, a list or an event. If "
					"the need is real, "
					"raise the limit." },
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
};

/* The heap rises and falls between full GCs, so it has grown only if its floor has risen. */
static bool heap_floor_rose(const struct gc_observation *gc, int64_t bytes)
{
	int64_t floor = INT64_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(gc->recent_heap_bytes); i++)
		floor = MIN(floor, gc->recent_heap_bytes[i]);
	return gc->collections >= GCS_NEEDED && floor - gc->early_heap_bytes >= bytes / 4;
}

/* The part that grows steadily and most, or LEVEL_COUNT. */
static enum level growing_part(const struct observation *seen, const struct thresholds *limit,
			       struct growth *most)
{
	enum level part = LEVEL_COUNT;

	for (enum level level = 0; level < LEVEL_COUNT; level++) {
		struct growth growth = timeline__growth(&seen->timeline, level);

		if (!growth.steady || growth.bytes < MAX(most->bytes, SMALLEST_GROWTH_BYTES) ||
		    amount__scale(growth.bytes, growth.ns, NS_PER_SEC) < limit->growth_rate ||
		    (level == LEVEL_HEAP && !heap_floor_rose(&seen->gc, growth.bytes)))
			continue;
		*most = growth;
		part = level;
	}
	return part;
}

static enum level split_memory(const struct observation *seen, int64_t bytes[LEVEL_COUNT])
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
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		largest = bytes[level] > bytes[largest] ? level : largest;
	return heap < 0 ? LEVEL_COUNT : largest;
}

/* Says how it ran out, or how near it is. False if it is not. */
static bool say_shortage(const struct observation *seen, const struct thresholds *limit,
			 struct finding *finding)
{
	const struct counters_event *usage = &seen->usage;
	int64_t used = amount__share(usage->cgroup_bytes, usage->memory_limit_bytes);
	int64_t heap = amount__share(seen->gc.latest.heap_after_bytes, usage->memory_limit_bytes);
	struct tally_row thrown = { 0 }, thrower = { 0 };

	tally__rank(&seen->throws, BY_NAME, OUT_OF_MEMORY_EXCEPTION, &thrown, 1);
	tally__rank(&seen->throw_stacks, BY_METHOD, OUT_OF_MEMORY_EXCEPTION, &thrower, 1);
	if (seen->exit && seen->exit->exit.oom_killed > 0) {
		finding__say(finding, "killed by the kernel for want of memory");
		finding->time = seen->exit->time;
		finding->explains = KIND(CRASH);
	} else if (thrown.weight || thrower.weight) {
		finding__say(finding, "OutOfMemoryException was thrown");
		finding__say_where(finding, " in", thrower.stack);
		finding__number(finding, "out_of_memory_exceptions", MEASURE_COUNT,
				MAX(thrown.weight, thrower.weight));
		if (seen->exit && seen->exit->exit.unhandled &&
		    strstr(seen->exit->exit.unhandled, OUT_OF_MEMORY_EXCEPTION))
			finding->explains |= KIND(CRASH);
		if (thrown.weight > seen->throws.total / 2)
			finding->explains |= KIND(EXCEPTION_STORM);
	} else if (used >= limit->memory_share) {
		finding__say(finding, "its cgroup uses %s of its %s limit", PERCENT(used),
			     units__bytes(usage->memory_limit_bytes).text);
	} else if (heap >= limit->memory_share * 3 / 4) {
		/* Unless it is told otherwise, the GC keeps to three quarters of a cgroup's limit.
		 */
		finding__say(finding,
			     "its heap of %s is near the 75%% of its %s limit that the GC may use "
			     "by default",
			     units__bytes(seen->gc.latest.heap_after_bytes).text,
			     units__bytes(usage->memory_limit_bytes).text);
	} else {
		return false;
	}
	return true;
}

/*
 * Stacks are traced only once growth has been seen, so they never cover all of @bytes. A method is
 * named if it has most of what they do cover, and that is too much to be beside the point.
 */
static void blame_native(const struct observation *seen, int64_t bytes, struct finding *finding)
{
	const struct tally *kept = &seen->native_growth;
	struct tally_row top = tally__top(kept, BY_METHOD);

	if (kept->total <= 0 || kept->total < bytes / 4) {
		finding__say(finding, "; which code took it is not known");
		return;
	}
	finding->advice =
		"Look there for native buffers or handles that are not disposed. If that code "
		"frees all that it takes, malloc is handing its pages on: look at what allocates "
		"right after it. This is outside the GC heap, so a heap dump will not show it.";
	if (top.weight > kept->total / 2)
		finding__say_where(finding, "; most was first touched by", top.stack);
	finding__rank(finding, "kept", MEASURE_BYTES, kept, BY_METHOD);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct growth growth = { 0 };
	enum level growing = growing_part(seen, limit, &growth);
	int64_t bytes[LEVEL_COUNT];
	enum level part = split_memory(seen, bytes);

	if (say_shortage(seen, limit, finding))
		finding->severity = SEVERITY_CRITICAL;
	else if (growing == LEVEL_COUNT)
		return;
	if (growing != LEVEL_COUNT) {
		part = growing;
		finding__say(finding, "%s%s grew steadily, by %s in %s",
			     finding->summary ? "; " : "", parts[part].name,
			     units__bytes(growth.bytes).text, units__duration(growth.ns).text);
		finding__number(finding, "growth", MEASURE_BYTES, growth.bytes);
	} else if (finding->stack) {
		/* The allocation that failed was a managed one, however small the heap is. */
		part = LEVEL_HEAP;
	} else if (part != LEVEL_COUNT) {
		finding__say(finding, "; the largest part is %s, with %s", parts[part].name,
			     units__bytes(bytes[part]).text);
	}
	finding->advice = part != LEVEL_COUNT
				  ? parts[part].advice
				  : "Raise the limit, or watch it for longer to see what grows.";
	if (part == LEVEL_HEAP) {
		if (!finding->stack)
			finding__say_where(finding, "; most is allocated by",
					   tally__top(&seen->allocations, BY_METHOD).stack);
		finding__rank(finding, "allocated", MEASURE_BYTES, &seen->allocations,
			      BY_NAME_AND_METHOD);
		finding->explains |= KIND(GC_PRESSURE) | KIND(LOH_CHURN) | KIND(CPU_HOTSPOT);
	} else if (part == LEVEL_OTHER) {
		blame_native(seen, growing == part ? growth.bytes : bytes[part], finding);
	}
	finding__text(finding, "part", part != LEVEL_COUNT ? parts[part].name : NULL);
	finding__number(finding, "gc_heap", MEASURE_BYTES, bytes[LEVEL_HEAP]);
	finding__number(finding, "other_anonymous", MEASURE_BYTES, bytes[LEVEL_OTHER]);
	finding__number(finding, "code", MEASURE_BYTES, bytes[LEVEL_CODE]);
	finding__number(finding, "file", MEASURE_BYTES, seen->usage.file_bytes);
	finding__number(finding, "tmpfs", MEASURE_BYTES, bytes[LEVEL_TMPFS]);
	finding__number(finding, "cgroup", MEASURE_BYTES, seen->usage.cgroup_bytes);
	finding__number(finding, "limit", MEASURE_BYTES, seen->usage.memory_limit_bytes);
}

/* Page faults are traced only while native memory rises, since that costs the whole host. */
static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	/* Half the rate, because a finding goes by the average of seconds that vary. */
	bool rose = timeline__rose(&seen->timeline, LEVEL_OTHER, limit->growth_rate / 2, CALM_NS);

	return rose ? (struct interest){ SUBJECT_UNMANAGED, SUBJECT_UNMANAGED }
		    : (struct interest){ 0 };
}

const struct rule memory_pressure_rule = { SUBJECT_USAGE | SUBJECT_GC, judge, .wants = wants };
