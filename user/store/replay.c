#include "user/store/replay.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/store/reader.h"
#include "user/store/replay_filter.h"

#define STEP_NS (SOURCE_POLL_MS * NS_PER_MS)
#define IDLE_GAP_NS (2 * NS_PER_SEC)
/* So that the caller gets to look for a signal now and then. */
#define EVENTS_PER_POLL 20000

/* These add to another subject, and a view has nothing to show with them alone. */
#define SIDE_SUBJECTS (SUBJECT_USAGE | SUBJECT_PAUSES | SUBJECT_INDUCED_GC)

struct replay {
	struct source source;
	const struct replay_options *options;
	struct reader *reader;
	struct replay_filter *filter;
	struct event *host; /* until it is sent */
	struct interest missing;
	int64_t from, to;
	int64_t clock; /* runs through the whole recording, whatever the range */
	bool ended;
};

static struct replay *replay_of(const struct source *source)
{
	return container_of(source, struct replay, source);
}

struct subject_list {
	char text[256];
};

static struct subject_list list_subjects(uint32_t mask)
{
	struct subject_list list = { "" };

	for (size_t bit = 0, length = 0; subject_names[bit]; bit++)
		if (mask & 1u << bit && length < sizeof(list.text))
			length += snprintf(list.text + length, sizeof(list.text) - length, "%s%s",
					   length ? "," : "", subject_names[bit]);
	return list;
}

/* False if the view would have nothing to show. */
static bool check_subjects(struct replay *replay)
{
	const struct host_event *host = &replay->host->host;
	struct interest wanted = replay->options->interest, *missing = &replay->missing;
	uint32_t held = MAX(host->subjects, 0), stacks = MAX(host->stacks, 0);
	const char *path = replay->options->path;

	missing->subjects = wanted.subjects & ~held;
	missing->stacks = wanted.stacks & (held | SUBJECT_INDUCED_GC) & ~stacks;
	if (stacks & SUBJECT_GC || !(held & SUBJECT_GC))
		missing->stacks &= ~SUBJECT_INDUCED_GC;

	if (missing->subjects & ~SIDE_SUBJECTS && !(wanted.subjects & held & ~SIDE_SUBJECTS)) {
		log__error("'%s' was recorded without %s; it holds %s. Record again, with %s.",
			   path, list_subjects(missing->subjects & ~SIDE_SUBJECTS).text,
			   held ? list_subjects(held).text : "only processes",
			   missing->subjects & (SUBJECT_CALLS | SUBJECT_RUNTIME)
				   ? "this command's --record FILE"
				   : "'clrbpf record --with all'");
		return false;
	}
	if (missing->subjects)
		log__warn("'%s' was recorded without %s, so nothing is known of that.", path,
			  list_subjects(missing->subjects).text);
	if (host->exception_type && (!wanted.subjects || wanted.subjects & SUBJECT_EXCEPTIONS) &&
	    !text__equal(host->exception_type, replay->options->exception_type))
		log__warn("'%s' holds only the exceptions that match '%s'.", path,
			  host->exception_type);
	if (missing->stacks)
		log__warn("'%s' was recorded without stacks for %s.", path,
			  list_subjects(missing->stacks).text);
	return true;
}

/* Says so if a bound does not do what it may seem to. */
static void remark_on_bound(const struct replay *replay, const char *name,
			    const struct moment *moment, int64_t time)
{
	const struct recording_facts *facts = reader__facts(replay->reader);

	if (moment__is_offset(moment, facts->start, facts->end))
		log__info(
			"%s is taken as %s after the start: the recording has no such time of day",
			name, units__duration(moment->ns).text);
	else if (moment->kind &&
		 (time <= facts->start - NS_PER_SEC || time >= facts->end + NS_PER_SEC))
		log__warn("%s cuts nothing off: it is %s, and '%s' runs for %s, from %s to %s.",
			  name, time < facts->start ? "too early" : "too late",
			  replay->options->path, units__duration(facts->end - facts->start).text,
			  units__rfc3339(facts->start).text, units__rfc3339(facts->end).text);
}

static bool check_range(struct replay *replay)
{
	const struct replay_options *options = replay->options;
	const struct recording_facts *facts = reader__facts(replay->reader);
	int64_t start = facts->start, end = facts->end;

	replay->from = moment__resolve(&options->from, start, end, INT64_MIN);
	replay->to = moment__resolve(&options->to, start, end, INT64_MAX);
	if (replay->from > end || replay->to <= start) {
		log__error("--from and --to leave nothing of '%s', which runs for %s, from %s to "
			   "%s.",
			   options->path, units__duration(end - start).text,
			   units__rfc3339(start).text, units__rfc3339(end).text);
		return false;
	}
	if (replay->from >= replay->to) {
		log__error("--from must come before --to.");
		return false;
	}
	remark_on_bound(replay, "--from", &options->from, replay->from);
	remark_on_bound(replay, "--to", &options->to, replay->to);
	if (options->duration_ns && options->duration_ns < end - MAX(replay->from, start))
		replay->to = MIN(replay->to, MAX(replay->from, start) + options->duration_ns);
	/* What was under way at the start, or came in while tracing stopped, belongs to it too. */
	replay->from = replay->from <= start ? INT64_MIN : replay->from;
	replay->to = replay->to >= end ? INT64_MAX : replay->to;
	return true;
}

