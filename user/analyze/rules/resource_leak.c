/* Something other than memory piles up, or has reached its limit. */
#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/analyze/rules/heap_wants.h"
#include "user/analyze/rules/memory_growth.h"
#include "user/analyze/rules/piles.h"
#include "user/analyze/rules/waiting.h"

#define TIMER_TYPE "System.Threading.TimerQueueTimer"
#define WORK_QUEUE_ROOT "static ThreadPool"
#define HOLDERS_SEARCHED 50
#define FEWEST_SAMPLED_BYTES (200 << 10)

static const struct {
	const char *advice, *without_cause;
} advice[PILE_KIND_COUNT] = {
	[PILE_ASSEMBLIES] = { "Make the serializer, script or proxy once and keep it. An assembly "
			      "is freed only with a collectible AssemblyLoadContext that nothing "
			      "refers to.",
			      "'clrbpf events --event AssemblyLoad --stacks' shows who loads them. "
			      "Make a serializer, a script or a proxy once, and keep it." },
	[PILE_INOTIFY] = { "Dispose each FileSystemWatcher or file provider, or share one; "
			   "configuration with reloadOnChange makes one each time that it is "
			   "built. "
			   "The limits, fs.inotify.max_user_*, are for all processes of its "
			   "user." },
	[PILE_DESCRIPTORS] = { "Dispose what opens them, with 'using', and share clients that keep "
			       "connections. If the need is real, raise the limit (LimitNOFILE, "
			       "ulimit -n).",
			       "'ls -l /proc/PID/fd' shows what they are, 'clrbpf peers' where "
			       "sockets "
			       "lead, and 'clrbpf triage -d 30' who opens them while they rise." },
	[PILE_THREADS] = { "Let them end, or use the thread pool. 'clrbpf stack' shows where they "
			   "wait. If the need is real, raise pids.max, TasksMax or ulimit -u." },
	[PILE_TIMERS] = { "Dispose each Timer or CancellationTokenSource when it is done with, and "
			  "cancel a Task.Delay that is no longer awaited. 'clrbpf calls METHOD' "
			  "lists who calls a method such as that.",
			  "'clrbpf heap --type TimerQueueTimer' shows their callbacks. Dispose "
			  "each Timer or CancellationTokenSource when it is done with." },
	[PILE_QUEUE] = { "Work is queued faster than it is done. Await it or bound it, as with a "
			 "bounded Channel; 'clrbpf profile' shows where the workers' time goes.",
			 "Work is queued faster than it is done. 'clrbpf heap' shows what is in "
			 "the "
			 "queue, and 'clrbpf profile' where the workers' time goes." },
};

/* Threads are often started by a helper that everybody calls. */
static void say_caller(struct finding *finding)
{
	const struct stack *stack = finding->stack;
	const struct frame *method = stack__app_frame(stack);
	bool is_past = false;

	for (size_t i = 0; method && i < stack->depth; i++) {
		if (is_past && stack->frames[i] != method && frame__is_own(stack->frames[i])) {
			finding__say(finding, ", called by %s", stack->frames[i]->name);
			return;
		}
		is_past |= stack->frames[i] == method;
	}
}

static void say_failures(const struct pile *pile, struct finding *finding)
{
	struct tally_row top = tally__top(pile->failures, BY_NAME_AND_METHOD);

	if (pile->kind == PILE_THREADS)
		finding__say(finding, "no more threads can be started, which .NET reports as %s",
			     top.name);
	else
		finding__say(finding, "it has run out of %s: %s was thrown",
			     pile->kind == PILE_INOTIFY ? "inotify instances or watches"
							: "descriptors",
			     top.name);
	finding__say_where(finding, " in", top.stack);
	if (pile->kind == PILE_THREADS)
		say_caller(finding);
}

static void say_level(const struct pile *pile, struct finding *finding)
{
	const char *unit = pile->kind == PILE_DESCRIPTORS ? "descriptors" : pile->noun;

	if (pile->growth.amount)
		finding__say(finding, "%s%s pile up: %s more in %s", finding->summary ? "; " : "",
			     pile->noun, units__count(pile->growth.amount).text,
			     units__duration(pile->growth.ns).text);
	if (pile->count < 0)
		return;
	if (pile->growth.amount)
		finding__say(finding, ", now %s", units__count(pile->count).text);
	else
		finding__say(finding, "%sit has %s", finding->summary ? "; " : "",
			     units__count(pile->count).text);
	if (!pile->growth.amount || !text__equal(unit, pile->noun))
		finding__say(finding, " %s", unit);
	if (pile->limit >= 0)
		finding__say(finding, " of at most %s", units__count(pile->limit).text);
	if (pile->left_ns > 0)
		finding__say(finding, ", which leaves %s", units__duration(pile->left_ns).text);
}

/* Adds the timers of @look, or takes them away. The label of each names its callback. */
static void count_timers(struct tally *timers, const struct heap_look *look, bool adds)
{
	vec_for_each(event, &look->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;

		if (!text__equal(node->type, TIMER_TYPE))
			continue;
		if (adds)
			tally__note(timers, node->label, UNKNOWN, NULL, node->count);
		else
			tally__subtract(timers,
					(struct tally_key){ .name = node->label, .id = UNKNOWN },
					amount__known(node->count));
	}
}

