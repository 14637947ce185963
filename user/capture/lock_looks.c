#include "user/capture/lock_looks.h"

#include <errno.h>

#include "base/clock.h"
#include "user/capture/thread_table.h"
#include "user/proc/lock_names.h"
#include "user/proc/wait_graph.h"

/* A wait is counted a moment before it can be seen, so even a quiet process needs another look. */
#define QUIET_INTERVAL_NS (10 * NS_PER_SEC)
/* Without sweeps, looks take at most a hundredth of the time. */
#define COST_FACTOR 100

struct lock_looks {
	struct lock_names names;
	int64_t waiters, deadlocked; /* at the latest look; UNKNOWN if that failed */
	int64_t looked_at, cost_ns;
	bool has_had_contention; /* since then */
	bool is_failure_reported;
};

static bool is_wanted(const struct target *target)
{
	return target->clr && target__interest(target).subjects & (SUBJECT_LOCKS | SUBJECT_THREADS);
}

static void report_failure(struct target *target, const char *cause)
{
	char *reason;

	if (target->lock_looks->is_failure_reported || target__is_gone(target))
		return;
	target->lock_looks->is_failure_reported = true;
	reason = xasprintf("cannot tell who holds its locks: %s", cause);
	target__lost(target, "lock owners", UNKNOWN, 0, reason);
	free(reason);
}

static bool open_part(struct target *target, enum clr_part part)
{
	int err = clr_runtime__open(target->clr, part);

	if (err == -ENOTSUP)
		report_failure(target, clr_runtime__explain(target->clr, part, err));
	return !err;
}

static void send_edge(const struct target *target, const struct wait_edge *edge, int64_t time,
		      bool has_stacks)
{
	struct event event = target__event(target, EVENT_BLOCKED, time);
	struct blocked_event *blocked = &event.blocked;
	const struct frame *owner_frame =
		stack__app_frame(has_stacks ? thread_table__stack(target, edge->owner_tid) : NULL);

	event.tid = edge->tid;
	event.stack = has_stacks ? thread_table__stack(target, edge->tid) : NULL;
	blocked->name = edge->name;
	lock_names__describe(&target->lock_looks->names, edge->wait.lock_id, blocked);
	if (edge->wait.timeout_ms >= 0)
		blocked->timeout_ns = edge->wait.timeout_ms * NS_PER_MS;
	blocked->owner_tid = edge->owner_tid;
	blocked->owner_name = edge->owner_tid == UNKNOWN ? NULL : edge->owner_name;
	blocked->owner_method = owner_frame ? owner_frame->name : NULL;
	if (edge->lacks_owner || edge->owner_tid != UNKNOWN)
		blocked->abandoned = edge->lacks_owner;
	blocked->deadlock = edge->cycle;
	capture__send(target->capture, &event);
}

static void look(struct target *target, int64_t time, bool has_stacks)
{
	struct lock_looks *looks = target->lock_looks =
		target->lock_looks ?: xcalloc(1, sizeof(*looks));
	const struct wait_source source = { target->clr, target->process, &target->thread_ids };
	int64_t cost_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	struct wait_graph graph = { 0 };

	looks->looked_at = time;
	looks->has_had_contention = false;
	looks->waiters = looks->deadlocked = UNKNOWN;
	if (!open_part(target, CLR_HEAP) || !open_part(target, CLR_LOCKS))
		return;
	if (wait_graph__read(&graph, &source)) {
		looks->cost_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
		looks->waiters = (int64_t)graph.edges.count;
		looks->deadlocked = 0;
		vec_for_each(edge, &graph.edges)
			looks->deadlocked += edge->cycle != UNKNOWN;
		lock_names__update(&looks->names, target->clr, &graph.waits,
				   has_stacks || looks->deadlocked);
		vec_for_each(edge, &graph.edges)
			send_edge(target, edge, time, has_stacks);
	} else {
		report_failure(target, "its threads are not laid out as clrbpf expects");
	}
	wait_graph__free(&graph);
}

static bool has_sweeps(const struct target *target)
{
	return target__has_stream(target, STREAM_THREADS);
}

void lock_looks__after_sweep(struct target *target, int64_t time)
{
	if (is_wanted(target) && has_sweeps(target))
		look(target, time, true);
}

static int64_t due_at(const struct lock_looks *looks)
{
	int64_t interval_ns =
		looks->waiters || looks->has_had_contention ? NS_PER_SEC : QUIET_INTERVAL_NS;

	return looks->looked_at + MAX(interval_ns, looks->cost_ns * COST_FACTOR);
}

void lock_looks__poll(struct capture *capture)
{
	int64_t now = clock__monotonic();

	if (now < capture->lock_looks_due_at)
		return;
	capture->lock_looks_due_at = INT64_MAX;
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		if (!is_wanted(target) || has_sweeps(target))
			continue;
		if (!target->lock_looks || now >= due_at(target->lock_looks))
			look(target, now, false);
		capture->lock_looks_due_at =
			MIN(capture->lock_looks_due_at, due_at(target->lock_looks));
	}
}

void lock_looks__count(struct target *target, struct counters_event *counters)
{
	struct lock_looks *looks = target->lock_looks;

	target->capture->lock_looks_due_at = 0;
	if (!looks || !((target->capture->options->interest.subjects | target->extra.subjects) &
			(SUBJECT_LOCKS | SUBJECT_THREADS)))
		return;
	looks->has_had_contention |= counters->lock_count != 0;
	counters->lock_waiters = looks->waiters;
	counters->deadlocked_threads = looks->deadlocked;
}

void lock_looks__forget(struct target *target)
{
	if (target->lock_looks)
		lock_names__free(&target->lock_looks->names);
	free(target->lock_looks);
	vec__free(&target->thread_ids.all);
}
