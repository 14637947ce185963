#include "user/capture/trace_pauses.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/capture/anatomy.h"
#include "user/capture/architecture.h"
#include "user/capture/pause_estimate.h"
#include "user/capture/programs.h"
#include "user/capture/tracer.h"
#include "user/stack/unwinder.h"

/* A background collection's two, and those of collections whose records were lost. */
#define WAITING_LIMIT 8
#define STEPS_KEPT 256
/* No more than what triage complains of, so that the pauses which it judges are followed. */
#define LONG_SUSPENSION_NS (10 * NS_PER_MS)
#define LONG_PAUSES_A_SECOND_NS (50 * NS_PER_MS)
#define FOLLOW_FOR_NS (300 * NS_PER_SEC)

/* Where a thread was when the request to stop reached it. */
struct signalled_thread {
	struct wire_header header;
	const struct stack *stack;
};

struct pause_log {
	int64_t paused_ns; /* in this second */

	/* Of the pause that is under way. */
	VEC(struct wire_step) steps;
	VEC(struct signalled_thread) signalled;

	struct waiting_pause {
		struct event *event;
		bool is_second;
	} waiting[WAITING_LIMIT]; /* for their collections to end */
};

static void clear_steps(struct pause_log *log)
{
	vec_for_each(thread, &log->signalled)
		stack__unref(thread->stack);
	vec__free(&log->signalled);
	if (log->steps.capacity > STEPS_KEPT)
		vec__free(&log->steps);
	log->steps.count = 0;
}

static void forget_pauses(struct target *target)
{
	struct pause_log *log = target->pauses;

	if (!log)
		return;
	clear_steps(log);
	vec__free(&log->steps);
	for (size_t i = 0; i < WAITING_LIMIT; i++)
		event__free(log->waiting[i].event);
	free(log);
	target->pauses = NULL;
}

static void pauses_turned(struct target *target, bool on)
{
	forget_pauses(target);
	if (on)
		target->pauses = xcalloc(1, sizeof(*target->pauses));
	if (on && !architecture_traces_faults)
		target__lost(target, "page faults in pauses", UNKNOWN, 0,
			     "this architecture has no tracepoint for them, so those that wait for "
			     "no disk count as work");
}

/* An estimate needs the kernel to keep each thread's wait for a CPU. */
static bool estimates_pauses(const struct capture *capture)
{
	return capture->options->estimates_pauses && !access("/proc/self/schedstat", F_OK);
}

static int open_pauses(struct capture *capture)
{
	programs__control(capture)->follows_pauses = !estimates_pauses(capture);
	return 0;
}

/* The scheduler's probes cost a busy host half a percent, which only long pauses are worth. */
static void follow_for_a_while(struct capture *capture)
{
	struct wire_control *control = programs__control(capture);

	if (control->follows_pauses ? !capture->follows_pauses_until
				    : !programs__retain(capture, STREAM_PAUSES))
		return;
	control->follows_pauses = true;
	capture->follows_pauses_until = clock__monotonic() + FOLLOW_FOR_NS;
}

static void note_length(struct target *target, const struct wire_gc_pause *record)
{
	target->pauses->paused_ns += (int64_t)(record->header.time - record->suspension.began);
	if (target->pauses->paused_ns >= LONG_PAUSES_A_SECOND_NS ||
	    (int64_t)(record->suspension.stopped - record->suspension.began) >= LONG_SUSPENSION_NS)
		follow_for_a_while(target->capture);
}

static void review_following(struct capture *capture)
{
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->pauses)
			target->pauses->paused_ns = 0;
	if (!capture->follows_pauses_until || clock__monotonic() < capture->follows_pauses_until)
		return;
	capture->follows_pauses_until = 0;
	programs__control(capture)->follows_pauses = false;
	programs__release(capture, STREAM_PAUSES);
}

