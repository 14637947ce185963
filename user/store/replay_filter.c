#include "user/store/replay_filter.h"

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

struct process_state {
	const struct process *process;
	enum presence presence;
	int64_t matching_throws; /* since its last counters */
	struct recount *recount; /* only with a range */
};

struct replay_filter {
	const struct replay_options *options;
	struct interest interest;
	uint32_t passed_subjects; /* those that are both recorded and wanted */
	int64_t from, to;
	struct event_sink sink;
	VEC(struct process_state) processes; /* by process id, which the reader counts up from 1 */
	bool holds_some, selected_any;
};

struct replay_filter *replay_filter__new(const struct replay_options *options, int64_t from,
					 int64_t to, struct event_sink sink)
{
	struct replay_filter *filter = xcalloc(1, sizeof(*filter));

	*filter = (struct replay_filter){ options, options->interest, .from = from, .to = to,
					  .sink = sink };
	filter->interest.subjects |= options->later_subjects;
	filter->interest.stacks |= options->later_subjects;
	if (!filter->interest.subjects)
		filter->interest = (struct interest){ UINT32_MAX, UINT32_MAX };
	return filter;
}

void replay_filter__free(struct replay_filter *filter)
{
	if (!filter)
		return;
	vec_for_each(state, &filter->processes) {
		process__unref(state->process);
		recount__free(state->recount);
	}
	vec__free(&filter->processes);
	free(filter);
}

static bool wants(const struct replay_filter *filter, uint32_t subjects)
{
	return !subjects || subjects & filter->interest.subjects;
}

bool replay_filter__admits_kind(const struct replay_filter *filter, enum event_kind kind)
{
	return wants(filter, event_kind__subjects(kind));
}

