/* Sweeps of all threads. They give thread snapshots, and the waits that are still in progress. */
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "user/capture/lock_looks.h"
#include "user/capture/programs.h"
#include "user/capture/sample.h"
#include "user/capture/thread_table.h"
#include "user/capture/tracer.h"
#include "user/stack/unwinder.h"

#define CATCH_HZ 4000
/* Passes that may wait for running threads, and passes in all: more are needed to fit the ring. */
#define WAITING_PASS_LIMIT 8
#define PASS_LIMIT 256
#define FIRST_WAIT_US 400
#define DRAIN_TRIES 500
/* A process that sends fewer pages of stack in a sweep is not why that sweep was slow. */
#define MANY_PAGES 512
#define STRIDE_LIMIT 64

/* bpf_copy_from_user_task() is only for programs that may sleep, so a later helper stands in. */
static const char *sweep_problem(const struct capture *capture UNUSED)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_map_lookup_percpu_elem,
				       NULL) == 0
		       ? "reading a blocked thread's stack takes Linux 5.19 or later"
		       : NULL;
}

static int open_sweeps(struct capture *capture)
{
	capture->sweep_link =
		bpf_program__attach_iter(programs__find(capture, "sweep_threads"), NULL);
	if (!capture->sweep_link)
		return -errno;
	/* Without timers, running threads come without a stack and are counted as lost. */
	for (int hz = CATCH_HZ; hz && !capture->catch_timers.fds.count; hz /= 4)
		cpu_timers__open(&capture->catch_timers,
				 programs__find(capture, "catch_running_thread"), hz);
	return 0;
}

static void close_sweeps(struct capture *capture)
{
	cpu_timers__close(&capture->catch_timers);
	bpf_link__destroy(capture->sweep_link);
}

static int run_passes(struct capture *capture)
{
	struct wire_sweep_pass *pass = &programs__control(capture)->sweep_pass;
	int waits = 0, err;

	for (int count = 1;; count++) {
		*pass = (struct wire_sweep_pass){
			.is_last = count == PASS_LIMIT || waits == WAITING_PASS_LIMIT,
		};
		err = programs__run_iterator(capture->sweep_link);
		if (err || pass->is_last || (!pass->running && !pass->without_room))
			return err;
		if (pass->without_room) {
			capture__drain_events(capture);
			continue;
		}
		cpu_timers__turn(&capture->catch_timers, true);
		usleep(FIRST_WAIT_US << waits++ / 2);
		cpu_timers__turn(&capture->catch_timers, false);
	}
}

/* A record that another CPU is still writing holds up those behind it in the ring. */
static void take_in_records(struct capture *capture)
{
	const struct wire_control *control = programs__control(capture);

	capture__drain_events(capture);
	for (int tries = 0; capture->sweep_records != control->sweep_records && tries < DRAIN_TRIES;
	     tries++) {
		usleep(FIRST_WAIT_US);
		capture__drain_events(capture);
	}
	capture->sweep_records = control->sweep_records;
}

/* Sweeps may take a third of the budget. Past that, the threads of large processes take turns. */
static void pace(struct target *target, int64_t sweep_cpu_ns)
{
	int64_t allowed_ns = MAX((int64_t)(target->capture->budget.share * NS_PER_SEC / 3), 1);
	int64_t stride = MAX(target->wire->sweep.stride, 1);

	if (target->skipped_stacks)
		target__lost(target, "thread stacks", target->skipped_stacks, 0,
			     "left out " LOST_ON_PURPOSE);
	if (sweep_cpu_ns > allowed_ns && target->swept_pages >= MANY_PAGES)
		stride *= sweep_cpu_ns / allowed_ns + 1;
	else if (sweep_cpu_ns < allowed_ns / 3)
		stride /= 2;
	target->wire->sweep.stride = MIN(stride, STRIDE_LIMIT);
	target->swept_pages = target->skipped_stacks = 0;
}

/* Sweeps the targets for which one is due. */
static void sweep(struct capture *capture)
{
	int64_t began = clock__monotonic(), cpu_ns;
	bool any = false;
	int err;

	if (!capture->is_sweep_due)
		return;
	capture->is_sweep_due = false;
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		if (!target->is_sweep_due)
			continue;
		target->wire->sweep.number++;
		target->wire->sweep.missed_some = false;
		if (target__has_stream(target, STREAM_WAITS))
			target->wire->sweep.stride = 1;
		target->wire->sweep.is_open = any = true;
	}
	if (!any)
		return;
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);
	err = run_passes(capture);
	take_in_records(capture);
	cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		if (!target->is_sweep_due)
			continue;
		target->is_sweep_due = false;
		target->wire->sweep.is_open = false;
		pace(target, cpu_ns);
		if (err) {
			target__lost(target, "thread", UNKNOWN, began, strerror(-err));
			continue;
		}
		thread_table__end_sweep(target, began, target->live & SUBJECT_THREADS);
		lock_looks__after_sweep(target, began);
	}
}

static void set_due(struct target *target, bool is_due)
{
	target->is_sweep_due = is_due;
	target->capture->is_sweep_due |= is_due;
}

static void make_due(struct capture *capture, enum stream stream)
{
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target__has_stream(target, stream))
			set_due(target, true);
}

static void poll_sweeps(struct capture *capture)
{
	int64_t now = clock__monotonic();

	if (now - capture->swept_at >= NS_PER_SEC) {
		capture->swept_at = now;
		make_due(capture, STREAM_THREADS);
	}
	sweep(capture);
}

static void threads_turned(struct target *target, bool on)
{
	set_due(target, on);
	target->wire->sweep.stride = 1;
	thread_table__clear(target);
	if (on)
		target__prepare_to_unwind(target);
}

static void on_thread_record(struct target *target, const struct wire_header *record)
{
	const struct wire_thread *thread = (const void *)record;
	struct stack_snapshot snapshot;

	if (record->type == RECORD_THREAD) {
		target->capture->sweep_records++;
		target->skipped_stacks += !!(thread->flags & THREAD_SKIPPED);
		if (record__snapshot(record, &snapshot))
			target->swept_pages += (int64_t)(snapshot.size / STACK_PAGE) + 1;
	}
	thread_table__update(target, thread);
}

const struct tracer thread_tracer = {
	.subject = SUBJECT_THREADS,
	.also_serves = SUBJECT_OFF_CPU,
	.what = "thread",
	.why_stackless = "the thread kept running where no timer could interrupt it",
	.programs = (const char *const[]){ "sweep_threads", "catch_running_thread", NULL },
	.problem = sweep_problem,
	.open = open_sweeps,
	.close = close_sweeps,
	.turned = threads_turned,
	.record = on_thread_record,
	.poll = poll_sweeps,
	.forget = thread_table__clear,
};

/* A sweep starts the timing of the threads' waits, and another ends it. */
static void waits_turned(struct target *target, bool on)
{
	if (target->wire->ended || target->capture->is_finished)
		return;
	set_due(target, true);
	if (!on)
		sweep(target->capture);
	thread_table__clear(target);
}

static void finish_waits(struct capture *capture)
{
	make_due(capture, STREAM_WAITS);
	sweep(capture);
}

const struct tracer wait_tracer = {
	.subject = SUBJECT_OFF_CPU,
	.what = "wait",
	.programs = (const char *const[]){ "on_waiter_switch", "on_waiter_start", "on_waiter_exit",
					   NULL },
	.problem = sweep_problem,
	.turned = waits_turned,
	.record = on_thread_record,
	.finish = finish_waits,
};
