#include "user/capture/arm.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "user/capture/programs.h"
#include "user/capture/tracer.h"
#include "user/stack/managed_names.h"

/* How long a process may take to get to where its switches can be set, before that is reported. */
#define START_UP_TIMEOUT_NS (2 * NS_PER_SEC)

/* Says once why a subject that was asked for cannot be seen. */
static void explain(struct target *target, const struct tracer *tracer, const char *reason)
{
	if (!(target__interest(target).subjects & tracer->subject & ~target->explained))
		return;
	target->explained |= tracer->subject;
	target__lost(target, tracer->what, UNKNOWN, 0, reason);
}

static void attach(struct target *target, const struct tracer *tracer, struct attachment *attached)
{
	struct capture *capture = target->capture;
	struct probe_plan plan = { .target = target, .file_fd = -1 };
	struct hold hold = hold__empty();
	char reason[160];
	int count = -ENOENT;

	tracer->plan(&plan);
	if (!plan.missing)
		count = uprobes__attach(&plan.uprobes, programs__find(capture, tracer->uprobe),
					plan.file_fd < 0 ? target->runtime.fd : plan.file_fd,
					target->pid, hold.links);
	close_fd(&plan.file_fd);
	if (count < 0) {
		attached->failed = true;
		snprintf(reason, sizeof(reason),
			 plan.missing ? "this runtime has no place to probe %s"
				      : "the kernel refused its probes: %s",
			 plan.missing ?: strerror(-count));
		if (count != -ESRCH)
			explain(target, tracer, reason);
		return;
	}

	hold.link_count = count;
	attached->needs = plan.needs;
	attached->semaphore_count = plan.semaphore_count;
	memcpy(attached->semaphores, plan.semaphores, sizeof(plan.semaphores));
	if (plan.semaphore_count && !capture->options->no_write) {
		hold.switches.memory_fd = fcntl(target->memory.fd, F_DUPFD_CLOEXEC, 0);
		hold.semaphore_count = plan.semaphore_count;
		memcpy(hold.semaphores, plan.semaphores, sizeof(plan.semaphores));
	}
	attached->hold = guardian__keep(capture->guardian, &hold);
}

static bool wants(const struct target *target, const struct tracer *tracer)
{
	return target__interest(target).subjects & tracer__purposes(tracer, target->capture);
}

static void place_probes(struct target *target)
{
	for_each_tracer(tracer, stream) {
		struct attachment *attached = &target->attached[stream];

		if (!wants(target, tracer)) {
			guardian__release(target->capture->guardian, attached->hold);
			*attached = (struct attachment){ 0 };
			target->explained &= ~tracer->subject;
		} else if (target->capture->problems[stream]) {
			explain(target, tracer, target->capture->problems[stream]);
		} else if (!tracer->plan || attached->hold || attached->failed) {
			continue;
		} else if (target->process->traceable == true) {
			attach(target, tracer, attached);
		} else {
			explain(target, tracer, target->process->reason);
		}
	}
}

static int open_switches(struct target *target)
{
	struct hold hold = hold__empty();
	int err;

	if (target->switches.context)
		return 0;
	err = switches__open(&target->switches, target->memory.fd, target->pid,
			     (pid_t)target->process->ns_pid, target->runtime.image,
			     target->runtime.bias);
	if (err || target->capture->options->no_write)
		return err;
	/* Hand the descriptors to the guardian before the first write, so that it can undo that. */
	hold.switches = target->switches;
	target->switches_hold = guardian__keep(target->capture->guardian, &hold);
	return 0;
}

void target__release_switches(struct target *target)
{
	if (target->switches_hold)
		guardian__release(target->capture->guardian, target->switches_hold);
	else if (target->switches.context)
		switches__close(&target->switches);
	target->switches = (struct switches){ 0 };
	target->switches_hold = 0;
}

/*
 * A keyword that is on before EventPipe is set up crashes the runtime as it starts. The GC mode is
 * known from the threads of the GC and the finalizer, which come later, yet before managed code.
 * Under another namespace's /proc the runtime cannot name its threads; CoreLib comes later still.
 */
static bool has_started(struct target *target)
{
	if (target->wire->runtime_started || target->switches.context)
		return true;
	if (target->process->gc_mode == UNKNOWN)
		target__refresh(target);
	return target->process->gc_mode != UNKNOWN ||
	       managed_names__has_assembly(target__names(target));
}

static bool may_set_event_log(struct target *target)
{
	if (!target->event_source_started)
		target->event_source_started = runtime_image__event_source_started(
			target->runtime.image, &target->memory.memory, target->runtime.bias);
	return target->event_source_started;
}

/* Returns NULL, or why some of the needs may not have been met. */
static const char *set_switches(struct target *target)
{
	struct switch_needs needs = { 0 };
	const char *shortfall = NULL;
	int err;

	for (int stream = 0; stream < STREAM_COUNT; stream++) {
		if (target->attached[stream].is_resting)
			continue;
		needs.keywords |= target->attached[stream].needs.keywords;
		needs.level = MAX(needs.level, target->attached[stream].needs.level);
		needs.event_log |= target->attached[stream].needs.event_log;
		needs.gc_masks |= target->attached[stream].needs.gc_masks;
	}
	target->awaits_switches = false;
	if (!switch_needs__any(needs) && !target->switches_hold)
		return NULL;

	if (!has_started(target)) {
		target->awaits_switches = true;
		return "its runtime has not finished starting";
	}
	if (open_switches(target)) {
		target->awaits_switches = true;
		return "its runtime has an unknown layout: its switches were not found";
	}
	if (target->capture->options->no_write)
		return "seeing them takes a write to the runtime's switches, which --no-write "
		       "forbids";
	if (needs.event_log &&
	    !switches__satisfy(&target->switches, (struct switch_needs){ .event_log = true }) &&
	    !may_set_event_log(target)) {
		needs.event_log = false;
		target->awaits_switches = true;
		shortfall =
			"this runtime's GC events are safe to turn on only once EventSource has "
			"started, and it has not";
	}

	err = switches__set(&target->switches, needs);
	if (err == -EBUSY)
		return "another clrbpf is stuck while changing its switches";
	if (err == -ENOTSUP)
		return "its own DOTNET_LTTngConfig could not be widened and then put back";
	return err < 0 ? "its switches cannot be written" : shortfall;
}