/* The subject that a loss such as "gc" or "locks stacks" is about; 0 if it concerns every view. */
static uint32_t subject_of_loss(const char *what)
{
	for (int bit = 0; what && subject_names[bit]; bit++)
		if (text__starts_with(what, subject_names[bit]) &&
		    strchr(" ", what[strlen(subject_names[bit])]))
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

static bool keeps_stack(const struct replay_filter *filter, const struct event *event)
{
	uint32_t always = SUBJECT_CPU | SUBJECT_OFF_CPU | SUBJECT_THREADS | SUBJECT_PAUSES |
			  SUBJECTS_OF_LOOKS;
	uint32_t subjects = subjects_of(event);

	if (event->kind == EVENT_GC && gc_reason__is_induced(event->gc.reason))
		subjects |= SUBJECT_INDUCED_GC;
	return !subjects || event->kind == EVENT_THROWS ||
	       subjects & (filter->interest.stacks | always);
}

static bool type_matches(const struct replay_filter *filter, const struct event *event)
{
	const char *glob = filter->options->exception_type, *type;

	if (!glob || (event->kind != EVENT_EXCEPTION && event->kind != EVENT_THROWS))
		return true;
	type = event->kind == EVENT_THROWS ? event->throws.type : event->exception.type;
	return exception_type__matches(glob, type);
}

static bool in_range(const struct replay_filter *filter, const struct event *event)
{
	int64_t length = event->kind == EVENT_LOST ? MAX(event->lost.duration_ns, 0) : 0;

	return event->time + length >= filter->from && event->time < filter->to;
}

void replay_filter__send_as_is(const struct replay_filter *filter, const struct event *event)
{
	event_sink__send(&filter->sink, event);
}

static void announce(struct replay_filter *filter, struct process_state *state, int64_t time)
{
	struct event event = event__make(EVENT_PROCESS, MAX(time, filter->from), state->process);

	state->presence = ANNOUNCED;
	replay_filter__send_as_is(filter, &event);
}

void replay_filter__finish(struct replay_filter *filter)
{
	if (!filter->holds_some)
		return;
	filter->holds_some = false;
	vec_for_each(state, &filter->processes)
		if (state->presence == HELD)
			announce(filter, state, filter->from);
}

static struct process_state *state_of(struct replay_filter *filter, const struct process *process)
{
	struct process_state *state;

	while (filter->processes.count < process->id)
		vec__push(&filter->processes, (struct process_state){ 0 });
	state = &filter->processes.items[process->id - 1];
	if (!state->process)
		state->process = process__ref(process);
	return state;
}

static void see_process(struct replay_filter *filter, struct process_state *state, int64_t time)
{
	const struct selector *selector = filter->options->selector;

	if (state->presence == GONE || (state->presence == UNSELECTED && selector &&
					!selector__matches(selector, state->process)))
		return;
	filter->selected_any = true;
	if (time >= filter->to)
		return;
	if (!state->recount && (filter->from != INT64_MIN || filter->to != INT64_MAX))
		state->recount = recount__new(filter->from, filter->to, filter->passed_subjects,
					      filter->sink);
	if (time >= filter->from || state->presence == ANNOUNCED) {
		announce(filter, state, time);
	} else {
		state->presence = HELD;
		filter->holds_some = true;
	}
}

static void send_host(struct replay_filter *filter, struct event *event)
{
	event->time = MAX(event->time, filter->from);
	event->host.subjects = MAX(event->host.subjects, 0) & filter->interest.subjects;
	filter->passed_subjects = (uint32_t)event->host.subjects;
	event->host.stacks = MAX(event->host.stacks, 0) & filter->interest.stacks;
	if (filter->options->exception_type && !event->host.exception_type)
		event->host.exception_type = filter->options->exception_type;
	replay_filter__send_as_is(filter, event);
}

/* A live capture leaves the counters of other subjects unknown. */
static void narrow_counters(const struct replay_filter *filter, struct counters_event *counters)
{
	counters_for_each(field)
		if (!wants(filter, field->subjects))
			*counters__value(counters, field) = UNKNOWN;
}

static void send_narrowed(const struct replay_filter *filter, struct event *event)
{
	const struct replay_options *options = filter->options;
	char *texts = NULL;

	if (!keeps_stack(filter, event))
		event->stack = NULL;
	if (event->kind == EVENT_EXCEPTION && options->no_messages)
		event->exception.message = NULL;
	if (event->kind == EVENT_RUNTIME && options->no_messages) {
		texts = redact__runtime(&event->runtime);
	} else if (event->kind == EVENT_EXIT && !wants(filter, SUBJECT_EXCEPTIONS)) {
		event->exit.unhandled = event->exit.last_exceptions = NULL;
		event->exit.fail_fast_message = NULL;
		event->stack = NULL;
	} else if (event->kind == EVENT_EXIT && (options->no_messages || options->exception_type)) {
		texts = redact__exit(&event->exit, options);
	}
	replay_filter__send_as_is(filter, event);
	free(texts);
}

static void count_matching_throws(struct process_state *state, struct event *event)
{
	if (event->kind == EVENT_THROWS)
		state->matching_throws += MIN(MAX(event->throws.count, 0), UINT32_MAX);
	if (event->kind != EVENT_COUNTERS)
		return;
	if (event->counters.exception_count >= 0)
		event->counters.exception_count = state->matching_throws;
	state->matching_throws = 0;
}

/* False if @event goes no further. */
static bool see_process_event(struct replay_filter *filter, struct process_state *state,
			      struct event *event)
{
	bool inside = in_range(filter, event);

	if (state->presence != HELD && state->presence != ANNOUNCED)
		return false;
	if (event->kind == EVENT_EXIT && event->time < filter->to) {
		inside |= state->presence == ANNOUNCED;
		state->presence = GONE;
		return inside;
	}
	if (filter->options->exception_type)
		count_matching_throws(state, event);
	if (event->kind == EVENT_COUNTERS &&
	    event->time + MAX(event->counters.interval_ns, 0) >= filter->from)
		replay_filter__finish(filter);
	if (state->recount && recount__take(state->recount, event, inside))
		return false;
	return inside;
}

void replay_filter__send(struct replay_filter *filter, struct event *event)
{
	struct process_state *state = event->process ? state_of(filter, event->process) : NULL;

	if (event->kind == EVENT_HOST) {
		send_host(filter, event);
		return;
	}
	if (!wants(filter, subjects_of(event)) || !type_matches(filter, event))
		return;
	if (event->kind == EVENT_LOST && text__ends_with(event->lost.what ?: "", LOST_STACKS) &&
	    !keeps_stack(filter, event))
		return;
	if (in_range(filter, event))
		replay_filter__finish(filter);
	if (state && event->kind == EVENT_PROCESS) {
		see_process(filter, state, event->time);
		return;
	}
	if (event->kind == EVENT_COUNTERS)
		narrow_counters(filter, &event->counters);
	if (state ? see_process_event(filter, state, event) : in_range(filter, event))
		send_narrowed(filter, event);
}

bool replay_filter__selected_any(const struct replay_filter *filter)
{
	const struct selector *selector = filter->options->selector;

	return filter->selected_any || !selector || !selector->terms.count;
}
