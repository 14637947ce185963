#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "user/capture/aot_crash.h"
#include "user/capture/sample.h"
#include "user/capture/throw_counts.h"
#include "user/capture/throw_storms.h"
#include "user/capture/trace_calls.h"
#include "user/capture/tracer.h"
#include "user/stack/managed_names.h"
#include "user/stack/unwinder.h"

/* The runtime prints a stack, and may write a dump, before it aborts for a fault. */
#define FAULT_TO_ABORT_NS (10 * NS_PER_SEC)
/* Under load, many requests fail alike between a first throw and the rethrow that is fatal. */
#define THROWS_KEPT 256
#define THROWS_AT_EXIT 5
/* What the runtime gives for an exception that has no message of its own. */
#define NO_MESSAGE "NULL"

struct kept_throw {
	struct event *event;
	const struct frame *leaf;
};

/* What a process threw last, in case that is why it ends. */
struct throw_log {
	struct kept_throw latest[THROWS_KEPT];
	size_t count;
	struct event *unhandled;
	const struct stack *abort_stack; /* or that of the fault that ended it */
	bool has_aborted, has_failed_fast;
	struct wire_fault fault;
	char *fail_fast_message;
};

static void plan_exceptions(struct probe_plan *plan)
{
	/* At a higher level the runtime would also format a method name for every catch. */
	plan->needs = (struct switch_needs){ KEYWORD_EXCEPTION, LEVEL_ERROR };
	probe_plan__add(plan, "ExceptionThrown_V1", PROBE_THROW);
	if (probe_plan__has(plan, USDT_FAIL_FAST)) {
		probe_plan__add(plan, USDT_FAIL_FAST, PROBE_FAIL_FAST);
		return;
	}
	for (int i = 0; i < USDT_FAIL_FAST_OVERLOADS; i++) {
		char name[USDT_NAME_SIZE];

		snprintf(name, sizeof(name), USDT_FAIL_FAST "%d", i);
		if (probe_plan__has(plan, name))
			probe_plan__add(plan, name, PROBE_FAIL_FAST_STRING);
	}
}

static struct throw_log *log_of(struct target *target)
{
	if (!target->throws)
		target->throws = xcalloc(1, sizeof(*target->throws));
	return target->throws;
}

/* The one thrown @age throws before the latest, or NULL. */
static const struct kept_throw *recall(const struct throw_log *log, size_t age)
{
	return age < MIN(log->count, THROWS_KEPT)
		       ? &log->latest[(log->count - 1 - age) % THROWS_KEPT]
		       : NULL;
}

static void remember(struct throw_log *log, const struct event *event, const struct frame *leaf)
{
	struct kept_throw *kept = &log->latest[log->count++ % THROWS_KEPT];

	event__free(kept->event);
	frame__unref(kept->leaf);
	*kept = (struct kept_throw){ event__clone(event), frame__ref(leaf) };
}

/* That tells whether the method now at an address is the one that threw. */
static void count_gcs_at_throws(struct target *target)
{
	if (!target->clr || clr_runtime__open(target->clr, CLR_HEAP))
		return;
	target->wire->foreground_gcs = target->clr->gc.foreground_counts;
	target->wire->gc_index = target->clr->gc.index;
}

static void on_throw(struct target *target, const struct wire_throw *record)
{
	struct throw_site *site = throw_counts__site(target, &record->key, record->type);
	const char *message =
		target->capture->options->no_messages ? NULL : RECORD_TEXT(record->message);
	struct throw_site own = { 0 };
	const struct throw_site *known;
	struct event event;

	if (!site->is_wanted)
		return;
	if (record->gcs_begun < 0)
		count_gcs_at_throws(target); /* if the runtime was still starting */
	else
		managed_names__note_gcs(target__names(target), record->gcs_begun,
					(int64_t)record->header.time);
	event = target__event_of(target, EVENT_EXCEPTION, &record->header);
	if (event.stack) {
		own = throw_site__read(event.stack);
		throw_counts__locate(target, site, record, event.stack);
	} else {
		throw_site__confirm(site, record);
	}

	known = site->leaf && (!site->has_changed || site->confirmed == record->ordinal) ? site
											 : &own;
	event.exception = (struct exception_event){
		.type = site->type,
		.message = text__equal(message, NO_MESSAGE) ? NULL : message,
		.rethrow = site->is_rethrow || own.is_rethrow,
		.hresult = (int64_t)record->hresult,
		.site = known->blamed ? known->blamed->name : NULL,
	};
	remember(log_of(target), &event, known->leaf);
	if (!(target->wire->stacks & 1u << STREAM_EXCEPTIONS)) {
		stack__unref(event.stack);
		event.stack = NULL;
	}
	target__send(target, &event);
	throw_site__release(&own);
}