static bool is_switched_on(const struct target *target, const struct attachment *attached)
{
	return !switch_needs__any(attached->needs) || attached->is_resting ||
	       (target->switches.context && switches__satisfy(&target->switches, attached->needs));
}

/* Returns whether it is on now. */
static bool turn(struct target *target, int stream, bool on)
{
	bool retains = !tracer__attaches_itself(tracers[stream], target->capture);

	if (on == target__has_stream(target, stream))
		return on;
	if (on && retains && !programs__retain(target->capture, stream)) {
		explain(target, tracers[stream], "the kernel refused its tracepoints");
		return false;
	}
	target->wire->streams ^= 1u << stream;
	if (tracers[stream]->turned)
		tracers[stream]->turned(target, on);
	if (!on && retains)
		programs__release(target->capture, stream);
	return on;
}

static void tell_kernel_of_stacks(struct target *target)
{
	uint32_t stacks = target__interest(target).stacks, streams = 0;

	for_each_tracer(tracer, stream)
		streams |= stacks & tracer->subject ? 1u << stream : 0;
	target->wire->flags &= ~TARGET_INDUCED_STACKS;
	if ((stacks & SUBJECT_INDUCED_GC) && !(stacks & SUBJECT_GC)) {
		target->wire->flags |= TARGET_INDUCED_STACKS;
		streams |= 1u << STREAM_GC;
	}
	target->wire->stacks = streams;
}

static void set_flag(struct target *target, enum target_flag flag, bool on)
{
	target->wire->flags = on ? target->wire->flags | flag : target->wire->flags & ~flag;
}

static void report_start_up(struct target *target)
{
	if (target->awaits_switches && !target->is_traced_from_start && !target->unseen_since)
		target->unseen_since = target->found_at;
	if (target->awaits_switches || !target->unseen_since)
		return;
	if (target->capture->options->interest.subjects & ~(SUBJECT_USAGE | SUBJECTS_OF_LOOKS))
		target__lost(target, "start-up", UNKNOWN, target->unseen_since,
			     "the process ran for a moment before it was switched on");
	target->unseen_since = 0;
}

void target__arm(struct target *target)
{
	bool is_starting = clock__monotonic() - target->found_at < START_UP_TIMEOUT_NS ||
			   (target->is_traced_from_start && target->capture->child.is_held);
	const char *shortfall;

	tell_kernel_of_stacks(target);
	place_probes(target);
	shortfall = set_switches(target);

	target->live = 0;
	for_each_tracer(tracer, stream) {
		const struct attachment *attached = &target->attached[stream];
		bool is_ready = wants(target, tracer) && (!tracer->plan || attached->hold) &&
				!target->capture->problems[stream];
		bool is_on = is_ready && is_switched_on(target, attached);

		if (is_ready && !is_on && !(is_starting && target->awaits_switches))
			explain(target, tracer, shortfall ?: "its switches did not stay on");
		if (stream == STREAM_GC) { /* pauses need no switch */
			set_flag(target, TARGET_GC_BLIND, is_ready && !is_on);
			is_on = is_ready;
		}
		if (stream == STREAM_EXCEPTIONS &&
		    target__is_native_aot(target)) /* for its crash alone */
			turn(target, stream, wants(target, tracer));
		else if (turn(target, stream, is_on))
			target->live |= tracer->subject & target__interest(target).subjects;
	}
	target->counted_subjects |= target->live;
	target->ever_live |= target->live;
	target->capture->lock_looks_due_at = 0;
	target->awaits_switches &= is_starting;
	target->capture->awaits_switches |= target->awaits_switches;
	set_flag(target, TARGET_HOLD, target->awaits_switches && target->is_traced_from_start);
	report_start_up(target);
}

void target__check_switches(struct target *target)
{
	bool needs_arming = false;

	for_each_tracer(tracer, stream) {
		const struct attachment *attached = &target->attached[stream];
		bool was_on = (target->live & tracer->subject) &&
			      !(stream == STREAM_GC && (target->wire->flags & TARGET_GC_BLIND));
		bool is_off = attached->hold && !is_switched_on(target, attached);

		needs_arming |= is_off;
		for (size_t i = 0; i < attached->semaphore_count; i++)
			is_off |= semaphore__is_down(attached->semaphores[i], target->memory.fd);
		for (size_t i = 0;
		     i < attached->semaphore_count && !target->capture->options->no_write; i++)
			semaphore__keep_raised(attached->semaphores[i], target->memory.fd);
		if (was_on && is_off)
			target__lost(
				target, tracer->what, UNKNOWN, target->counted_at,
				target->switches.event_pipe.provider
					? "an EventPipe session that began or ended turned the "
					  "events off"
					: "the process or an LTTng session turned the events off");
	}
	if (needs_arming)
		target__arm(target);
}
