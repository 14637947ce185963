#include "user/analyze/rules/stall_cause.h"

#include <inttypes.h>

#include "base/text.h"

#define OWNER_HOPS 16

bool stall__is_long_enough(int64_t ns, bool from_the_start, const struct thresholds *limit)
{
	return ns >= limit->stall_ns || (from_the_start && ns >= SHORTEST_STALL_NS);
}

bool thread__stands_still(const struct observed_thread *thread, const struct threads *threads,
			  const struct thresholds *limit)
{
	int64_t still_ns = thread->last_seen - thread->still_since;
	bool from_the_start = thread->still_since == threads->first_snapshot;

	return thread->wait.kind > WAIT_RUNTIME && threads__is_current(threads, thread) &&
	       stall__is_long_enough(still_ns, from_the_start, limit);
}

static const struct frame *find_frame(const struct stack *stack, const char *part)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (stack->frames[i]->kind == FRAME_MANAGED && strstr(stack->frames[i]->name, part))
			return stack->frames[i];
	return NULL;
}

/* The finalizer thread runs them. The frame that raises the event can be gone, as a tail call. */
static bool is_in_exit_handler(const struct observed_thread *thread)
{
	if (!text__starts_with(thread->name, ".NET Finalizer"))
		return false;
	return find_frame(thread->stack, "OnProcessExit(") ||
	       ((find_frame(thread->stack, "(Object, EventArgs)") ||
		 find_frame(thread->stack, "(AssemblyLoadContext)")) &&
		!find_frame(thread->stack, ".Finalize("));
}

static void say_wait(const struct observed_thread *thread, struct finding *finding)
{
	finding__say(finding, "has waited for %s or more",
		     units__duration(thread->last_seen - thread->still_since).text);
	if (thread->obstacle)
		finding__say(finding, " for %s", obstacle__words(thread->obstacle));
	else if (thread->wait.call)
		finding__say(finding, " at %s", thread->wait.call);
	finding__say_where(finding, ", in", thread->stack);
	finding->time = thread->still_since;
	finding__number(finding, "tid", MEASURE_ID, thread->tid);
	finding__text(finding, "blocking_call", thread->wait.call);
}

static void say_exit_handler(const struct observed_thread *thread, struct finding *finding)
{
	finding__say(finding, "it cannot exit: a handler of ProcessExit ");
	say_wait(thread, finding);
	finding->severity = SEVERITY_CRITICAL;
	finding->advice = "Give that wait a timeout. The runtime sets none for exit handlers, so "
			  "only SIGKILL will end the process.";
}

static void say_initializer(const struct observed_thread *thread, const struct frame *constructor,
			    struct finding *finding)
{
	finding__say(finding, "the static constructor %s ", constructor->name);
	say_wait(thread, finding);
	finding->severity = SEVERITY_CRITICAL;
	finding->advice = "Every thread that uses the class waits until its constructor ends, so "
			  "that must not wait for a thread or a task. Move the work out of it.";
	finding->explains |= KIND(LOCK_CONTENTION) | KIND(THREADPOOL_STARVATION);
}

/* The holder at the head of the queue, if it stands still too, and for no lock that is known. */
static const struct observed_thread *find_holder(const struct observation *seen,
						 const struct thresholds *limit,
						 const struct event **queued)
{
	const struct observed_thread *holder;
	const struct event *next;

	for (int hops = 0;
	     (next = blocked_threads__find(&seen->blocked, (*queued)->blocked.owner_tid)); hops++) {
		if (hops == OWNER_HOPS)
			return NULL;
		*queued = next;
	}
	holder = threads__find(&seen->threads, (*queued)->blocked.owner_tid);
	return holder && thread__stands_still(holder, &seen->threads, limit) ? holder : NULL;
}

static void say_holder(const struct observed_thread *holder, const struct blocked_event *blocked,
		       struct finding *finding)
{
	char *lock = blocked_event__lock(blocked), *owner = blocked_event__owner(blocked);

	finding__say(finding, "a thread that holds a lock ");
	say_wait(holder, finding);
	finding__say(finding, "; others wait for it, as %s is held by %s", lock, owner);
	finding__text(finding, "lock", lock);
	finding__number(finding, "owner_tid", MEASURE_ID, holder->tid);
	finding->advice = obstacle__advice(holder->obstacle)
				  ?: "Wait for nothing while holding a lock. If what it waits for "
				     "needs that lock, only a restart will end it.";
	free(lock);
	free(owner);
}

bool stall__say_cause(const struct observation *seen, const struct thresholds *limit,
		      const struct event *queued, struct finding *finding)
{
	const struct observed_thread *holder = queued ? find_holder(seen, limit, &queued) : NULL;
	const struct observed_thread *hindered = NULL, *initializing = NULL;

	for (const struct observed_thread *at = seen->threads.all; at; at = at->hh.next) {
		if (!thread__stands_still(at, &seen->threads, limit))
			continue;
		if (is_in_exit_handler(at)) {
			say_exit_handler(at, finding);
			return true;
		}
		if (find_frame(at->stack, "..cctor("))
			initializing = at;
		if (at->obstacle >= OBSTACLE_FULL_QUEUE &&
		    (!hindered || at->obstacle > hindered->obstacle))
			hindered = at;
	}
	if (initializing) {
		say_initializer(initializing, find_frame(initializing->stack, "..cctor("), finding);
	} else if (holder) {
		say_holder(holder, &queued->blocked, finding);
	} else if (hindered && !queued) {
		finding__say(finding, "thread %" PRId64 " ", hindered->tid);
		say_wait(hindered, finding);
		finding->advice = obstacle__advice(hindered->obstacle);
	}
	return finding->summary;
}
