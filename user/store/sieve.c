#include "user/store/sieve.h"

#include "base/text.h"
#include "user/model/counters.h"
#include "user/store/recount.h"
#include "user/store/redact.h"

#define LOST_STACKS " stacks"

enum presence {
	UNSELECTED,
	HELD, /* selected, but found before the range: it may exit before the range too */
	ANNOUNCED,
	GONE,
};

struct member {
	const struct process *process;
	enum presence presence;
	int64_t matching_throws; /* since its last counters */
	struct recount *recount; /* only with a range */
};

struct sieve {
	const struct replay_options *options;
	struct interest interest;
	uint32_t passed_subjects; /* those that are both recorded and wanted */
	int64_t from, to;
	struct event_sink sink;
	VEC(struct member) members; /* by process id, which the reader counts up from 1 */
	bool holds_some, selected_any;
};

struct sieve *sieve__new(const struct replay_options *options, int64_t from, int64_t to,
			 struct event_sink sink)
{
	struct sieve *sieve = xcalloc(1, sizeof(*sieve));

	*sieve = (struct sieve){ options, options->interest, .from = from, .to = to, .sink = sink };
	sieve->interest.subjects |= options->later_subjects;
	sieve->interest.stacks |= options->later_subjects;
	if (!sieve->interest.subjects)
		sieve->interest = (struct interest){ UINT32_MAX, UINT32_MAX };
	return sieve;
}

void sieve__free(struct sieve *sieve)
{
	if (!sieve)
		return;
	vec_for_each(member, &sieve->members) {
		process__unref(member->process);
		recount__free(member->recount);
	}
	vec__free(&sieve->members);
	free(sieve);
}

static bool wants(const struct sieve *sieve, uint32_t subjects)
{
	return !subjects || subjects & sieve->interest.subjects;
}

bool sieve__admits_kind(const struct sieve *sieve, enum event_kind kind)
{
	return wants(sieve, event_kind__subjects(kind));
}

/* The subject that a loss such as "gc" or "locks stacks" is about; 0 if it concerns every view. */
static uint32_t subject_of_loss(const char *what)
{
	for (int bit = 0; what && subject_names[bit]; bit++)
		if (text__starts_with(what, subject_names[bit]) &&
		    (!what[strlen(subject_names[bit])] ||
		     text__equal(what + strlen(subject_names[bit]), LOST_STACKS)))
			return 1u << bit;
	return 0;
}

static uint32_t subjects_of(const struct event *event)
{
	if (event->kind == EVENT_SAMPLE)
		return event->sample.on_cpu ? SUBJECT_CPU : SUBJECT_OFF_CPU;
	if (event->kind == EVENT_LOST)
		return subject_of_loss(event->lost.what);
	return event_kind__subjects(event->kind);
}

static bool keeps_stack(const struct sieve *sieve, const struct event *event)
{
	uint32_t always = SUBJECT_CPU | SUBJECT_OFF_CPU | SUBJECT_THREADS | SUBJECT_PAUSES;
	uint32_t subjects = subjects_of(event);

	if (event->kind == EVENT_GC && gc_reason__is_induced(event->gc.reason))
		subjects |= SUBJECT_INDUCED_GC;
	return !subjects || subjects & (sieve->interest.stacks | always);
}

static bool type_matches(const struct sieve *sieve, const struct event *event)
{
	const char *glob = sieve->options->exception_type, *type;

	if (!glob || (event->kind != EVENT_EXCEPTION && event->kind != EVENT_THROWS))
		return true;
	type = event->kind == EVENT_THROWS ? event->throws.type : event->exception.type;
	return exception_type__matches(glob, type);
}

static bool in_range(const struct sieve *sieve, const struct event *event)
{
	int64_t length = event->kind == EVENT_LOST ? MAX(event->lost.duration_ns, 0) : 0;

	return event->time + length >= sieve->from && event->time < sieve->to;
}

void sieve__send_as_is(const struct sieve *sieve, const struct event *event)
{
	event_sink__send(&sieve->sink, event);
}

static void announce(struct sieve *sieve, struct member *member, int64_t time)
{
	struct event event = event__make(EVENT_PROCESS, MAX(time, sieve->from), member->process);

	member->presence = ANNOUNCED;
	sieve__send_as_is(sieve, &event);
}

void sieve__finish(struct sieve *sieve)
{
	if (!sieve->holds_some)
		return;
	sieve->holds_some = false;
	vec_for_each(member, &sieve->members)
		if (member->presence == HELD)
			announce(sieve, member, sieve->from);
}

static struct member *member_of(struct sieve *sieve, const struct process *process)
{
	struct member *member;

	while (sieve->members.count < process->id)
		vec__push(&sieve->members, (struct member){ 0 });
	member = &sieve->members.items[process->id - 1];
	if (!member->process)
		member->process = process__ref(process);
	return member;
}

