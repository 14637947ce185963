/* The life of a capture, and its loop. */
#include "user/capture/capture.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "user/capture/arm.h"
#include "user/capture/counters.h"
#include "user/capture/lock_looks.h"
#include "user/capture/looks.h"
#include "user/capture/preflight.h"
#include "user/capture/programs.h"
#include "user/capture/roster.h"
#include "user/capture/throw_storms.h"
#include "user/capture/tracer.h"
#include "user/proc/host_namespace.h"
#include "user/stack/unwinder.h"

#define RETRY_INTERVAL_NS (2 * NS_PER_MS)
#define LAST_LOOK_POLL_US 5000
#define CAUGHT_UP (-ETIME) /* what stops libbpf from reading on */

static struct capture *capture_of(const struct source *source)
{
	return container_of(source, struct capture, source);
}

static int on_record(void *context, void *data, size_t size UNUSED)
{
	struct capture *capture = context;
	const struct wire_header *record = data;
	struct target *target = capture->by_slot[record->slot];

	if (target && target->process->id == record->serial)
		tracers[record->stream]->record(target, record);
	return (int64_t)record->time > capture->drain_until ? CAUGHT_UP : 0;
}

/* Stops at the present, or a steady flood of records would starve the rest of the loop. */
void capture__drain_events(struct capture *capture)
{
	capture->drain_until = clock__monotonic();
	ring_buffer__consume(capture->events);
}

static int on_lifecycle(void *context, void *data, size_t size UNUSED)
{
	struct capture *capture = context;
	const struct wire_lifecycle *record = data;
	bool is_end = record->type == LIFECYCLE_EXIT || record->type == LIFECYCLE_EXEC;

	if (is_end)
		capture__drain_events(capture);
	/*
	 * Several threads can ask for one stop. Once it is complete, all their records are in the
	 * ring: one that was left for later would end the next stop before that had been acted on.
	 */
	if (record->held) {
		child__await_stop(&capture->child);
		capture->lifecycle_until = clock__monotonic();
	}
	roster__update(capture, record);
	return (int64_t)record->time > capture->lifecycle_until ? CAUGHT_UP : 0;
}

/*
 * A command can crash before clrbpf has looked at it again, and its last stack is then read from
 * the files that it had mapped. The class library is among those once it compiles its first method.
 */
static void note_files_of_child(struct target *target)
{
	if (!(target->capture->options->interest.subjects & SUBJECT_EXCEPTIONS))
		return;
	unwinder__note_files(target__unwinder(target));
	target->wire->flags |= TARGET_HOLD_AT_COMPILE;
}

static void resume_child(struct capture *capture)
{
	struct target *target;

	HASH_FIND_INT(capture->targets, &capture->child.pid, target);
	if (target) {
		note_files_of_child(target);
		/* The time for which it was held is no sign that its runtime is slow to start. */
		capture->last_found_at = target->found_at = clock__monotonic();
	}
	child__resume(&capture->child);
}

static void drain(struct capture *capture)
{
	capture->lifecycle_until = clock__monotonic();
	ring_buffer__consume(capture->lifecycle);
	if (capture->child.is_held)
		resume_child(capture);
	capture__drain_events(capture);
}

static void start_sending(struct capture *capture)
{
	vec_for_each(event, &capture->deferred) {
		event_sink__send(&capture->sink, *event);
		event__free(*event);
	}
	vec__free(&capture->deferred);
	capture->may_send = true;
}

/* For what cannot wait until the next poll would come anyway. */
static void set_timer(struct capture *capture)
{
	int64_t due = capture->awaits_switches ? clock__monotonic() + RETRY_INTERVAL_NS
					       : throw_storms__next_turn(capture);
	struct itimerspec timer = { .it_value = { due / NS_PER_SEC, due % NS_PER_SEC } };

	if (due != capture->timer_due)
		timerfd_settime(capture->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL);
	capture->timer_due = due;
}

