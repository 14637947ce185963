#include "user/capture/gc_pairing.h"
#include "user/capture/trace_pauses.h"
#include "user/capture/tracer.h"

static void plan_gc(struct probe_plan *plan)
{
	const struct capture_options *options = plan->target->capture->options;

	probe_plan__enable_gc(plan, false);
	/* This probe only adds the stack, and each probe lengthens a GC. */
	if (options->later_subjects ||
	    (options->interest.stacks & (SUBJECT_GC | SUBJECT_INDUCED_GC)))
		probe_plan__add(plan, "GCTriggered", PROBE_GC_TRIGGERED);
	probe_plan__add(plan, "GCSuspendEEBegin_V1", PROBE_SUSPEND_BEGIN);
	probe_plan__add(plan, "GCSuspendEEEnd_V1", PROBE_SUSPEND_END);
	probe_plan__add(plan, "GCRestartEEBegin_V1", PROBE_RESTART_BEGIN);
	probe_plan__add(plan, "GCGlobalHeapHistory_V4", PROBE_GC_GLOBAL_HISTORY);
	probe_plan__add(plan, "GCPerHeapHistory_V3", PROBE_GC_HEAP_HISTORY);
	probe_plan__add(plan, "GCEnd_V1", PROBE_GC_END);
	probe_plan__add(plan, "GCHeapStats_V2", PROBE_GC_STATS);
}

static void send_collection(void *context, const struct event *event)
{
	const struct target *target = context;
	struct event trimmed = *event;

	/* The first collection's stack is taken before its reason is known. */
	if (event->kind == EVENT_GC && (target->wire->flags & TARGET_INDUCED_STACKS) &&
	    !gc_reason__is_induced(event->gc.reason))
		trimmed.stack = NULL;
	if (event->kind == EVENT_GC)
		pauses__send(target, event);
	capture__send(target->capture, &trimmed);
}

static void forget_gc(struct target *target)
{
	gc_pairing__free(target->gc);
	target->gc = NULL;
}

static void find_pause_total(struct target *target)
{
	if (!target->wire->pause_total && target->process->gc_mode == GC_MODE_SERVER &&
	    target->clr && !clr_runtime__open(target->clr, CLR_HEAP))
		target->wire->pause_total = gc_heap__find_pause_total(&target->clr->gc);
}

static void gc_turned(struct target *target, bool on)
{
	if (on) {
		find_pause_total(target);
		target->wire->gc_suspender = target->wire->had_second_pause = 0;
		target->gc = gc_pairing__new(target->process, target->capture->wall_offset,
					     (struct event_sink){ send_collection, target });
		return;
	}
	gc_pairing__finish(target->gc);
	forget_gc(target);
}

static void on_gc_record(struct target *target, const struct wire_header *record)
{
	const struct stack *stack =
		record->stack_at ? target__event_of(target, EVENT_GC, record).stack : NULL;

	if (record->type == RECORD_GC_PAUSE) {
		find_pause_total(target); /* if the runtime was still starting */
		pauses__end(target, (const void *)record);
	}
	if (target->gc)
		gc_pairing__feed(target->gc, record, stack);
	stack__unref(stack);
}

static void count_gc(struct target *target UNUSED, const struct wire_totals *change,
		     struct counters_event *counters)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters->gc_count); i++)
		counters->gc_count[i] = (int64_t)change->gc_count[i];
	counters->gc_unclassified = (int64_t)change->gc_unclassified;
	counters->gc_pause_ns = (int64_t)change->gc_pause_ns;
	counters->gc_other_pause_ns = (int64_t)change->gc_other_pause_ns;
}

const struct tracer gc_tracer = {
	.subject = SUBJECT_GC,
	.what = "gc",
	.uprobe = "on_gc",
	.plan = plan_gc,
	.turned = gc_turned,
	.record = on_gc_record,
	.count = count_gc,
	.forget = forget_gc,
};
