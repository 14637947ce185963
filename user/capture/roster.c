#include "user/capture/roster.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "clr/runtime.h"
#include "user/capture/arm.h"
#include "user/capture/counters.h"
#include "user/capture/leftovers.h"
#include "user/capture/lock_looks.h"
#include "user/capture/looks.h"
#include "user/capture/programs.h"
#include "user/capture/survey.h"
#include "user/capture/tracer.h"
#include "user/proc/usage.h"
#include "user/stack/managed_names.h"
#include "user/stack/unwinder.h"

/* When a process was found, and whether it was stopped for that. */
struct discovery {
	int64_t time; /* 0 if it was running before the capture began */
	bool is_held;
};

static void set_slot(const struct capture *capture, pid_t pid, uint32_t slot)
{
	bpf_map_update_elem(programs__map_fd(capture, "slots"), &pid, &slot, BPF_ANY);
}

static void clear_slot(const struct capture *capture, pid_t pid)
{
	bpf_map_delete_elem(programs__map_fd(capture, "slots"), &pid);
}

static struct wire_target *claim_slot(struct capture *capture, struct target *target)
{
	/* Slots are reused as late as possible, so that a late probe finds no new owner. */
	for (uint32_t i = 0; i < TARGET_LIMIT; i++) {
		uint32_t slot = (target->process->id + i) % TARGET_LIMIT;
		struct wire_target *wire = programs__target(capture, slot);

		if (capture->by_slot[slot])
			continue;
		capture->by_slot[slot] = target;
		*wire = (struct wire_target){ target->process->id, slot, target->pid };
		set_slot(capture, target->pid, slot);
		return wire;
	}
	return NULL;
}

static void free_target(struct target *target)
{
	struct capture *capture = target->capture;

	for_each_tracer(tracer, stream)
		if (tracer->forget)
			tracer->forget(target);
	target__release_switches(target);
	if (target->wire) {
		capture->by_slot[target->wire->slot] = NULL;
		target->wire->serial = 0;
		if (!target->wire->ended)
			clear_slot(capture, target->pid);
		HASH_DEL(capture->targets, target);
	}
	if (target->unwinder)
		unwinder__free(target->unwinder);
	if (target->names)
		managed_names__free(target->names);
	lock_looks__forget(target);
	looks__forget(target);
	counters__end(target);
	clr_runtime__free(target->clr);
	runtimes__close(capture->runtimes, &target->runtime);
	process_memory__close(&target->memory);
	process__unref(target->process);
	free(target);
}

static void report_untraced(struct capture *capture, pid_t pid, const char *cause)
{
	struct event event =
		event__make(EVENT_LOST, clock__monotonic() + capture->wall_offset, NULL);
	char *reason = xasprintf("pid %d is not traced: %s", pid, cause);

	event.lost = (struct lost_event){ "process", 1, UNKNOWN, reason };
	capture__send(capture, &event);
	free(reason);
}

/* Takes over the reference to @process. */
static void add_target(struct capture *capture, struct process *process,
		       const struct runtime_mapping *mapping, struct discovery discovery)
{
	struct target *target = xcalloc(1, sizeof(*target));
	pid_t pid = (pid_t)process->pid;
	int err = process_memory__open(&target->memory, pid,
				       capture->options->no_write ? O_RDONLY : O_RDWR);

	target->capture = capture;
	target->process = process;
	target->pid = pid;
	target->code_address = mapping->start;
	capture->last_found_at = target->found_at = clock__monotonic();
	target->is_traced_from_start = discovery.is_held;
	target->clr = runtime_mapping__reader(mapping, &target->memory.memory);
	runtimes__check_traceable(capture->runtimes, process, mapping, &target->runtime);
	if (!err && target__is_gone(target))
		err = -ESRCH;
	if (!err)
		target->wire = claim_slot(capture, target);
	if (!target->wire) {
		if (err == -ESRCH || err == -ENOENT)
			report_untraced(capture, pid, "it ended too soon");
		else
			report_untraced(capture, pid, err ? strerror(-err) : "too many processes");
		free_target(target);
		return;
	}

	target->wire->runtime_start = mapping->start;
	target->wire->runtime_end = mapping->end;
	if (mapping->symbols.debug_header)
		target->wire->debug_header = mapping->bias + mapping->symbols.debug_header;
	HASH_ADD_INT(capture->targets, pid, target);
	target__announce(target);
	if (!discovery.time && process->traceable == true && !capture->options->no_write &&
	    leftovers__restore_switches(process, &target->runtime, target->memory.fd))
		log__info("%s (%d): restored switches that a killed clrbpf had left on",
			  process->name, pid);
	counters__begin(target);
	target->unseen_since = discovery.is_held ? 0 : discovery.time;
	target__arm(target);
}

