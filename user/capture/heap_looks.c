#include "user/capture/heap_looks.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/log.h"
#include "base/units.h"
#include "user/heap/job.h"
#include "user/proc/gc_extent.h"

#define NEVER INT64_MAX
#define PACE_FACTOR 20
#define PROGRESS_INTERVAL_NS (2 * NS_PER_SEC)
#define START_UP_PATIENCE_NS (5 * NS_PER_SEC)

struct heap_job {
	struct target *target;
	struct worker worker;
	int64_t began, reported;
};

static void report_failure(const struct target *target, const char *cause)
{
	char *reason = xasprintf("cannot read it: %s", cause);

	target__lost(target, HEAP_LOST, UNKNOWN, 0, reason);
	free(reason);
}

static void end_job(struct capture *capture)
{
	worker__end(&capture->heap_job->worker);
	free(capture->heap_job);
	capture->heap_job = NULL;
}

void heap_looks__forget(struct target *target)
{
	struct capture *capture = target->capture;

	if (!capture->heap_job || capture->heap_job->target != target)
		return;
	if (target->wire->ended)
		report_failure(target, "it ended while its heap was being read");
	end_job(capture);
}

static void forward(void *context, const struct event *event)
{
	struct target *target = context;
	struct event split = event__make(EVENT_MEMORY, event->time, event->process);
	struct gc_extent extent = { 0 };

	/* The split goes with a look that has succeeded, and the first part of that is gen0. */
	if (event->kind == EVENT_HEAP_GENERATION && !event->heap_generation.generation) {
		gc_extent__update(&extent, target->clr);
		if (memory_split__read(&split.memory, target->pid, extent.ranges.items,
				       extent.ranges.count))
			capture__send(target->capture, &split);
		vec__free(&extent.ranges);
	}
	capture__send(target->capture, event);
}

static void finish_job(struct capture *capture)
{
	struct heap_job *job = capture->heap_job;
	struct target *target = job->target;
	struct event began = target__event(target, EVENT_HEAP, job->began);
	char *failure = heap_job__finish(&job->worker, &began, clock__monotonic() - job->began,
					 &(struct event_sink){ forward, target });
	int64_t now = clock__monotonic();

	if (failure)
		report_failure(target, failure);
	if (capture->options->heap.is_paced)
		capture->heap_rests_until = now + (now - job->began) * (PACE_FACTOR - 1);
	free(failure);
	end_job(capture);
}

static void show_progress(struct heap_job *job)
{
	const struct target *target = job->target;
	struct heap_progress progress;

	if (clock__monotonic() - job->reported < PROGRESS_INTERVAL_NS)
		return;
	job->reported = clock__monotonic();
	progress = heap_job__progress(&job->worker);
	if (!progress.total_bytes)
		log__info("%s (%d): waiting for a moment between two collections",
			  target->process->name, target->pid);
	else if (progress.done_bytes < progress.total_bytes)
		log__info("%s (%d): read %s of %s", target->process->name, target->pid,
			  units__bytes((int64_t)progress.done_bytes).text,
			  units__bytes((int64_t)progress.total_bytes).text);
	else
		log__info("%s (%d): finding what holds its objects", target->process->name,
			  target->pid);
}

static void start_job(struct target *target, int64_t now)
{
	struct capture *capture = target->capture;
	const struct heap_options *options = &capture->options->heap;
	struct heap_job job = { target, .began = now, .reported = now };
	int err = target->clr ? clr_runtime__open(target->clr, CLR_HEAP) : -ENOTSUP;

	if (err == -EAGAIN && now - target->found_at < START_UP_PATIENCE_NS) {
		target->next_heap_look = now + SOURCE_POLL_MS * NS_PER_MS;
		return;
	}
	target->next_heap_look =
		options->interval_ns && err != -ENOTSUP ? now + options->interval_ns : NEVER;
	if (err) {
		report_failure(target, target->clr
					       ? clr_runtime__explain(target->clr, CLR_HEAP, err)
					       : "its runtime is not CoreCLR for this processor");
		return;
	}
	err = heap_job__start(&job.worker, target->pid, target->clr, options);
	if (err) {
		report_failure(target, strerror(-err));
		return;
	}
	epoll_ctl(capture->source.fd, EPOLL_CTL_ADD, job.worker.exit_fd,
		  &(struct epoll_event){ EPOLLIN });
	capture->heap_job = memcpy(xcalloc(1, sizeof(job)), &job, sizeof(job));
}

static bool is_wanted(const struct target *target)
{
	return target__interest(target).subjects & SUBJECT_HEAP;
}

/* The one that has waited longest. Only a pane that has just been opened cuts a rest short. */
static struct target *find_due(struct capture *capture, int64_t now)
{
	struct target *due = NULL;

	for (struct target *target = capture->targets; target; target = target->hh.next) {
		bool has_focus = target->extra.subjects & SUBJECT_HEAP && !target->next_heap_look;

		if (!is_wanted(target))
			target->next_heap_look = 0;
		else if (target->next_heap_look <= now &&
			 (now >= capture->heap_rests_until || has_focus) &&
			 (!due || target->next_heap_look < due->next_heap_look))
			due = target;
	}
	return due;
}

void heap_looks__poll(struct capture *capture)
{
	const struct capture_options *options = capture->options;
	struct heap_job *job = capture->heap_job;
	struct target *due;

	if (!((options->interest.subjects | options->later_subjects) & SUBJECT_HEAP))
		return;
	if (job && !is_wanted(job->target))
		heap_looks__forget(job->target);
	else if (job && worker__has_ended(&job->worker))
		finish_job(capture);
	else if (job && options->heap.shows_progress)
		show_progress(job);
	while (!capture->heap_job && (due = find_due(capture, clock__monotonic())))
		start_job(due, clock__monotonic());
}