/* A catch would have unwound the frame that threw, so if that is on top, nothing caught it. */
static bool is_still_thrown(const struct kept_throw *kept, const struct frame *top)
{
	/* With no names for the runtime's dispatcher, the frame that threw lies below that. */
	return kept->leaf == top || (kept->leaf && kept->leaf->kind == FRAME_UNKNOWN &&
				     stack__holds(kept->event->stack, top));
}

static void on_abort(struct target *target, const struct wire_abort *record)
{
	struct throw_log *log = log_of(target);
	const struct kept_throw *kept;

	log->has_aborted = true;
	/* The runtime's handler raises the signal again, from further inside itself. */
	if (log->abort_stack)
		return;
	/* A fault that became an exception is over. */
	if (record->last_fault.time > record->last_throw &&
	    !throw_storms__rested_since(target, (int64_t)record->last_fault.time) &&
	    record->header.time - record->last_fault.time < FAULT_TO_ABORT_NS)
		log->fault = record->last_fault;
	managed_names__note_images(target__names(target));
	log->abort_stack = target__event_of(target, EVENT_EXIT, &record->header).stack;
	/* One unknown frame looks like another, so the stack alone would not rule out FailFast. */
	if (log->has_failed_fast || throw_storms__rested_since(target, (int64_t)record->last_throw))
		return;
	for (size_t age = 0; log->abort_stack && (kept = recall(log, age)); age++) {
		if (kept->event->time !=
			    (int64_t)record->last_throw + target->capture->wall_offset ||
		    !is_still_thrown(kept, log->abort_stack->frames[0]))
			continue;
		log->unhandled = event__clone(kept->event);
		if (kept->leaf != log->abort_stack->frames[0]) {
			stack__unref(log->unhandled->stack);
			log->unhandled->stack = NULL;
		}
		break;
	}
}

/* Unlike a probe's, its native frames are the news. */
static void on_fault(struct target *target, const struct wire_abort *record)
{
	struct throw_log *log = log_of(target);
	struct stack_snapshot snapshot;

	/* In PID 1, which its own SIGABRT does not end, abort goes on to cause a fault. */
	if (log->has_aborted || log->fault.time)
		return;
	log->fault = record->last_fault;
	managed_names__note_images(target__names(target));
	if (record__snapshot(&record->header, &snapshot))
		log->abort_stack = unwinder__walk(target__unwinder(target), &snapshot);
}

static void on_fail_fast(struct target *target, const struct wire_fail_fast *record)
{
	struct throw_log *log = log_of(target);

	if (!log->has_failed_fast && record->message[0])
		log->fail_fast_message = xstrdup(RECORD_TEXT(record->message));
	log->has_failed_fast = true;
}

static void on_exception_record(struct target *target, const struct wire_header *record)
{
	if (target__is_native_aot(target)) {
		aot_crash__note(target, record);
	} else if (record->type == RECORD_THROW) {
		calls__thrown(target, record);
		on_throw(target, (const void *)record);
	} else if (record->type == RECORD_FAULT) {
		on_fault(target, (const void *)record);
	} else if (record->type == RECORD_FAIL_FAST) {
		on_fail_fast(target, (const void *)record);
	} else {
		on_abort(target, (const void *)record);
	}
}

static void write_latest(const struct throw_log *log, FILE *out)
{
	struct json json = { .out = out };

	json__begin_array(&json, NULL);
	for (size_t age = THROWS_AT_EXIT; log && age--;) {
		const struct kept_throw *kept = recall(log, age);
		const struct event *thrown = kept ? kept->event : NULL;

		if (!thrown)
			continue;
		json__begin_object(&json, NULL);
		json__string(&json, "time", units__rfc3339(thrown->time).text);
		json__int(&json, "tid", thrown->tid);
		json__string(&json, "type", thrown->exception.type);
		json__string(&json, "message", thrown->exception.message);
		json__string(&json, "site", thrown->exception.site);
		json__end_object(&json);
	}
	json__end_array(&json);
}