static void see_process(struct sieve *sieve, struct member *member, int64_t time)
{
	const struct selector *selector = sieve->options->selector;

	if (member->presence == GONE || (member->presence == UNSELECTED && selector &&
					 !selector__matches(selector, member->process)))
		return;
	sieve->selected_any = true;
	if (time >= sieve->to)
		return;
	if (!member->recount && (sieve->from != INT64_MIN || sieve->to != INT64_MAX))
		member->recount =
			recount__new(sieve->from, sieve->to, sieve->passed_subjects, sieve->sink);
	if (time >= sieve->from || member->presence == ANNOUNCED) {
		announce(sieve, member, time);
	} else {
		member->presence = HELD;
		sieve->holds_some = true;
	}
}

static void send_host(struct sieve *sieve, struct event *event)
{
	event->time = MAX(event->time, sieve->from);
	event->host.subjects = MAX(event->host.subjects, 0) & sieve->interest.subjects;
	sieve->passed_subjects = (uint32_t)event->host.subjects;
	event->host.stacks = MAX(event->host.stacks, 0) & sieve->interest.stacks;
	if (sieve->options->exception_type && !event->host.exception_type)
		event->host.exception_type = sieve->options->exception_type;
	sieve__send_as_is(sieve, event);
}

/* A live capture leaves the counters of other subjects unknown. */
static void narrow_counters(const struct sieve *sieve, struct counters_event *counters)
{
	counters_for_each(field)
		if (!wants(sieve, field->subjects))
			*counters__value(counters, field) = UNKNOWN;
}

static void send_narrowed(const struct sieve *sieve, struct event *event)
{
	const struct replay_options *options = sieve->options;
	char *texts = NULL;

	if (!keeps_stack(sieve, event))
		event->stack = NULL;
	if (event->kind == EVENT_EXCEPTION && options->no_messages)
		event->exception.message = NULL;
	if (event->kind == EVENT_RUNTIME && options->no_messages) {
		texts = redact__runtime(&event->runtime);
	} else if (event->kind == EVENT_EXIT && !wants(sieve, SUBJECT_EXCEPTIONS)) {
		event->exit.unhandled = event->exit.last_exceptions = NULL;
		event->stack = NULL;
	} else if (event->kind == EVENT_EXIT && (options->no_messages || options->exception_type)) {
		texts = redact__exit(&event->exit, options);
	}
	sieve__send_as_is(sieve, event);
	free(texts);
}

static void count_matching_throws(struct member *member, struct event *event)
{
	if (event->kind == EVENT_THROWS)
		member->matching_throws += MIN(MAX(event->throws.count, 0), UINT32_MAX);
	if (event->kind != EVENT_COUNTERS)
		return;
	if (event->counters.exception_count >= 0)
		event->counters.exception_count = member->matching_throws;
	member->matching_throws = 0;
}

/* False if @event goes no further. */
static bool see_member_event(struct sieve *sieve, struct member *member, struct event *event)
{
	bool inside = in_range(sieve, event);

	if (member->presence != HELD && member->presence != ANNOUNCED)
		return false;
	if (event->kind == EVENT_EXIT && event->time < sieve->to) {
		inside |= member->presence == ANNOUNCED;
		member->presence = GONE;
		return inside;
	}
	if (sieve->options->exception_type)
		count_matching_throws(member, event);
	if (event->kind == EVENT_COUNTERS &&
	    event->time + MAX(event->counters.interval_ns, 0) >= sieve->from)
		sieve__finish(sieve);
	if (member->recount && recount__take(member->recount, event, inside))
		return false;
	return inside;
}

void sieve__send(struct sieve *sieve, struct event *event)
{
	struct member *member = event->process ? member_of(sieve, event->process) : NULL;

	if (event->kind == EVENT_HOST) {
		send_host(sieve, event);
		return;
	}
	if (!wants(sieve, subjects_of(event)) || !type_matches(sieve, event))
		return;
	if (event->kind == EVENT_LOST && text__ends_with(event->lost.what ?: "", LOST_STACKS) &&
	    !keeps_stack(sieve, event))
		return;
	if (in_range(sieve, event))
		sieve__finish(sieve);
	if (member && event->kind == EVENT_PROCESS) {
		see_process(sieve, member, event->time);
		return;
	}
	if (event->kind == EVENT_COUNTERS)
		narrow_counters(sieve, &event->counters);
	if (member ? see_member_event(sieve, member, event) : in_range(sieve, event))
		send_narrowed(sieve, event);
}

bool sieve__selected_any(const struct sieve *sieve)
{
	const struct selector *selector = sieve->options->selector;

	return sieve->selected_any || !selector || !selector->terms.count;
}