/* -p names a process, not whatever gets its pid later. */
static bool has_pid_ended(const struct capture *capture, pid_t pid)
{
	vec_for_each(ended, &capture->ended_pids)
		if (*ended == pid)
			return true;
	return false;
}

static void consider(struct capture *capture, pid_t pid, struct discovery discovery)
{
	struct runtime_mapping mapping;
	struct unselected_process *unselected;
	struct process *process;
	struct target *target;
	int err;

	HASH_FIND_INT(capture->targets, &pid, target);
	HASH_FIND_INT(capture->unselected, &pid, unselected);
	if (target || unselected || !selector__admits_pid(capture->options->selector, pid) ||
	    has_pid_ended(capture, pid) ||
	    (capture->options->command && !child__is_ancestor_of(&capture->child, pid)))
		return;
	/* A child is held for starting a thread, which may have ended since. */
	err = discovery.is_held ? scanner__find_runtime(capture->scanner, pid, &mapping)
				: survey__find_runtime(capture->scanner, pid, &mapping);
	if (err) {
		if (err != -ENOENT && err != -ESRCH)
			log__debug("cannot look at pid %d: %s", pid, strerror(-err));
		return;
	}
	process = survey__describe(capture->scanner, capture->options->selector,
				   ++capture->last_serial, pid, &mapping);
	if (!process)
		return;
	if (selector__matches(capture->options->selector, process)) {
		add_target(capture, process, &mapping, discovery);
		return;
	}

	unselected = xcalloc(1, sizeof(*unselected));
	*unselected = (struct unselected_process){ .pid = pid,
						   .process = process,
						   .seen_at = discovery.time };
	HASH_ADD_INT(capture->unselected, pid, unselected);
	set_slot(capture, pid, NOT_A_TARGET);
	if (kill(pid, 0) && errno == ESRCH) /* too late for the kernel to tell of its exit */
		unselected->is_stale = true;
}

static void forget_unselected(struct capture *capture, struct unselected_process *unselected)
{
	clear_slot(capture, unselected->pid);
	HASH_DEL(capture->unselected, unselected);
	process__unref(unselected->process);
	free(unselected);
}

static void consider_running(void *capture, pid_t pid)
{
	consider(capture, pid, (struct discovery){ 0 });
}

bool roster__scan(struct capture *capture)
{
	const struct selector *selector = capture->options->selector;

	if (capture->options->command)
		return true;
	if (!survey__check_pids(capture->scanner, selector))
		return false;
	scan__each_pid(consider_running, capture);
	return true;
}

static void describe_end(const struct target *target, const struct wire_lifecycle *record,
			 struct exit_event *exit)
{
	const struct wire_target *wire = target->wire;
	int status = (int)record->wait_status;

	exit->exec = record->type == LIFECYCLE_EXEC;
	if (exit->exec)
		return;
	exit->oom_killed = wire->oom_killed;
	if (WIFSIGNALED(status))
		exit->signal = WTERMSIG(status);
	else
		exit->code = WEXITSTATUS(status);
	/*
	 * A handled SIGTERM leads to an exit code. A handled SIGHUP is a reload, and ends nothing.
	 */
	if (wire->sender_signal &&
	    (exit->signal == wire->sender_signal ||
	     (exit->signal == UNKNOWN &&
	      (wire->sender_signal != SIGHUP || exit->code == STATUS_SIGNAL_BASE + SIGHUP)))) {
		exit->sender = (int64_t)wire->sender ?: UNKNOWN;
		exit->sender_name = wire->sender_name;
	}
}

/* @record is NULL if the end itself was missed. */
static void end_target(struct target *target, const struct wire_lifecycle *record)
{
	struct event event = target__event(target, EVENT_EXIT,
					   record ? (int64_t)record->time : clock__monotonic());
	char *text;

	if (!target->wire->ended)
		clear_slot(target->capture, target->pid);
	target->wire->ended = true;
	if (selector__uses(target->capture->options->selector, SELECT_PID) &&
	    !(record && record->type == LIFECYCLE_EXEC))
		vec__push(&target->capture->ended_pids, target->pid);
	target__arm(target);
	counters__prepare(target->capture);
	counters__send(target);
	looks__forget(target);

	if (record)
		describe_end(target, record, &event.exit);
	if (record && target->process->started != UNKNOWN)
		event.exit.lifetime_ns = MAX(event.time - target->process->started, 0);
	text = exceptions__explain_exit(target, &event);
	target__send(target, &event);
	free(text);
	free_target(target);
}