/* Says "@lead HOLDER" of the one that grew most, of those whose way leads through @step. */
static bool say_holder(const struct observation *seen, const char *step, const char *lead,
		       struct finding *finding)
{
	const struct heap_look *look = heap_observation__latest(&seen->heap);
	struct heap_holders holders = { 0 };
	bool is_found = false;

	if (look)
		holders = heap_holders__find(look, heap_observation__oldest(&seen->heap),
					     HOLDERS_SEARCHED);
	for (size_t i = 0; i < holders.all.count && !is_found; i++) {
		const struct heap_holder_event *holder = &holders.all.items[i].event->heap_holder;

		is_found = strstr(holder->path, step);
		if (is_found)
			finding__say(finding, "%s %s", lead, holder->text);
	}
	heap_holders__free(&holders);
	return is_found;
}

/* The class library's callbacks say only what kind of timer it is. */
static const struct timer_kind {
	const char *type, *name;
} timer_kinds[] = {
	{ "DelayPromise", "Task.Delay" },
	{ "CancellationPromise", "Task.WaitAsync" },
	{ "CancellationTokenSource", "a CancellationTokenSource" },
};

static const struct timer_kind *kind_of_timer(const char *callback)
{
	for (size_t i = 0; callback && i < ARRAY_SIZE(timer_kinds); i++)
		if (strstr(callback, timer_kinds[i].type))
			return &timer_kinds[i];
	return NULL;
}

/* Allocations are samples of all timers, those that end included, so a majority is too little. */
static bool say_timer_maker(const struct observation *seen, const char *type,
			    struct finding *finding)
{
	struct tally made = { 0 };
	const struct frame *method;
	struct tally_row top;
	bool is_known;

	tally_for_each(struct tally_entry, entry, &seen->allocations)
		if (entry->key.stack &&
		    (strstr(entry->key.name, type) || text__equal(entry->key.name, TIMER_TYPE)))
			tally__note(&made, NULL, UNKNOWN, entry->key.stack, entry->weight);
	top = tally__top(&made, BY_METHOD);
	method = stack__app_frame(top.stack);
	is_known = method && frame__is_app(method) && top.weight >= FEWEST_SAMPLED_BYTES &&
		   top.weight >= made.total / 10 * 9;
	if (is_known)
		finding__say_where(finding, "; nearly all that were sampled were made by",
				   top.stack);
	tally__free(&made);
	return is_known;
}

static bool say_callback(const struct observation *seen, struct finding *finding)
{
	const struct heap_look *oldest = heap_observation__oldest(&seen->heap);
	const char *callback, *which = oldest ? "the new ones" : "them";
	const struct timer_kind *kind;
	struct tally timers = { 0 };
	struct tally_row top;

	if (seen->heap.look_count)
		count_timers(&timers, heap_observation__latest(&seen->heap), true);
	if (oldest)
		count_timers(&timers, oldest, false);
	top = tally__top(&timers, BY_NAME);
	callback = top.weight > timers.total / 2 ? strchr(top.name, '(') : NULL;
	kind = kind_of_timer(callback);
	if (kind) {
		finding__say(finding, "; most of %s are of %s", which, kind->name);
		if (!say_timer_maker(seen, kind->type, finding)) {
			say_holder(seen, "TimerQueueTimer", ", in", finding);
			finding__say(finding, "; no call that makes them was seen");
		}
	} else if (callback) {
		finding__say(finding, "; most of %s call %.*s", which,
			     (int)strcspn(callback + 1, ")"), callback + 1);
	}
	finding__rank(finding, oldest ? "new timers" : "timers", MEASURE_COUNT, &timers, BY_NAME);
	tally__free(&timers);
	return callback;
}

/* Not who made them, but for threads that were there before it says what they are for. */
static void rank_threads(const struct observation *seen, struct finding *finding)
{
	struct tally places = { 0 };

	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next)
		if (threads__is_current(&seen->threads, at) && stack__app_frame(at->stack))
			tally__note(&places, NULL, UNKNOWN, at->stack, 1);
	finding__rank(finding, "threads", MEASURE_COUNT, &places, BY_METHOD);
	tally__free(&places);
}

/* False if the cause is not known. */
static bool say_cause(const struct observation *seen, const struct pile *pile,
		      struct finding *finding)
{
	const struct stack *maker = pile__maker(pile);

	if (pile->kind == PILE_TIMERS)
		return say_callback(seen, finding);
	if (pile->kind == PILE_QUEUE)
		return say_holder(seen, WORK_QUEUE_ROOT, "; the queue is", finding);
	if (maker) {
		finding__say_where(finding, "; most of the new ones were made by", maker);
		if (pile->kind == PILE_THREADS)
			say_caller(finding);
		finding__rank(finding, "made", MEASURE_COUNT, pile->makers, BY_NAME_AND_METHOD);
		return true;
	}
	if (pile->kind == PILE_THREADS)
		rank_threads(seen, finding);
	else if (pile->growth.amount)
		finding__rank(finding, "made", MEASURE_COUNT, pile->makers, BY_NAME_AND_METHOD);
	return false;
}

