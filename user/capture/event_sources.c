#include "user/capture/event_sources.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/providers.h"
#include "base/text.h"
#include "eventpipe/stream.h"

#define WHAT "EventPipe events"
/* A session that starts while the runtime does can crash it. */
#define YOUNGEST_NS NS_PER_SEC
#define REPLY_TIMEOUT_NS (2 * NS_PER_SEC)
#define STOP_TIMEOUT_NS (2 * NS_PER_SEC)
#define READ_SIZE (64 << 10)
#define READS_PER_POLL 16 /* so that a flood cannot stall the ring */

struct source_session {
	enum {
		SESSION_WAITING,
		SESSION_ASKED,
		SESSION_OPEN,
		SESSION_OVER
	} state;
	struct ipc_session ipc;
	uint64_t hold; /* 0 once it has been asked to stop */
	int64_t waits_since, asked_at, stop_deadline, reported_at;
	byte_vec unread;
	struct nettrace_stream stream;
	int64_t unreadable;
};

/* The runtime's clock is ours, unless it is in a time namespace. */
static int64_t start_of(const struct source_session *session, int64_t now)
{
	int64_t start = session->stream.start_ns;

	return start >= session->asked_at && start <= now ? start : session->asked_at;
}

static void send_event(void *context, const struct stream_event *raw)
{
	struct target *target = context;
	struct source_session *session = target->source_session;
	int64_t now = clock__monotonic(), start = start_of(session, now);
	struct event event = target__event(target, EVENT_RUNTIME,
					   start + MIN(MAX(raw->since_start_ns, 0), now - start));
	char *fields;

	session->unreadable += !raw->type;
	/* Every session begins with the process's command line, which nobody asked for. */
	if (!raw->type || !raw->type->name ||
	    text__starts_with(raw->type->provider, EVENT_PIPE_PROVIDER_PREFIX))
		return;
	fields = event_type__decode(raw->type, raw->payload, target->capture->options->no_messages);
	event.tid = thread_ids__outside(&target->thread_ids, target->process, raw->tid,
					event.time - target->capture->wall_offset);
	event.runtime = (struct runtime_event){ raw->type->name, fields, raw->type->provider };
	target__send(target, &event);
	free(fields);
}

static void report_losses(struct target *target, struct source_session *session)
{
	if (session->stream.dropped)
		target__lost(target, WHAT, session->stream.dropped, session->reported_at,
			     "the session's buffer in the process was full");
	if (session->unreadable)
		target__lost(target, WHAT, session->unreadable, session->reported_at,
			     "their description could not be read");
	session->stream.dropped = session->unreadable = 0;
	session->reported_at = clock__monotonic();
}

static void ask_to_stop(struct target *target, struct source_session *session)
{
	guardian__release(target->capture->guardian, session->hold);
	session->hold = 0;
	session->stop_deadline = session->stop_deadline ?: clock__monotonic() + STOP_TIMEOUT_NS;
}

/* @problem is NULL if nothing is missing. */
static void close_session(struct target *target, struct source_session *session,
			  const char *problem)
{
	report_losses(target, session);
	if (problem)
		target__lost(target, WHAT, UNKNOWN, 0, problem);
	ask_to_stop(target, session);
	if (session->state != SESSION_WAITING) {
		epoll_ctl(target->capture->source.fd, EPOLL_CTL_DEL, session->ipc.stream_fd, NULL);
		ipc_session__close(&session->ipc);
	}
	nettrace_stream__free(&session->stream);
	vec__free(&session->unread);
	session->state = SESSION_OVER;
}

/* With the stream held open, the session lasts until the guardian ends it, and keeps its id. */
static void hand_to_guardian(struct target *target, struct source_session *session)
{
	struct hold hold = hold__empty();

	hold.session = (struct ipc_session){ fcntl(session->ipc.socket_fd, F_DUPFD_CLOEXEC, 0),
					     fcntl(session->ipc.stream_fd, F_DUPFD_CLOEXEC, 0),
					     session->ipc.id };
	session->hold = guardian__keep(target->capture->guardian, &hold);
	session->state = SESSION_OPEN;
}

/* Returns NULL, or what is wrong with the bytes. */
static const char *take_unread(struct target *target, struct source_session *session)
{
	byte_vec *unread = &session->unread;
	ssize_t used = 0, more;

	if (session->state == SESSION_ASKED) {
		int err = ipc_session__take_reply(&session->ipc, unread->items, unread->count);

		if (err)
			return err == -EAGAIN ? NULL : "the runtime refused the session";
		hand_to_guardian(target, session);
		used = IPC_REPLY_SIZE;
	}
	more = nettrace_stream__read(&session->stream, unread->items + used, unread->count - used);
	if (more < 0)
		return "the session's stream is malformed";
	unread->count -= used + more;
	memmove(unread->items, unread->items + used + more, unread->count);
	return NULL;
}

