#include "user/tui/watched.h"

#include <inttypes.h>

#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/model/plumbing.h"

#define THREAD_LIMIT 32768
/* Snapshots of the threads come a second apart, and each takes far less than this. */
#define SAME_SNAPSHOT_NS (NS_PER_SEC / 2)
#define QUIET_INTERVALS_PER_JUDGING 3

struct watched *watched__new(const struct process *process, const struct host_event *host)
{
	struct watched *watched = xcalloc(1, sizeof(*watched));

	watched->id = process->id;
	watched->process = process__ref(process);
	for (size_t i = 0; i < TALLY_KIND_COUNT; i++)
		watched->tallies[i] = rolling_tally__make();
	watched->tallies[TALLY_METHODS].forgets = true;
	watched->triage = rolling_triage__new(process, host);
	watched->peers = traffic_window__make(EVENT_PEER);
	watched->routes = traffic_window__make(EVENT_ROUTE);
	history__init(&watched->history, host->cpus);
	return watched;
}

static struct event *clone_if_any(const struct event *event)
{
	return event ? event__clone(event) : NULL;
}

static void replace_event(struct event **slot, const struct event *event)
{
	event__free(*slot);
	*slot = event__clone(event);
}

static void recent__add(struct recent *recent, const struct event *event)
{
	replace_event(&recent->events[recent->count++ % RECENT_EVENTS], event);
}

static struct watched_thread *add_thread(struct watched *watched, struct watched_thread model)
{
	struct watched_thread *thread = xcalloc(1, sizeof(*thread));

	*thread = model;
	thread->seen = event__clone(model.seen);
	HASH_ADD(hh, watched->threads, tid, sizeof(thread->tid), thread);
	return thread;
}

static void drop_threads_before(struct watched *watched, int64_t time)
{
	struct watched_thread *thread, *next;

	HASH_ITER(hh, watched->threads, thread, next) {
		if (thread->seen->time >= time)
			continue;
		HASH_DEL(watched->threads, thread);
		event__free(thread->seen);
		free(thread);
	}
}

struct watched *watched__copy(const struct watched *watched)
{
	struct watched *copy = xcalloc(1, sizeof(*copy));

	*copy = *watched;
	process__ref(copy->process);
	copy->triage = NULL;
	copy->trouble.words = xstrdup(watched->trouble.words);
	copy->trouble.summaries = xstrdup(watched->trouble.summaries);
	copy->exit = clone_if_any(watched->exit);
	for (size_t i = 0; i < RECENT_EVENTS; i++) {
		copy->gcs.events[i] = clone_if_any(watched->gcs.events[i]);
		copy->pauses.events[i] = clone_if_any(watched->pauses.events[i]);
		copy->jits.events[i] = clone_if_any(watched->jits.events[i]);
	}
	for (size_t i = 0; i < TALLY_KIND_COUNT; i++)
		copy->tallies[i] = rolling_tally__copy(&watched->tallies[i]);
	copy->heap = (struct heap_history){ 0 };
	copy->heap_rows = heap_rows__copy(&watched->heap_rows);
	copy->blocked = blocked_threads__copy(&watched->blocked);
	copy->peers = traffic_window__copy(&watched->peers);
	copy->routes = traffic_window__copy(&watched->routes);
	copy->awaits = chain_look__copy(&watched->awaits);
	copy->requests = chain_look__copy(&watched->requests);
	copy->threads = NULL;
	for (const struct watched_thread *at = watched->threads; at; at = at->hh.next)
		add_thread(copy, *at);
	return copy;
}

void watched__free(struct watched *watched)
{
	if (!watched)
		return;
	for (size_t i = 0; i < RECENT_EVENTS; i++) {
		event__free(watched->gcs.events[i]);
		event__free(watched->pauses.events[i]);
		event__free(watched->jits.events[i]);
	}
	for (size_t i = 0; i < TALLY_KIND_COUNT; i++)
		rolling_tally__free(&watched->tallies[i]);
	drop_threads_before(watched, INT64_MAX);
	blocked_threads__free(&watched->blocked);
	heap_history__free(&watched->heap);
	heap_rows__free(&watched->heap_rows);
	chain_look__free(&watched->awaits);
	chain_look__free(&watched->requests);
	traffic_window__free(&watched->peers);
	traffic_window__free(&watched->routes);
	rolling_triage__free(watched->triage);
	free(watched->trouble.words);
	free(watched->trouble.summaries);
	event__free(watched->exit);
	process__unref(watched->process);
	free(watched);
}

