/* Moving the breakpoints. */
#include "user/capture/call_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "clr/heap/gc_heap.h"
#include "user/capture/call_budget.h"
#include "user/capture/programs.h"

struct event call_watch__event(const struct call_watch *watch, int64_t began, int64_t count)
{
	struct event event = target__event(watch->target, EVENT_CALLS, began);

	event.calls.method = watch->method;
	event.calls.count = count;
	return event;
}

static void tell_kernel(const struct call_watch *watch, struct chosen_point point)
{
	struct wire_breakpoint_key key = { watch->target->wire->serial, point.address };
	int map_fd = programs__map_fd(watch->target->capture, "breakpoints");
	struct wire_breakpoint value = { point.roles };

	if (watch->gc) {
		value.gc_index = watch->gc->index;
		value.foreground_gc_counts = watch->gc->foreground_counts;
	}
	if (point.roles)
		bpf_map_update_elem(map_fd, &key, &value, BPF_ANY);
	else
		bpf_map_delete_elem(map_fd, &key);
}

static void drop_point(struct call_watch *watch, size_t at)
{
	struct chosen_point point = watch->armed.points[at];
	size_t last = --watch->armed.count;

	breakpoint__clear(&watch->breakpoints[at]);
	tell_kernel(watch, (struct chosen_point){ point.address, 0 });
	if (point.roles != ROLE_ENTRY) {
		open_calls__returns_missed(&watch->open);
		watch->moved_at = clock__monotonic();
	}
	watch->armed.points[at] = watch->armed.points[last];
	watch->breakpoints[at] = watch->breakpoints[last];
	watch->breakpoints[last] = (struct breakpoint){ 0 };
}

/* False if all that are armed are wanted. */
static bool drop_unwanted(struct call_watch *watch, const struct breakpoint_choice *wanted)
{
	for (size_t i = 0; i < watch->armed.count; i++) {
		if (!breakpoint_choice__roles(wanted, watch->armed.points[i].address)) {
			drop_point(watch, i);
			return true;
		}
	}
	return false;
}

static int add_point(struct call_watch *watch, struct chosen_point point)
{
	struct breakpoint *breakpoint = &watch->breakpoints[watch->armed.count];
	struct target *target = watch->target;
	int err;

	tell_kernel(watch, point);
	err = breakpoint__set(breakpoint, target->pid, watch->last_caller, point.address,
			      bpf_program__fd(programs__find(target->capture, "on_breakpoint")));
	if (err) {
		tell_kernel(watch, (struct chosen_point){ point.address, 0 });
		return err;
	}
	watch->armed.points[watch->armed.count++] = point;
	if (point.roles != ROLE_ENTRY)
		watch->moved_at = clock__monotonic();
	if (breakpoint->may_lack_threads && point.roles & ROLE_ENTRY)
		target__lost(
			target, CALLS_WHAT, UNKNOWN, 0,
			"threads kept starting while the breakpoint was set, and some may lack it");
	return 0;
}

/* A new entry is being missed until this returns, so room is made only when it has to be. */
static int arm_point(struct call_watch *watch, const struct breakpoint_choice *wanted,
		     struct chosen_point point)
{
	int err;

	for (size_t i = 0; i < watch->armed.count; i++) {
		struct chosen_point *armed = &watch->armed.points[i];

		if (armed->address != point.address)
			continue;
		if (armed->roles != point.roles)
			tell_kernel(watch, *armed = point);
		return 0;
	}
	do
		err = watch->armed.count < BREAKPOINT_LIMIT ? add_point(watch, point) : -ENOSPC;
	while (err == -ENOSPC && drop_unwanted(watch, wanted));
	return err;
}

static void fail(const struct call_watch *watch, int err)
{
	struct target *target = watch->target;

	if (err == -ENOSPC)
		log__error("%s (%d) has no hardware breakpoint free. A thread has four; end the "
			   "debugger or the other 'clrbpf calls' that holds them.",
			   target->process->name, target->pid);
	else
		log__error("Cannot set a hardware breakpoint in %s (%d): %s.%s",
			   target->process->name, target->pid, strerror(-err),
			   err == -EMFILE ? " Raise the limit on open files." : "");
	target->capture->has_failed = true;
}

void call_watch__arm(struct call_watch *watch)
{
	struct breakpoint_choice wanted = call_plan__choose(&watch->plan, watch->is_timing);
	struct capture *capture = watch->target->capture;

	if (capture->has_failed || capture->is_finished ||
	    programs__control(capture)->budget_state == BUDGET_SPENT)
		return;
	for (size_t i = 0; i < wanted.count; i++) {
		int err = arm_point(watch, &wanted, wanted.points[i]);

		if (err && err != -ESRCH && wanted.points[i].roles & ROLE_ENTRY) {
			fail(watch, err);
			return;
		}
	}
	while (drop_unwanted(watch, &wanted))
		;
	watch->armed.uncounted = wanted.uncounted;
	if (wanted.uncounted && !watch->uncounted_since)
		watch->uncounted_since = clock__monotonic();
}

void call_watch__disarm(struct call_watch *watch)
{
	while (watch->armed.count)
		drop_point(watch, 0);
}
