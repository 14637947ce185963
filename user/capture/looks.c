#include "user/capture/looks.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "user/capture/look_helper.h"
#include "user/capture/trace_peers.h"
#include "user/capture/trace_routes.h"
#include "user/heap/job.h"
#include "user/proc/cpu_time.h"
#include "user/proc/gc_extent.h"
#include "user/proc/request_count.h"

#define NEVER INT64_MAX
#define WAIT_POLL_US 5000
#define PACE_FACTOR 20
#define PROGRESS_INTERVAL_NS (2 * NS_PER_SEC)
#define START_UP_PATIENCE_NS (5 * NS_PER_SEC)
#define SECOND_TRY_NS NS_PER_SEC
#define AFTER_FAILURE_NS (30 * NS_PER_SEC)
#define ENDLESS_LOOK_LIMIT 32
#define REQUEST_LOOKS_AT_ONCE 8

struct running_look {
	struct target *target;
	enum look_id id;
	struct look_job job;
	int64_t reported;
};

/* 0 for a look that is taken once. */
static int64_t interval_of(const struct capture *capture, enum look_id id)
{
	if (id == LOOK_HEAP)
		return capture->options->heap.interval_ns;
	return id == LOOK_AWAITS || id == LOOK_REQUESTS ? capture->options->chains.interval_ns : 0;
}

/* 0 unless rules ask for it. Each kind has a burst of its own. */
static int64_t burst_of(const struct capture *capture, enum look_id id)
{
	return id == LOOK_HEAP || id == LOOK_AWAITS || id == LOOK_REQUESTS
		       ? capture->options->heap.burst_ns
		       : 0;
}

static void report_failure(const struct target *target, enum look_id id, const char *cause)
{
	char *reason = xasprintf("cannot read it: %s", cause);

	target__lost(target, look_kinds[id].name, UNKNOWN, 0, reason);
	free(reason);
}

/* The last look takes its place. */
static void end_look(struct capture *capture, size_t index)
{
	struct running_look *look = capture->looks.items[index];

	capture->looks.items[index] = capture->looks.items[--capture->looks.count];
	look_job__end(&look->job);
	free(look);
	if (!capture->looks.count)
		vec__free(&capture->looks);
}

void looks__forget(struct target *target)
{
	struct capture *capture = target->capture;

	for (size_t i = capture->looks.count; i--;) {
		const struct running_look *look = capture->looks.items[i];

		if (look->target != target)
			continue;
		if (target->wire->ended && !look->job.kind->is_endless)
			report_failure(target, look->id, LOOK_TARGET_ENDED);
		end_look(capture, i);
	}
}