static void append(char **list, const char *separator, const char *item)
{
	char *longer = *list ? xasprintf("%s%s%s", *list, separator, item) : xstrdup(item);

	free(*list);
	*list = longer;
}

static void add_kind(struct trouble *trouble, enum finding_kind kind, enum trouble_level level)
{
	trouble->of_kind[kind] = level;
	trouble->worst = MAX(trouble->worst, level);
	append(&trouble->words, ",", finding_kind_words[kind]);
}

static void add_findings(struct trouble *trouble, const struct verdict *verdict,
			 enum severity severity, enum trouble_level level)
{
	vec_for_each(finding, &verdict->findings) {
		if (finding->severity != severity)
			continue;
		add_kind(trouble, finding->kind, level);
		vec_for_each(symptom, &finding->symptoms)
			add_kind(trouble, symptom->kind, level);
		append(&trouble->summaries, "; ", finding->summary);
	}
}

static void judge(struct watched *watched)
{
	struct trouble *trouble = &watched->trouble;
	struct verdict verdict;

	free(trouble->words);
	free(trouble->summaries);
	*trouble = (struct trouble){ 0 };
	rolling_triage__conclude(watched->triage, &verdict);
	add_findings(trouble, &verdict, SEVERITY_CRITICAL, TROUBLE_ALARM);
	add_findings(trouble, &verdict, SEVERITY_WARNING, TROUBLE_WARNING);
	verdict__free(&verdict);
	if (watched->exit) /* its other troubles have ended with it */
		trouble->worst = trouble->of_kind[FINDING_CRASH];
}

static void close_interval(struct watched *watched, const struct event *event)
{
	history__add_counters(&watched->history, event);
	for (size_t i = 0; i < TALLY_KIND_COUNT; i++)
		rolling_tally__close_interval(&watched->tallies[i], event->counters.interval_ns);
	rolling_sum__close_interval(&watched->samples);
	/* Trouble comes slowly to a process that neither runs nor has events. */
	if (event->counters.cpu_ns != 0 || watched->trouble.worst)
		watched->quiet_intervals = 0;
	if (watched->quiet_intervals++ % QUIET_INTERVALS_PER_JUDGING == 0)
		judge(watched);
}

static struct rolling_entry *entry_at_site(struct rolling_tally *rolling, const char *name,
					   const char *site)
{
	return rolling_tally__entry(rolling, (struct tally_key){ .name = name, .detail = site });
}

/* Single throws may be thinned out, so they only supply an example. EVENT_THROWS counts. */
static void note_exception(struct rolling_tally *rolling, const struct event *event)
{
	const struct exception_event *exception = &event->exception;
	struct rolling_entry *entry = entry_at_site(rolling, exception->type, exception->site);

	free(entry->last_text);
	entry->last_text = xstrdup(exception->message);
	entry->last_tid = event->tid;
	rolling_entry__set_stack(entry, event->stack);
}

static bool is_method(const struct frame *frame)
{
	return frame->kind != FRAME_CUT && !text__equal(frame->name, RESUMED_FRAME);
}

static void add_sample(struct watched *watched, const struct event *event)
{
	const struct frame *blamed;
	const struct stack *stack;
	uint64_t number;

	if (event->sample.on_cpu != 1 || !event->stack || !event->stack->depth)
		return;
	stack = watched->plumbing ? stack__ref(event->stack) : stack__as_written(event->stack);
	blamed = stack__app_frame(stack);
	rolling_sum__add(&watched->samples, 1);
	number = (uint64_t)watched->samples.total;
	for (size_t i = 0; i < stack->depth && is_method(stack->frames[i]); i++) {
		struct tally_key key = { .id = (int64_t)stack->frames[i]->id };
		struct rolling_entry *entry =
			rolling_tally__entry(&watched->tallies[TALLY_METHODS], key);

		if (entry->last_sample == number) /* recursion */
			continue;
		entry->last_sample = number;
		rolling_sum__add(&entry->count, i == 0);
		rolling_sum__add(&entry->blamed, stack->frames[i] == blamed);
		rolling_sum__add(&entry->amount, 1);
		/* The stack also keeps the frame alive, and so its id, which is the entry's key. */
		rolling_entry__set_stack(entry, stack);
		entry->frame = entry->base.key.name ? NULL : stack->frames[i];
	}
	stack__unref(stack);
}

static struct rolling_entry *add_at_site(struct rolling_tally *rolling, const char *name,
					 const struct event *event, int64_t amount)
{
	const struct frame *site = stack__app_frame(event->stack);
	struct rolling_entry *entry = entry_at_site(rolling, name, site ? site->name : NULL);

	rolling_sum__add(&entry->count, 1);
	rolling_sum__add(&entry->amount, amount);
	entry->largest = MAX(entry->largest, amount);
	rolling_entry__set_stack(entry, event->stack);
	return entry;
}