static void on_step(struct target *target, const struct wire_header *record)
{
	struct pause_log *log = target->pauses;
	struct wire_step step = *(const struct wire_step *)record;
	struct stack_snapshot snapshot;

	if (!log)
		return;
	/* No pause has this many steps, so the end of an earlier one was lost. */
	if (log->steps.count > 2UL * PAUSE_STEP_LIMIT)
		clear_steps(log);
	step.holder_name[COMM_SIZE - 1] = '\0';
	vec__push(&log->steps, step);
	if (record__snapshot(record, &snapshot))
		vec__push(&log->signalled,
			  (struct signalled_thread){
				  *record, unwinder__walk(target__unwinder(target), &snapshot) });
}

/* The last that was taken of the late thread, which is the nearest to where it stopped. */
static const struct stack *late_stack(const struct pause_log *log, int64_t tid, uint64_t began)
{
	const struct stack *stack = NULL;

	vec_for_each(thread, &log->signalled)
		if (thread->header.tid == tid && thread->header.time >= began)
			stack = thread->stack;
	return stack;
}

static struct event *take(struct pause_log *log, size_t at)
{
	struct event *event = log->waiting[at].event;

	memmove(log->waiting + at, log->waiting + at + 1,
		(WAITING_LIMIT - 1 - at) * sizeof(*log->waiting));
	log->waiting[WAITING_LIMIT - 1].event = NULL;
	return event;
}

void pauses__end(struct target *target, const struct wire_gc_pause *record)
{
	struct event event = target__event(target, EVENT_PAUSE, (int64_t)record->suspension.began);
	struct pause_log *log = target->pauses;
	char name[NEIGHBOUR_NAME_SIZE];

	if (!log)
		return;
	if (record->suspension.began)
		note_length(target, record);
	if (record->anatomy.incomplete || record->anatomy.began != record->suspension.began) {
		target__lost(target, "pauses", 1, 0,
			     record->anatomy.began
				     ? "their threads could not be followed all the way"
				     : "they began before their threads were being followed");
	} else if (record->anatomy.began) {
		struct waiting_pause *place = log->waiting;

		if (record->anatomy.is_followed)
			anatomy__analyze(&event.pause, record, target->pid, log->steps.items,
					 log->steps.count);
		else
			pause__estimate(&event.pause, record,
					programs__config(target->capture)->jiffy_ns);
		event.time -= (int64_t)record->suspension.lead_ns;
		event.pause.pause_ns += (int64_t)record->suspension.lead_ns;
		event.pause.other_ns += (int64_t)record->suspension.lead_ns;
		if (text__equal(event.pause.neighbour, "dotnet") &&
		    neighbour__name((pid_t)event.pause.neighbour_pid, name))
			event.pause.neighbour = name;
		event.stack = late_stack(log, event.pause.late_tid, record->anatomy.began);
		if (log->waiting[WAITING_LIMIT - 1].event)
			event__free(take(log, 0));
		while (place->event)
			place++;
		*place = (struct waiting_pause){ event__clone(&event),
						 record->suspension.reason == SUSPEND_FOR_GC_PREP };
	}
	clear_steps(log);
}

void pauses__send(const struct target *target, const struct event *gc)
{
	struct pause_log *log = target->pauses;

	for (size_t i = 0; log && i < WAITING_LIMIT && log->waiting[i].event;) {
		struct event *pause = log->waiting[i].event;
		bool is_its = log->waiting[i].is_second
				      ? gc->gc.kind == GC_BACKGROUND
				      : gc->time >= pause->time && gc->time < event__end(pause);

		if (!is_its) {
			i++;
			continue;
		}
		pause->pause.gc_index = gc->gc.index;
		capture__send(target->capture, pause);
		event__free(take(log, i));
	}
}

static const char *const *choose_programs(void)
{
	static const char *const all[] = { "on_pause_fault",  "on_pause_page",	 "on_pause_switch",
					   "on_pause_wakeup", "on_pause_signal", NULL };
	const int for_faults = 2;

	return architecture_traces_faults ? all : all + for_faults;
}

const struct tracer pause_tracer = {
	.subject = SUBJECT_PAUSES,
	.what = "pauses",
	.choose_programs = choose_programs,
	.attaches_itself = estimates_pauses,
	.open = open_pauses,
	.turned = pauses_turned,
	.record = on_step,
	.second = review_following,
	.forget = forget_pauses,
};