static void receive(struct target *target, struct source_session *session)
{
	uint8_t bytes[READ_SIZE];

	for (int i = 0; i < READS_PER_POLL && session->state != SESSION_OVER; i++) {
		ssize_t count = read(session->ipc.stream_fd, bytes, sizeof(bytes));
		const char *problem = "the session was cut off, perhaps with its last events";

		if (count < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (count > 0) {
			byte_vec__add(&session->unread, bytes, count);
			problem = take_unread(target, session);
		}
		if (problem || session->stream.has_ended)
			close_session(target, session, problem);
	}
}

static void receive_until(struct target *target, struct source_session *session, int64_t deadline,
			  bool (*goes_on)(const struct source_session *session))
{
	struct pollfd ready = { session->ipc.stream_fd, POLLIN };
	int64_t left;

	while (goes_on(session) && (left = deadline - clock__monotonic()) > 0) {
		poll(&ready, 1, (int)(left / NS_PER_MS) + 1);
		receive(target, session);
	}
}

static bool is_unanswered(const struct source_session *session)
{
	return session->state == SESSION_ASKED;
}

static bool is_open(const struct source_session *session)
{
	return session->state == SESSION_OPEN;
}

static bool has_started(struct target *target)
{
	int64_t now = clock__monotonic(), started = target->process->started;
	int64_t age = started == UNKNOWN ? now - target->found_at
					 : now + target->capture->wall_offset - started;

	return age >= YOUNGEST_NS && target->process->gc_mode != UNKNOWN;
}

static void start(struct target *target, struct source_session *session)
{
	const struct capture_options *options = target->capture->options;
	char problem[128];
	int err;

	session->asked_at = session->reported_at = clock__monotonic();
	err = ipc_session__start(&session->ipc, target->pid, (pid_t)target->process->ns_pid,
				 options->providers, options->provider_count);
	if (err) {
		snprintf(problem, sizeof(problem), "its diagnostics socket cannot be used: %s",
			 err == -ENOENT ? "it is turned off, or was deleted" : strerror(-err));
		close_session(target, session, problem);
		return;
	}
	session->state = SESSION_ASKED;
	session->stream = (struct nettrace_stream){ send_event, target };
	epoll_ctl(target->capture->source.fd, EPOLL_CTL_ADD, session->ipc.stream_fd,
		  &(struct epoll_event){ EPOLLIN });
	/* Until the reply has come, the guardian could not end the session. */
	receive_until(target, session, session->asked_at + REPLY_TIMEOUT_NS, is_unanswered);
	if (is_unanswered(session))
		close_session(target, session, "its diagnostics socket does not answer");
	else if (session->waits_since)
		target__lost(target, WHAT, UNKNOWN, session->waits_since,
			     "a session is opened only once the runtime has run for a second");
}

void event_sources__begin(struct target *target)
{
	struct source_session *session = target->source_session;

	if (!target->capture->options->provider_count)
		return;
	if (!session)
		session = target->source_session = xcalloc(1, sizeof(*session));
	if (has_started(target))
		start(target, session);
	else
		session->waits_since = session->waits_since ?: clock__monotonic();
}

void event_sources__poll(struct capture *capture)
{
	if (!capture->options->provider_count)
		return;
	for (struct target *target = capture->targets; target; target = target->hh.next) {
		struct source_session *session = target->source_session;

		if (session && session->state == SESSION_WAITING)
			event_sources__begin(target);
		if (!session || !is_open(session))
			continue;
		receive(target, session);
		if (clock__monotonic() - session->reported_at >= NS_PER_SEC)
			report_losses(target, session);
	}
}

void event_sources__finish(struct capture *capture)
{
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->source_session)
			ask_to_stop(target, target->source_session);
}

void event_sources__end(struct target *target)
{
	struct source_session *session = target->source_session;

	if (!session)
		return;
	ask_to_stop(target, session);
	receive_until(target, session, session->stop_deadline, is_open);
	if (session->state != SESSION_OVER)
		close_session(target, session,
			      is_open(session) ? "the session did not send its last events in time"
					       : "its runtime had not run for a second yet");
	free(session);
	target->source_session = NULL;
}