static double growth_per_ns(int64_t now, int64_t before, double ns)
{
	return before < 0 || now < before || ns <= 0 ? UNKNOWN : (double)(now - before) / ns;
}

static void note_thread(struct watched *watched, const struct event *event)
{
	struct watched_thread *thread;
	const struct thread_event *before;
	double ns;

	if (event->time - SAME_SNAPSHOT_NS > watched->threads_time) {
		drop_threads_before(watched, watched->threads_time);
		watched->threads_time = event->time;
	}
	HASH_FIND(hh, watched->threads, &event->tid, sizeof(event->tid), thread);
	if (!thread) {
		if (HASH_COUNT(watched->threads) < THREAD_LIMIT)
			add_thread(watched,
				   (struct watched_thread){ event->tid, (struct event *)event,
							    UNKNOWN, UNKNOWN });
		return;
	}
	before = &thread->seen->thread;
	ns = (double)event->time - (double)thread->seen->time;
	if (event->time - SAME_SNAPSHOT_NS <= thread->seen->time) /* too short for a rate */
		return;
	thread->cpu_percent = growth_per_ns(event->thread.cpu_ns, before->cpu_ns, ns / 100);
	thread->switch_rate =
		growth_per_ns(event->thread.switches, before->switches, ns / NS_PER_SEC);
	replace_event(&thread->seen, event);
}

void watched__handle(struct watched *watched, const struct event *event)
{
	struct rolling_tally *tallies = watched->tallies;
	const struct throws_event *throws = &event->throws;

	if (event->kind != EVENT_COUNTERS)
		watched->quiet_intervals = 0;
	rolling_triage__add(watched->triage, event);
	blocked_threads__handle(&watched->blocked, event);
	traffic_window__handle(&watched->peers, event);
	traffic_window__handle(&watched->routes, event);
	chain_look__add(&watched->awaits, SUBJECT_AWAITS, event);
	chain_look__add(&watched->requests, SUBJECT_REQUESTS, event);
	if (heap_history__add(&watched->heap, event))
		heap_rows__update(&watched->heap_rows, &watched->heap);
	switch (event->kind) {
	case EVENT_PROCESS:
		process__ref(event->process);
		process__unref(watched->process);
		watched->process = event->process;
		break;
	case EVENT_EXIT:
		replace_event(&watched->exit, event);
		judge(watched);
		break;
	case EVENT_COUNTERS:
		close_interval(watched, event);
		break;
	case EVENT_GC:
		history__add_gc(&watched->history, event);
		recent__add(&watched->gcs, event);
		break;
	case EVENT_PAUSE:
		recent__add(&watched->pauses, event);
		break;
	case EVENT_JIT:
		recent__add(&watched->jits, event);
		break;
	case EVENT_EXCEPTION:
		note_exception(&tallies[TALLY_EXCEPTIONS], event);
		break;
	case EVENT_THROWS:
		rolling_sum__add(
			&entry_at_site(&tallies[TALLY_EXCEPTIONS], throws->type, throws->site)
				 ->count,
			throws->count);
		break;
	case EVENT_LOCK:
		add_at_site(&tallies[TALLY_LOCKS], NULL, event, event->lock.wait_ns)->last_tid =
			event->lock.owner_tid;
		break;
	case EVENT_ALLOC:
		add_at_site(&tallies[TALLY_ALLOCATIONS], event->alloc.type, event,
			    event->alloc.bytes);
		break;
	case EVENT_SAMPLE:
		add_sample(watched, event);
		break;
	case EVENT_THREAD:
		note_thread(watched, event);
		break;
	default:
		break;
	}
}

char *exit_event__describe(const struct exit_event *exit)
{
	if (exit->oom_killed == 1)
		return xstrdup("was killed for lack of memory");
	if (exit->unhandled)
		return xasprintf("died of an unhandled %s", exit->unhandled);
	if (exit->exec == 1)
		return xstrdup("became another program");
	if (exit->signal > 0 && exit->sender > 0)
		return xasprintf("was killed by %s from %s (pid %" PRId64 ")",
				 signal__name(exit->signal), exit->sender_name ?: "another process",
				 exit->sender);
	if (exit->signal > 0)
		return xasprintf("was killed by %s", signal__name(exit->signal));
	if (exit->code >= 0)
		return xasprintf("exited with status %" PRId64, exit->code);
	return xstrdup("exited");
}
