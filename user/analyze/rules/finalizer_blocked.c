/* One thread runs all finalizers, so while it is held up nothing that has one can be freed. */
#include "user/analyze/rules/memory_growth.h"
#include "user/analyze/rules/stall_cause.h"

/* A backlog that will be gone sooner is a burst. */
#define LONGEST_DRAIN_NS (60 * NS_PER_SEC)
#define LONG_QUEUE 1000

static bool has_lasted(const struct finalizer_observation *finalizer,
		       const struct thresholds *limit, int64_t since)
{
	int64_t ns = finalizer->last_seen - since;

	return finalizer->busy_since &&
	       stall__is_long_enough(ns, since == finalizer->first_seen, limit);
}

static bool is_catching_up(const struct observation *seen, const struct growth *period)
{
	struct growth fall = *period;

	fall.amount = -timeline__change(&seen->timeline, LEVEL_FINALIZER_QUEUE, period);
	return fall.amount > 0 &&
	       growth__time_left(&fall, 0,
				 timeline__level(&seen->timeline, LEVEL_FINALIZER_QUEUE)) <
		       LONGEST_DRAIN_NS;
}

static bool is_only_waiter(const struct observation *seen, int64_t since)
{
	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next)
		if (at->tid != seen->finalizer.tid && at->wait.kind >= WAIT_TASK &&
		    threads__is_current(&seen->threads, at) &&
		    at->still_since - since <= NS_PER_SEC)
			return false;
	return true;
}

/* False unless the snapshots show it held up. */
static bool say_thread(const struct observation *seen, const struct thresholds *limit,
		       struct growth *period, struct finding *finding)
{
	const struct finalizer_observation *finalizer = &seen->finalizer;
	const struct stack *stack = tally__top(&finalizer->sightings, BY_METHOD).stack;
	bool is_stuck = has_lasted(finalizer, limit, finalizer->still_since);
	int64_t since = is_stuck ? finalizer->still_since : finalizer->busy_since;

	*period = (struct growth){ 0, since, finalizer->last_seen - since };
	if (!is_stuck && (!has_lasted(finalizer, limit, since) || is_catching_up(seen, period)))
		return false;
	finding__say(finding, "the finalizer thread has been %s for %s or more",
		     is_stuck ? "stuck" : "busy without a break", units__duration(period->ns).text);
	finding__say_where(finding, ", in", stack);
	if (stack__app_frame(stack) != stack__finalizer(stack))
		finding__say(finding, ", under %s", stack__finalizer(stack)->name);
	finding->advice = "A finalizer must not wait or take long. Do that work in Dispose, call "
			  "GC.SuppressFinalize there, and dispose these objects. Until it returns, "
			  "no other finalizer runs, and memory and handles pile up.";
	finding->severity = is_stuck ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	finding__text(finding, "finalizer", stack__finalizer(stack)->name);
	finding__number(finding, "finalizer_tid", MEASURE_ID, finalizer->tid);
	if (is_only_waiter(seen, since))
		finding->explains |= KIND(STALLED);
	if (tally__is_mostly_within(&seen->cpu, stack))
		finding->explains |= KIND(CPU_HOTSPOT);
	return true;
}

/* The queue of a healthy process is empty again moments after each collection. */
static bool say_queue(const struct observation *seen, struct growth *period,
		      struct finding *finding)
{
	*period = timeline__growth(&seen->timeline, LEVEL_FINALIZER_QUEUE);
	if (period->amount < LONG_QUEUE || seen->finalizer.first_seen)
		return false;
	finding__say(finding,
		     "finalizers do not keep up, and what the finalizer thread does is not known");
	finding->advice = "'clrbpf stack' shows where the thread '.NET Finalizer' is. A finalizer "
			  "must not wait or take long.";
	return true;
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	int64_t queue = timeline__level(&seen->timeline, LEVEL_FINALIZER_QUEUE), more;
	struct memory_growth memory;
	struct growth period;

	if (!say_thread(seen, limit, &period, finding) && !say_queue(seen, &period, finding))
		return;
	more = timeline__change(&seen->timeline, LEVEL_FINALIZER_QUEUE, &period);
	if (queue > 0)
		finding__say(finding, "; %s dead %s for it", units__count(queue).text,
			     queue == 1 ? "object waits" : "objects wait");
	if (more > 0)
		finding__say(finding, ", %s more in that time", units__count(more).text);
	if (queue >= LONG_QUEUE)
		finding->severity = SEVERITY_CRITICAL;
	finding->time = period.start;
	finding__number(finding, "window", MEASURE_NS, period.ns);
	finding__number(finding, "finalizer_queue", MEASURE_COUNT, queue);

	memory = memory_growth__find(seen, limit);
	if (memory_growth__is_held_by(&memory, "finalizer queue") ||
	    (memory.growth.amount && memory.part == LEVEL_HEAP && !memory.is_reachable &&
	     more >= LONG_QUEUE))
		finding->explains |= KIND(MEMORY_PRESSURE);
	memory_growth__free(&memory);
}

const struct rule finalizer_blocked_rule = { SUBJECT_USAGE | SUBJECT_THREADS, judge,
					     .can_spare = SUBJECT_THREADS };