static int capture__poll(struct source *source, int timeout_ms)
{
	struct capture *capture = capture_of(source);
	struct epoll_event ready;
	bool command_ended;

	if (capture->deferred.count)
		timeout_ms = 0;
	if (timeout_ms && epoll_wait(source->fd, &ready, 1, timeout_ms) < 0 && errno != EINTR)
		return -errno;

	/* Asked first, so that the drain takes in all that it did. */
	command_ended = child__has_ended(&capture->child);
	start_sending(capture);
	drain(capture);
	roster__retry_arming(capture);
	for_each_tracer(tracer, stream)
		if (tracer->poll)
			tracer->poll(capture);
	lock_looks__poll(capture);
	looks__poll(capture);
	if (clock__monotonic() - capture->reviewed_at >= NS_PER_SEC) {
		roster__review(capture);
		budget__enforce(capture);
		programs__detach_unused(capture);
	}
	set_timer(capture);
	capture->may_send = false;

	source->exit_status = capture->child.status;
	if (capture->has_failed)
		return -ECANCELED;
	if (command_ended ||
	    (selector__uses(capture->options->selector, SELECT_PID) && !capture->targets))
		return SOURCE_ENDED;
	return SOURCE_MORE;
}

static int64_t capture__now(const struct source *source)
{
	return clock__monotonic() + capture_of(source)->wall_offset;
}

static void capture__focus(struct source *source, const struct process *process,
			   struct interest extra)
{
	struct capture *capture = capture_of(source);
	pid_t pid = (pid_t)process->pid;
	struct target *target;

	HASH_FIND_INT(capture->targets, &pid, target);
	if (!target || target->process != process)
		return;
	extra.subjects &= capture->options->later_subjects;
	target->extra = extra;
	capture->focused_subjects |= extra.subjects;
	target->is_traced_from_start = false;
	target__arm(target);
}

static void stop_tracing(struct capture *capture)
{
	if (capture->is_finished || !capture->lifecycle)
		return;
	for_each_tracer(tracer, stream)
		if (tracer->finish)
			tracer->finish(capture);
	roster__disarm(capture);
	drain(capture);
	roster__clear(capture);
}

/* A look that is cut off has cost as much as one that answers. */
static void await_looks(struct capture *capture)
{
	int64_t deadline = clock__monotonic() + capture->options->heap.grace_ns;

	while (clock__monotonic() < deadline && looks__poll_last(capture)) {
		usleep(LAST_LOOK_POLL_US);
		drain(capture);
	}
}

static void capture__finish(struct source *source)
{
	struct capture *capture = capture_of(source);

	start_sending(capture);
	await_looks(capture);
	stop_tracing(capture);
	capture->may_send = false;
}

static void capture__free(struct source *source)
{
	struct capture *capture = capture_of(source);

	stop_tracing(capture);
	guardian__stop(capture->guardian);
	child__terminate(&capture->child);

	vec_for_each(event, &capture->deferred)
		event__free(*event);
	vec__free(&capture->deferred);
	ring_buffer__free(capture->events);
	ring_buffer__free(capture->lifecycle);
	programs__unload(capture);
	symbols__free(capture->symbols);
	runtimes__free(capture->runtimes);
	neighbours__free(&capture->neighbours);
	scanner__free(capture->scanner);
	close_fd(&capture->timer_fd);
	close_fd(&source->fd);
	free(capture);
}

static const struct source_ops capture_ops = {
	.poll = capture__poll,
	.now = capture__now,
	.finish = capture__finish,
	.free = capture__free,
	.focus = capture__focus,
};

static bool watch(const struct capture *capture, int fd)
{
	return epoll_ctl(capture->source.fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }) ==
	       0;
}

static bool open_rings(struct capture *capture)
{
	int events = programs__map_fd(capture, "events");
	int lifecycle = programs__map_fd(capture, "lifecycle");

	capture->source.fd = epoll_create1(EPOLL_CLOEXEC);
	capture->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	capture->events = ring_buffer__new(events, on_record, capture, NULL);
	if (capture->events)
		capture->lifecycle = ring_buffer__new(lifecycle, on_lifecycle, capture, NULL);
	if (capture->lifecycle && watch(capture, events) && watch(capture, lifecycle) &&
	    watch(capture, capture->timer_fd) &&
	    (!capture->child.pid || watch(capture, capture->child.exit_fd)))
		return true;
	log__error("Cannot read from the kernel's ring buffers: %s. Check the limits on memory and "
		   "open files.",
		   strerror(errno));
	return false;
}