static bool is_made_there(const struct tally *tally, const struct stack *maker)
{
	return tally__is_mostly_under(tally, stack__app_frame(maker));
}

/* Whether the memory that grows is that of the things which pile up. */
static bool explains_memory(const struct observation *seen, const struct pile *pile,
			    const struct memory_growth *memory)
{
	const struct stack *maker = pile__maker(pile);
	bool is_native = memory->part == LEVEL_OTHER;
	bool is_traced = native_growth__is_traced(seen, memory->growth.amount);

	if (!pile->growth.amount || !memory->growth.amount)
		return false;
	if (is_native && is_traced && is_made_there(&seen->native_growth, maker))
		return true;
	switch (pile->kind) {
	case PILE_ASSEMBLIES:
		return memory->part == LEVEL_CODE || (is_native && !is_traced);
	case PILE_THREADS: /* their stacks are left out of what is traced */
		return is_native && !native_growth__taker(seen, memory->growth.amount);
	case PILE_TIMERS:
		return memory_growth__is_held_by(memory, "TimerQueue");
	case PILE_QUEUE:
		return memory_growth__is_held_by(memory, WORK_QUEUE_ROOT);
	default:
		return false;
	}
}

static void explain_failures(const struct observation *seen, const struct pile *pile,
			     struct finding *finding)
{
	const struct frame *method = stack__app_frame(tally__top(pile->failures, BY_METHOD).stack);

	if (tally__is_mostly_under(&seen->throw_stacks, method))
		finding->explains |= KIND(EXCEPTION_STORM);
	if (seen->exit && seen->exit->exit.unhandled && method &&
	    stack__app_frame(seen->exit->stack) == method)
		finding->explains |= KIND(CRASH);
}

static void explain(const struct observation *seen, const struct thresholds *limit,
		    const struct pile *piles, size_t count, struct finding *finding)
{
	struct memory_growth memory = memory_growth__find(seen, limit);
	const struct stack *maker = pile__maker(piles);

	for (const struct pile *pile = piles; pile < piles + count; pile++) {
		if (explains_memory(seen, pile, &memory))
			finding->explains |= KIND(MEMORY_PRESSURE);
		if (pile->failures)
			explain_failures(seen, pile, finding);
	}
	memory_growth__free(&memory);
	if (is_made_there(&seen->dynamic_methods, maker))
		finding->explains |= KIND(JIT_STORM);
	if (is_made_there(&seen->cpu, maker))
		finding->explains |= KIND(CPU_HOTSPOT);
}

static void judge(const struct observation *seen, const struct thresholds *limit,
		  struct finding *finding)
{
	struct pile piles[PILE_KIND_COUNT];
	size_t count = piles__find(seen, limit, piles);
	const struct pile *worst = piles;

	if (!count)
		return;
	if (worst->failures)
		say_failures(worst, finding);
	say_level(worst, finding);
	finding->advice = advice[worst->kind].advice;
	if (!say_cause(seen, worst, finding)) {
		finding->advice = advice[worst->kind].without_cause ?: finding->advice;
		if (!worst->failures)
			finding__say(finding, "; who makes them is not known");
	}
	for (const struct pile *other = piles + 1; other < piles + count; other++)
		say_level(other, finding);

	if (worst->failures || worst->is_at_limit ||
	    (worst->left_ns >= 0 && worst->left_ns < SOON_NS))
		finding->severity = SEVERITY_CRITICAL;
	finding__text(finding, "resource", worst->noun);
	if (worst->growth.amount) {
		finding->time = worst->growth.start;
		finding__number(finding, "window", MEASURE_NS, worst->growth.ns);
		finding__number(finding, "growth", MEASURE_COUNT, worst->growth.amount);
	}
	finding__number(finding, "count", MEASURE_COUNT, worst->count);
	finding__number(finding, "limit", MEASURE_COUNT, worst->limit);
	finding__number(finding, "time_left", MEASURE_NS, worst->left_ns);
	explain(seen, limit, piles, count, finding);
}

/* Descriptors are traced only while they rise, since that costs every system call on the host. */
static struct interest wants(const struct observation *seen, const struct thresholds *limit)
{
	struct interest wanted = { 0 };

	if (pile__may_grow(seen, PILE_DESCRIPTORS) || pile__may_grow(seen, PILE_THREADS))
		wanted.subjects |= SUBJECT_RESOURCES;
	if (pile__may_grow(seen, PILE_ASSEMBLIES))
		wanted.subjects |= SUBJECT_ASSEMBLIES;
	wanted.stacks = wanted.subjects;
	if (pile__may_grow(seen, PILE_TIMERS) || pile__may_grow(seen, PILE_QUEUE))
		wanted.subjects |= heap__want_series(seen, limit);
	if (parked__is_due(&seen->awaits, seen, false) && piles__may_be_awaited(seen))
		wanted.subjects |= SUBJECT_AWAITS;
	return wanted;
}

const struct rule resource_leak_rule = { SUBJECT_USAGE, judge, .wants = wants };