void roster__update(struct capture *capture, const struct wire_lifecycle *record)
{
	pid_t pid = (pid_t)record->pid;
	struct unselected_process *unselected;
	struct target *target;

	HASH_FIND_INT(capture->targets, &pid, target);
	HASH_FIND_INT(capture->unselected, &pid, unselected);
	switch (record->type) {
	case LIFECYCLE_NEW_CODE:
		if (!capture->is_finished)
			consider(capture, pid,
				 (struct discovery){ (int64_t)record->time, record->held });
		break;
	case LIFECYCLE_PROGRESS:
		if (target)
			target__arm(target);
		break;
	default:
		if (target && target->wire->ended)
			end_target(target, record);
		else if (unselected)
			forget_unselected(capture, unselected);
		break;
	}
}

static void review_target(struct target *target)
{
	bool seemed_gone = target->seemed_gone;
	/* A process that has used no CPU has neither ended nor changed its switches. */
	bool has_run = seemed_gone || !target->usage || usage__has_run(target->usage);

	/* Wait a second for the kernel's exit record, which has the status. */
	target->seemed_gone = target->wire->ended || (has_run && target__is_gone(target));
	if (seemed_gone && target->seemed_gone) {
		end_target(target, NULL);
		return;
	}
	if (!target->seemed_gone && has_run)
		target__check_switches(target);
	if (!target->seemed_gone)
		target__refresh(target);
	target->is_still = target->was_idle && !has_run;
	counters__send(target);
	target->is_still = false;
	target->was_idle = !has_run;
}

static void review_unselected(struct capture *capture, bool forget_all)
{
	struct unselected_process *unselected, *next;

	HASH_ITER(hh, capture->unselected, unselected, next) {
		struct discovery discovery = { unselected->seen_at };
		pid_t pid = unselected->pid;

		if (forget_all || unselected->is_stale) {
			forget_unselected(capture, unselected);
		} else if (scanner__awaits_names(unselected->process) &&
			   scanner__refresh(capture->scanner, unselected->process) &&
			   selector__matches(capture->options->selector, unselected->process)) {
			forget_unselected(capture, unselected);
			consider(capture, pid, discovery);
		}
	}
}

static void consider_missed(void *context, pid_t pid)
{
	struct capture *capture = context;

	consider(capture, pid, (struct discovery){ .time = capture->reviewed_at });
}

void roster__review(struct capture *capture)
{
	uint32_t dropped = programs__control(capture)->lifecycle_dropped;
	bool missed_some = dropped != capture->lifecycle_dropped;
	struct target *target, *next;

	counters__prepare(capture);
	HASH_ITER(hh, capture->targets, target, next)
		review_target(target);
	review_unselected(capture, missed_some);

	if (missed_some) {
		struct event event =
			event__make(EVENT_LOST, capture->reviewed_at + capture->wall_offset, NULL);

		event.lost = (struct lost_event){ "process starts and exits",
						  dropped - capture->lifecycle_dropped, UNKNOWN,
						  "they came faster than clrbpf read them" };
		capture__send(capture, &event);
		capture->lifecycle_dropped = dropped;
		scan__each_pid(consider_missed, capture);
	}
	capture->reviewed_at = clock__monotonic();
}

void roster__retry_arming(struct capture *capture)
{
	if (!capture->awaits_switches)
		return;
	capture->awaits_switches = false;
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->awaits_switches)
			target__arm(target);
}

void roster__disarm(struct capture *capture)
{
	/* A session in the last second has left a gap too. */
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->switches.event_pipe.provider && !target__is_gone(target))
			target__check_switches(target);
	capture->is_finished = true;
	programs__control(capture)->child_pid = 0;
	for (struct target *target = capture->targets; target; target = target->hh.next)
		target->wire->flags |= TARGET_MUTED;
}

void roster__clear(struct capture *capture)
{
	struct target *target, *next;

	HASH_ITER(hh, capture->targets, target, next)
		target__arm(target);
	if (capture->targets)
		counters__prepare(capture);
	HASH_ITER(hh, capture->targets, target, next) {
		counters__send(target);
		free_target(target);
	}
	review_unselected(capture, true);
	vec__free(&capture->ended_pids);
}