/* Each target takes about ten descriptors, and more without uprobe_multi. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void describe_host(struct capture *capture)
{
	struct event event = event__make(EVENT_HOST, capture__now(&capture->source), NULL);
	const struct capture_options *options = capture->options;
	char *hostname = host_namespace__hostname();
	struct utsname system;

	event.host.hostname = hostname;
	if (uname(&system) == 0)
		event.host.kernel = system.release;
	event.host.version = clrbpf_version;
	event.host.cpus = get_nprocs();
	event.host.memory_bytes = get_phys_pages() * getpagesize();
	event.host.subjects = options->interest.subjects;
	event.host.stacks = options->interest.stacks;
	event.host.exception_type = options->exception_type;
	event.host.sample_hz = options->sample_hz
				       ?: options->interest.subjects & SUBJECT_CPU
					  ? CAPTURE_SAMPLE_HZ
					  : UNKNOWN;
	capture__send(capture, &event);
	free(hostname);
}

/* With -p there is nothing to wait for, so a run that can see nothing is a failure. */
static bool can_see_anything(const struct capture *capture)
{
	const struct target *first = capture->targets;

	if (!selector__uses(capture->options->selector, SELECT_PID) ||
	    (first && (capture->options->interest.subjects & (SUBJECT_USAGE | SUBJECTS_OF_LOOKS))))
		return true;
	for (const struct target *target = first; target; target = target->hh.next)
		if (target->live || target->process->traceable == true)
			return true;
	if (first)
		log__error(
			"%s (%d) cannot be traced: %s. 'clrbpf profile' and 'clrbpf stack' still "
			"work.",
			first->process->name, first->pid, first->process->reason);
	else
		log__error("No process of -p matches the other selectors and can be opened. "
			   "'clrbpf doctor' says what can be traced.");
	return false;
}

static void say_tracing(const struct capture *capture)
{
	const struct capture_options *options = capture->options;
	unsigned int count = HASH_COUNT(capture->targets);

	if (options->command)
		log__info("tracing %s from its start", options->command[0]);
	else if (count == 1)
		log__info("tracing %s (%d)", capture->targets->process->name,
			  capture->targets->pid);
	else if (count)
		log__info("tracing %u .NET processes", count);
	else
		log__info("tracing; no %s.NET process is running yet, so waiting for one",
			  options->selector->terms.count ? "matching " : "");
}

static bool start(struct capture *capture)
{
	char **command = capture->options->command;

	if (!preflight__pass(true) ||
	    (command &&
	     !child__prepare(&capture->child, command, capture->options->command_output)))
		return false;
	raise_descriptor_limit();
	capture->guardian = guardian__start();
	if (!capture->guardian || !programs__load(capture) || !open_rings(capture))
		return false;

	budget__enforce(capture);
	describe_host(capture);
	counters__prepare(capture);
	if (!roster__scan(capture) || capture->has_failed || !can_see_anything(capture))
		return false;

	capture->reviewed_at = clock__monotonic();
	say_tracing(capture);
	if (command)
		child__start(&capture->child);
	return true;
}

struct source *capture__open(const struct capture_options *options, struct event_sink sink)
{
	struct capture *capture = xcalloc(1, sizeof(*capture));

	capture->source = (struct source){ .ops = &capture_ops, .fd = -1 };
	capture->options = options;
	capture->sink = sink;
	capture->timer_fd = -1;
	capture->wall_offset = clock__wall() - clock__monotonic();
	capture->scanner = scanner__new();
	capture->runtimes = runtimes__new();
	capture->symbols = symbols__new(programs__name_kernel_address, capture);
	symbols__set_folder(capture->symbols, options->lines.symbols);

	if (start(capture))
		return &capture->source;
	capture__free(&capture->source);
	return NULL;
}