static int64_t replay__now(const struct source *source)
{
	const struct replay *replay = replay_of(source);

	return MIN(MAX(replay->clock, replay->from), replay->to);
}

static void send_lost(struct replay *replay, const char *what, const char *reason)
{
	struct event event = event__make(EVENT_LOST, replay__now(&replay->source), NULL);

	event.lost.what = what;
	event.lost.reason = reason;
	replay_filter__send_as_is(replay->filter, &event);
}

static void notice_damage(struct replay *replay)
{
	const char *damage = reader__damage(replay->reader);
	char *reason;

	if (!damage || replay->source.exit_status)
		return;
	replay->source.exit_status = EXIT_FAILURE;
	reason = xasprintf("it is damaged: %s", damage);
	send_lost(replay, "recording", reason);
	free(reason);
}

static void send_start(struct replay *replay)
{
	struct event borrowed = *replay->host;

	replay_filter__send(replay->filter, &borrowed);
	event__free(replay->host);
	replay->host = NULL;
	for (int bit = 0; subject_names[bit]; bit++)
		if (replay->missing.subjects & 1u << bit)
			send_lost(replay, subject_names[bit], "it was not recorded");
	notice_damage(replay);
}

static void send_end(struct replay *replay)
{
	const struct recording_facts *facts = reader__facts(replay->reader);

	replay->ended = true;
	replay->clock = facts->end;
	replay_filter__finish(replay->filter);
	if (!replay_filter__selected_any(replay->filter))
		log__warn("no process in '%s' matches. 'clrbpf ps -i' lists those that it holds.",
			  replay->options->path);
	if (facts->ending != RECORDING_COMPLETE && replay->to >= facts->end)
		send_lost(replay, "recording",
			  facts->ending == RECORDING_FULL
				  ? "it ends here, at its size limit"
				  : "it ends here, unfinished: its writer was killed, ran out of "
				    "disk, or is still running");
}

static int replay__poll(struct source *source, int timeout_ms UNUSED)
{
	struct replay *replay = replay_of(source);
	int64_t end = reader__facts(replay->reader)->end, next;
	int64_t until = replay->clock >= replay->to ? end : MIN(replay__now(source) + STEP_NS, end);
	struct event event;

	if (replay->host)
		send_start(replay);
	for (int i = 0; i < EVENTS_PER_POLL && !replay->ended; i++) {
		if (reader__peek(replay->reader, &next) && MIN(next, end) > until) {
			replay->clock = next - until > IDLE_GAP_NS ? MIN(next, end) : until;
			break;
		}
		if (!reader__next(replay->reader, &event)) {
			send_end(replay);
			break;
		}
		replay->clock = MIN(MAX(replay->clock, event.time), end);
		replay_filter__send(replay->filter, &event);
	}
	notice_damage(replay);
	return replay->ended ? SOURCE_ENDED : SOURCE_MORE;
}

static void replay__finish(struct source *source)
{
	if (replay_of(source)->host)
		send_start(replay_of(source));
	replay_filter__finish(replay_of(source)->filter);
}

static void replay__free(struct source *source)
{
	struct replay *replay = replay_of(source);

	/* Last, so that it does not scroll away. */
	if (replay->reader && reader__damage(replay->reader))
		log__error(
			"'%s' is damaged: %s. Only what is sound was read, so figures may be too "
			"low. Copy it again, once it is no longer being written.",
			replay->options->path, reader__damage(replay->reader));
	event__free(replay->host);
	replay_filter__free(replay->filter);
	reader__free(replay->reader);
	free(replay);
}

static const struct source_ops replay_ops = {
	.poll = replay__poll,
	.now = replay__now,
	.finish = replay__finish,
	.free = replay__free,
};

struct source *replay__open(const struct replay_options *options, struct event_sink sink)
{
	struct replay *replay = xcalloc(1, sizeof(*replay));
	struct event host;

	replay->source = (struct source){ .ops = &replay_ops, .fd = -1 };
	replay->options = options;
	replay->reader = reader__open(options->path, options->lines);
	if (!replay->reader || !reader__next(replay->reader, &host))
		goto failed;
	replay->host = event__clone(&host);
	replay->clock = host.time;
	if (!check_range(replay) || !check_subjects(replay))
		goto failed;

	replay->filter = replay_filter__new(options, replay->from, replay->to, sink);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (!replay_filter__admits_kind(replay->filter, kind))
			reader__skip_kind(replay->reader, kind);
	return &replay->source;

failed:
	replay__free(&replay->source);
	return NULL;
}

enum replay_result replay__salvage(const struct replay_options *options, struct event_sink sink)
{
	struct source *source = replay__open(options, sink);
	enum replay_result result;

	if (!source)
		return REPLAY_FAILED;
	while (replay__poll(source, 0) == SOURCE_MORE)
		continue;
	replay__finish(source);
	result = source->exit_status ? REPLAY_DAMAGED : REPLAY_SOUND;
	replay__free(source);
	return result;
}

bool replay__all(const struct replay_options *options, struct event_sink sink)
{
	return replay__salvage(options, sink) == REPLAY_SOUND;
}