/* An await throws an exception again from where it is, which says little about the cause. */
static const struct stack *first_stack_of(const struct throw_log *log, const struct event *thrown)
{
	const struct kept_throw *kept;

	for (size_t age = 0; thrown->exception.rethrow && (kept = recall(log, age)); age++) {
		const struct event *earlier = kept->event;

		if (!earlier->exception.rethrow && earlier->stack && earlier->time < thrown->time &&
		    text__equal(earlier->exception.type, thrown->exception.type) &&
		    text__equal(earlier->exception.message, thrown->exception.message))
			return earlier->stack;
	}
	return thrown->stack;
}

char *exceptions__explain_exit(const struct target *target, struct event *exit)
{
	const struct throw_log *log = target->throws;
	const struct event *unhandled = log ? log->unhandled : NULL;
	const struct kept_throw *last = log ? recall(log, 0) : NULL;
	bool may_have_missed_last =
		last && !unhandled &&
		throw_storms__rested_since(target,
					   last->event->time - target->capture->wall_offset);
	size_t size = 0, unhandled_at;
	char *text = NULL;
	FILE *out;

	aot_crash__explain(target, exit);
	if (!(target->ever_live & SUBJECT_EXCEPTIONS))
		return NULL;
	out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	write_latest(log, out);
	fputc('\0', out);
	unhandled_at = ftell(out);
	if (unhandled)
		fprintf(out, "%s%s%s", unhandled->exception.type,
			unhandled->exception.message ? ": " : "",
			unhandled->exception.message ?: "");
	fclose(out);

	exit->exit.last_exceptions = may_have_missed_last ? NULL : text;
	exit->exit.unhandled = unhandled ? text + unhandled_at : NULL;
	exit->exit.aborted = log && log->has_aborted;
	exit_event__set_fault(&exit->exit, log ? &log->fault : &(struct wire_fault){ 0 });
	if (may_have_missed_last && log->has_aborted && !log->fault.time)
		exit->exit.faulted = UNKNOWN;
	exit->exit.failed_fast = log && log->has_failed_fast;
	exit->exit.fail_fast_message = log ? log->fail_fast_message : NULL;
	if (unhandled)
		exit->stack = stack__ref(first_stack_of(log, unhandled) ?: log->abort_stack);
	else if (log && (log->abort_stack || !log->fault.time))
		exit->stack = stack__ref(log->abort_stack
						 ?: last && !may_have_missed_last
						    ? first_stack_of(log, last->event)
						    : NULL);
	return text;
}

/* Its libraries cannot be opened once it has crashed, and no throw opens them before. */
static void on_turned(struct target *target, bool on)
{
	throw_storms__turned(target, on);
	if (on)
		count_gcs_at_throws(target);
	if (on && target__is_native_aot(target))
		target__prepare_to_unwind(target);
}

static void read_counts(struct capture *capture)
{
	if ((capture->options->interest.subjects | capture->options->later_subjects) &
	    SUBJECT_EXCEPTIONS)
		throw_counts__read(capture);
}

static void count_exceptions(struct target *target, const struct wire_totals *change,
			     struct counters_event *counters)
{
	counters->exception_count =
		throw_counts__estimate(target, throw_storms__count(target, change->throws));
	counters->exception_count += throw_counts__send(target, (int64_t)change->throws_unsorted);
}

static void forget_exceptions(struct target *target)
{
	struct throw_log *log = target->throws;

	throw_counts__forget(target);
	throw_storms__forget(target);
	aot_crash__forget(target);
	if (!log)
		return;
	for (size_t i = 0; i < THROWS_KEPT; i++) {
		event__free(log->latest[i].event);
		frame__unref(log->latest[i].leaf);
	}
	event__free(log->unhandled);
	stack__unref(log->abort_stack);
	free(log->fail_fast_message);
	free(log);
}

const struct tracer exception_tracer = {
	.subject = SUBJECT_EXCEPTIONS,
	.also_serves = SUBJECT_CALLS,
	.what = "exceptions",
	.uprobe = "on_throw",
	.plan = plan_exceptions,
	.programs = (const char *const[]){ "on_abort", NULL },
	.turned = on_turned,
	.record = on_exception_record,
	.poll = throw_storms__poll,
	.second = read_counts,
	.count = count_exceptions,
	.forget = forget_exceptions,
};