static void forward(void *context, const struct event *event)
{
	struct target *target = context;
	struct event split = event__make(EVENT_MEMORY, event->time, event->process);
	struct gc_extent extent = { 0 };

	if (event->kind == EVENT_ENDPOINT)
		routes__learn(target, event);
	if (event->kind == EVENT_AWAIT)
		peers__note_await(target, event);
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

/* On a busy host that is far less than the time that it took. */
static int64_t cost_of(const struct look_job *job, int64_t now)
{
	int64_t cpu_ns = job->worker.pid > 0 ? cpu_time__of(job->worker.pid) : UNKNOWN;

	return cpu_ns == UNKNOWN ? now - job->began : cpu_ns;
}

/* Time without looks is saved up, to at most one burst. */
static void pay_from_burst(struct capture *capture, const struct running_look *look, int64_t now)
{
	int64_t *until = &capture->rests_until[look->id];

	look->target->has_used_burst |= look->id == LOOK_HEAP;
	/* By then whoever asked has seen this one, so if it still asks, it is for another. */
	look->target->next_look[look->id] = now + SECOND_TRY_NS;
	*until = MAX(*until ?: INT64_MIN, now - burst_of(capture, look->id) * PACE_FACTOR) +
		 cost_of(&look->job, now) * PACE_FACTOR;
}

static void conclude(const struct running_look *look)
{
	const struct look_job *job = &look->job;
	struct target *target = look->target;
	struct capture *capture = target->capture;
	int64_t now = clock__monotonic(), rest_ns = (now - job->began) * (PACE_FACTOR - 1);

	if (job->failure)
		report_failure(target, look->id, job->failure);
	if (job->kind->is_endless)
		target->next_look[look->id] = job->failure ? now + AFTER_FAILURE_NS : now;
	else if (job->delivery.found_nothing)
		target->next_look[look->id] = now + MAX(rest_ns, SECOND_TRY_NS);
	else if (burst_of(capture, look->id))
		pay_from_burst(capture, look, now);
	else if (look->id == LOOK_HEAP ? capture->options->heap.is_paced
				       : interval_of(capture, look->id) > 0)
		capture->rests_until[look->id] = now + rest_ns;
}

static void show_progress(struct running_look *look)
{
	const struct target *target = look->target;
	struct look_progress progress = look->job.progress;

	if (clock__monotonic() - look->reported < PROGRESS_INTERVAL_NS)
		return;
	look->reported = clock__monotonic();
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

static void start_worker(struct target *target, enum look_id id)
{
	struct capture *capture = target->capture;
	struct running_look *look = xcalloc(1, sizeof(*look));
	const struct look_delivery delivery = { target->pid,
						target__look_helper(target),
						{ forward, target },
						{ .process = target->process } };
	int err;

	*look = (struct running_look){
		target, id, { &look_kinds[id], delivery, capture->wall_offset }, clock__monotonic()
	};
	err = look_job__start(&look->job, target->clr, &capture->options->heap,
			      &capture->options->chains);
	if (err) {
		report_failure(target, id, strerror(-err));
		free(look);
		return;
	}
	epoll_ctl(capture->source.fd, EPOLL_CTL_ADD, look->job.worker.output_fd,
		  &(struct epoll_event){ EPOLLIN });
	vec__push(&capture->looks, look);
}

/* Where nothing is served, only the first look is worth a worker: someone may wait for that one. */
static bool is_needless(struct target *target, enum look_id id)
{
	uint32_t of_servers = SUBJECT_REQUEST_SAMPLES |
			      (target->looked_subjects & (SUBJECT_REQUESTS | SUBJECT_ENDPOINTS));

	return look_kinds[id].subject & of_servers &&
	       !request_count__has_server(target__requests(target));
}

static size_t count_running(const struct capture *capture, enum look_id id)
{
	size_t count = 0;

	vec_for_each(look, &capture->looks)
		count += (*look)->id == id;
	return count;
}

bool looks__is_running(const struct target *target, enum look_id id)
{
	vec_for_each(look, &target->capture->looks)
		if ((*look)->target == target && (*look)->id == id)
			return true;
	return false;
}

static void start_look(struct target *target, enum look_id id, int64_t now)
{
	int64_t interval_ns = interval_of(target->capture, id), *next = &target->next_look[id];
	int err = target->clr ? clr_runtime__open(target->clr, CLR_HEAP) : -ENOTSUP;

	if ((err == -EAGAIN && now - target->found_at < START_UP_PATIENCE_NS) ||
	    (!err && is_needless(target, id))) {
		*next = now + SOURCE_POLL_MS * NS_PER_MS;
		return;
	}
	*next = interval_ns && err != -ENOTSUP ? now + interval_ns : NEVER;
	target->looked_subjects |= look_kinds[id].subject;
	if (err)
		report_failure(target, id,
			       target->clr ? clr_runtime__explain(target->clr, CLR_HEAP, err)
					   : target->process->reason);
	else if (count_running(target->capture, id) == ENDLESS_LOOK_LIMIT)
		report_failure(target, id, "clrbpf samples the requests of at most 32 processes");
	else
		start_worker(target, id);
}

static bool is_wanted(const struct target *target, enum look_id id)
{
	return target__interest(target).subjects & look_kinds[id].subject;
}

/* Growth takes two looks, so half of a burst is kept for those that have had one. */
static bool has_rested(const struct target *target, enum look_id id, int64_t now)
{
	const struct capture *capture = target->capture;
	int64_t until = capture->rests_until[id];

	if (id == LOOK_HEAP && until && !target->has_used_burst)
		until += capture->options->heap.burst_ns * PACE_FACTOR / 2;
	return now >= until;
}

/* The one that has waited longest. Only a pane that has just been opened cuts a rest short. */
static struct target *find_due(struct capture *capture, enum look_id id, int64_t now)
{
	struct target *due = NULL;

	for (struct target *target = capture->targets; target; target = target->hh.next) {
		int64_t *next = &target->next_look[id];
		bool has_focus = target->extra.subjects & look_kinds[id].subject && !*next;

		if (!is_wanted(target, id)) {
			*next = 0;
			target->looked_subjects &= ~look_kinds[id].subject;
			continue;
		}
		/* Rules ask as a pane does, but they take turns. */
		if (has_focus && burst_of(capture, id)) {
			has_focus = false;
			*next = now;
		}
		if (*next <= now && (has_rested(target, id, now) || has_focus) &&
		    (!due || *next < due->next_look[id]) && !looks__is_running(target, id))
			due = target;
	}
	return due;
}

/*
 * A look at requests is small, but on a saturated host it lasts seconds. If those that rules ask
 * for took turns, the last services of an outage would not have had theirs when the run ends.
 */
static bool may_start_another(const struct capture *capture, enum look_id id)
{
	size_t limit = id == LOOK_REQUESTS && burst_of(capture, id) ? REQUEST_LOOKS_AT_ONCE : 1;

	return look_kinds[id].is_endless || count_running(capture, id) < limit;
}

static void poll_running(struct capture *capture)
{
	for (size_t i = capture->looks.count; i--;) {
		struct running_look *look = capture->looks.items[i];

		if (!is_wanted(look->target, look->id)) {
			end_look(capture, i);
		} else if (!look_job__poll(&look->job)) {
			conclude(look);
			end_look(capture, i);
		} else if (capture->options->heap.shows_progress && !look->job.kind->is_endless) {
			show_progress(look);
		}
	}
}

void looks__poll(struct capture *capture)
{
	uint32_t subjects = capture->options->interest.subjects | capture->focused_subjects;
	int64_t now = clock__monotonic();
	struct target *due;

	poll_running(capture);
	for (enum look_id id = 0; id < LOOK_KIND_COUNT; id++)
		while (subjects & look_kinds[id].subject && (due = find_due(capture, id, now)) &&
		       may_start_another(capture, id))
			start_look(due, id, now);
}

bool looks__poll_last(struct capture *capture)
{
	poll_running(capture);
	vec_for_each(look, &capture->looks)
		if (!(*look)->job.kind->is_endless)
			return true;
	return false;
}

void looks__wait(struct target *target, enum look_id id, int64_t deadline)
{
	for (looks__poll(target->capture);
	     looks__is_running(target, id) && clock__monotonic() < deadline;
	     looks__poll(target->capture))
		usleep(WAIT_POLL_US);
}
