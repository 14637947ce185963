#include "user/analyze/blocked.h"

#include <inttypes.h>

#define THREAD_LIMIT 8192

void blocked_threads__free(struct blocked_threads *blocked)
{
	vec_for_each(event, &blocked->all)
		event__free(*event);
	vec__free(&blocked->all);
}

void blocked_threads__handle(struct blocked_threads *blocked, const struct event *event)
{
	if (event->kind == EVENT_COUNTERS && event->counters.lock_waiters <= 0)
		blocked_threads__free(blocked);
	if (event->kind != EVENT_BLOCKED)
		return;
	if (blocked->all.count && blocked->all.items[0]->time != event->time)
		blocked_threads__free(blocked);
	if (blocked->all.count < THREAD_LIMIT)
		vec__push(&blocked->all, event__clone(event));
}

struct blocked_threads blocked_threads__copy(const struct blocked_threads *blocked)
{
	struct blocked_threads copy = { 0 };

	vec_for_each(event, &blocked->all)
		vec__push(&copy.all, event__clone(*event));
	return copy;
}

const struct event *blocked_threads__find(const struct blocked_threads *blocked, int64_t tid)
{
	vec_for_each(event, &blocked->all)
		if ((*event)->tid == tid)
			return *event;
	return NULL;
}

bool blocked_threads__deadlock(const struct blocked_threads *blocked, const struct event *first,
			       struct deadlock *deadlock)
{
	const struct event *link = first;

	*deadlock = (struct deadlock){ 0 };
	/* A recording may hold only a part of a cycle, or a damaged one. */
	while (link && first->tid != UNKNOWN && link->blocked.deadlock == first->tid &&
	       deadlock->links.count < blocked->all.count) {
		vec__push(&deadlock->links, link);
		deadlock->has_timeout |= link->blocked.timeout_ns != UNKNOWN;
		link = blocked_threads__find(blocked, link->blocked.owner_tid);
		if (link == first)
			return true;
	}
	vec__free(&deadlock->links);
	return false;
}

static int by_lock(const void *left, const void *right)
{
	const struct lock_queue *a = left, *b = right;

	return COMPARE(a->first->blocked.lock_id, b->first->blocked.lock_id)
		       ?: COMPARE(a->deadlocked, b->deadlocked)
		       ?: COMPARE(a->first->tid, b->first->tid);
}

static int worst_first(const void *left, const void *right)
{
	const struct lock_queue *a = left, *b = right;

	return COMPARE(!a->deadlocked, !b->deadlocked) ?: COMPARE(b->waiters, a->waiters) ?: COMPARE(a->first->tid, b->first->tid);
}

lock_queues blocked_threads__queues(const struct blocked_threads *blocked)
{
	lock_queues queues = { 0 };
	size_t count = 0;

	vec_for_each(event, &blocked->all)
		vec__push(&queues,
			  (struct lock_queue){ *event, 1, (*event)->blocked.deadlock != UNKNOWN });
	vec__sort(&queues, by_lock);
	vec_for_each(queue, &queues) {
		struct lock_queue *last = count ? &queues.items[count - 1] : NULL;

		if (last && last->first->blocked.lock_id == queue->first->blocked.lock_id) {
			last->waiters++;
			last->deadlocked += queue->deadlocked;
		} else {
			queues.items[count++] = *queue;
		}
	}
	queues.count = count;
	vec__sort(&queues, worst_first);
	return queues;
}

char *blocked_event__lock(const struct blocked_event *blocked)
{
	if (blocked->lock_kind == LOCK_KIND_LOCK)
		return blocked->lock_name ? xasprintf("Lock %s", blocked->lock_name)
					  : xstrdup("a Lock");
	if (!blocked->lock_type)
		return xstrdup("an unknown lock");
	return blocked->lock_name
		       ? xasprintf("Monitor %s (%s)", blocked->lock_name, blocked->lock_type)
		       : xasprintf("a Monitor (%s)", blocked->lock_type);
}

static char *describe_thread(int64_t tid, const char *name, const char *method)
{
	return xasprintf("%" PRId64 " \"%s\"%s%s", tid, name ?: "", method ? " in " : "",
			 method ?: "");
}

char *blocked_event__waiter(const struct event *event)
{
	const struct frame *frame = stack__app_frame(event->stack);

	return describe_thread(event->tid, event->blocked.name, frame ? frame->name : NULL);
}

char *blocked_event__owner(const struct blocked_event *blocked)
{
	if (blocked->abandoned > 0)
		return xstrdup("a thread that has ended");
	if (blocked->owner_tid == UNKNOWN)
		return xstrdup("an unknown thread");
	return describe_thread(blocked->owner_tid, blocked->owner_name, blocked->owner_method);
}
