#include "user/analyze/trigger.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/model/selector.h"

enum operand {
	OPERAND_NONE,
	OPERAND_TIME,
	OPERAND_SIZE,
	OPERAND_RATE,
	OPERAND_GLOB,
	OPERAND_KIND,
};

struct condition_type {
	const char *name;
	enum operand operand;
	uint32_t subjects;
	/* NULL for a condition on findings. */
	bool (*is_met)(const struct condition *condition, const struct event *event);
};

static bool long_pause(const struct condition *condition, const struct event *event)
{
	struct time_span pauses[2];
	size_t count = event->kind == EVENT_GC ? gc_event__pauses(event, pauses) : 0;

	for (size_t i = 0; i < count; i++)
		if (pauses[i].duration_ns > condition->number)
			return true;
	return false;
}

static bool long_suspension(const struct condition *condition, const struct event *event)
{
	return event->kind == EVENT_GC && event->gc.suspend_ns > condition->number;
}

static bool long_lock_wait(const struct condition *condition, const struct event *event)
{
	return event->kind == EVENT_LOCK && event->lock.wait_ns > condition->number;
}

static bool large_heap(const struct condition *condition, const struct event *event)
{
	return event->kind == EVENT_GC && event->gc.heap_after_bytes > condition->number;
}

static bool large_rss(const struct condition *condition, const struct event *event)
{
	return event->kind == EVENT_COUNTERS && event->counters.rss_bytes > condition->number;
}

static bool many_exceptions(const struct condition *condition, const struct event *event)
{
	double seconds;

	if (event->kind != EVENT_COUNTERS)
		return false;
	/* A short last interval counts as a second, or two throws in it would look like a storm. */
	seconds = (double)MAX(event->counters.interval_ns, NS_PER_SEC) / NS_PER_SEC;
	return (double)event->counters.exception_count > (double)condition->number * seconds;
}

/* Single throws can be sampled, so the exact counts are looked at too. */
static const char *thrown_type(const struct event *event)
{
	if (event->kind == EVENT_EXCEPTION)
		return event->exception.type;
	return event->kind == EVENT_THROWS ? event->throws.type : NULL;
}

static bool exception_of_type(const struct condition *condition, const struct event *event)
{
	const char *type = thrown_type(event);

	return type && exception_type__matches(condition->pattern, type);
}

static bool exited(const struct condition *condition UNUSED, const struct event *event)
{
	return event->kind == EVENT_EXIT && event->exit.exec <= 0;
}

static bool crashed(const struct condition *condition, const struct event *event)
{
	return exited(condition, event) && ending__is_crash(ending__of(&event->exit));
}

static bool out_of_memory(const struct condition *condition, const struct event *event)
{
	return (exited(condition, event) && event->exit.oom_killed > 0) ||
	       text__equal(thrown_type(event), OUT_OF_MEMORY_EXCEPTION);
}

static const struct condition_type types[] = {
	{ "pause", OPERAND_TIME, SUBJECT_GC, long_pause },
	{ "suspend", OPERAND_TIME, SUBJECT_GC, long_suspension },
	{ "lock", OPERAND_TIME, SUBJECT_LOCKS, long_lock_wait },
	{ "heap", OPERAND_SIZE, SUBJECT_GC, large_heap },
	{ "rss", OPERAND_SIZE, SUBJECT_USAGE, large_rss },
	{ "exceptions", OPERAND_RATE, SUBJECT_EXCEPTIONS, many_exceptions },
	{ "exception", OPERAND_GLOB, SUBJECT_EXCEPTIONS, exception_of_type },
	{ "crash", OPERAND_NONE, SUBJECT_EXCEPTIONS, crashed },
	{ "oom", OPERAND_NONE, SUBJECT_EXCEPTIONS, out_of_memory },
	{ "exit", OPERAND_NONE, 0, exited },
	{ "finding", OPERAND_KIND },
};

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

/* The text after ">" or ">=". Without either, "", which does not parse as an amount. */
static const char *after_comparison(const char *text)
{
	return *text == '>' ? skip_spaces(text + 1 + (text[1] == '=')) : "";
}

static const char *after_colon(const char *text)
{
	return *text == ':' || *text == '=' ? skip_spaces(text + 1) : "";
}

static int parse_rate(const char *text, int64_t *rate)
{
	char *number = xstrndup(text, strlen(text) - (text__ends_with(text, "/s") ? 2 : 0));
	int err = units__parse_int(number, 0, INT32_MAX, rate);

	free(number);
	return err;
}

static const char *parse_operand(struct condition *condition, const char *text)
{
	switch (condition->type->operand) {
	case OPERAND_TIME:
		/* A bare number is seconds elsewhere, and nobody means that here. */
		if (units__parse_duration(after_comparison(text), 0, &condition->number))
			return "expected '>' and a time with its unit, quoted, as in 'pause>200ms'";
		return NULL;
	case OPERAND_SIZE:
		if (units__parse_bytes(after_comparison(text), &condition->number))
			return "expected '>' and a size, quoted, as in 'heap>2GB'";
		return NULL;
	case OPERAND_RATE:
		if (parse_rate(after_comparison(text), &condition->number))
			return "expected '>' and a rate, quoted, as in 'exceptions>100/s'";
		return NULL;
	case OPERAND_GLOB:
		condition->pattern = *text ? after_colon(text) : "*";
		return *condition->pattern ? NULL : "expected a type, as in 'exception:*Timeout*'";
	case OPERAND_KIND:
		condition->number = enum__value(finding_kind_names, after_colon(text));
		if (*text && condition->number == UNKNOWN)
			return "no such kind of finding; 'clrbpf triage --help' lists them";
		return NULL;
	default:
		return *text ? "crash, oom and exit take no value" : NULL;
	}
}

static const char *parse_condition(struct condition *condition)
{
	const char *text = condition->text;
	size_t length = 0;

	while (isalpha((unsigned char)text[length]))
		length++;
	for (const struct condition_type *type = types; type < types + ARRAY_SIZE(types); type++) {
		if (strlen(type->name) == length && !strncasecmp(type->name, text, length)) {
			condition->type = type;
			return parse_operand(condition, skip_spaces(text + length));
		}
	}
	return "expected " TRIGGER_SYNTAX ", joined by '|'";
}

const char *trigger__add(struct trigger *trigger, const char *text)
{
	do {
		const char *start = skip_spaces(text), *problem;
		size_t length = strcspn(start, "|,");
		struct condition condition = { 0 };

		text = start + length;
		while (length && isspace((unsigned char)start[length - 1]))
			length--;
		condition.text = xstrndup(start, length);
		problem = parse_condition(&condition);
		if (problem) {
			free(condition.text);
			return problem;
		}
		vec__push(&trigger->conditions, condition);
	} while (*text++);
	return NULL;
}

void trigger__free(struct trigger *trigger)
{
	vec_for_each(condition, &trigger->conditions)
		free(condition->text);
	vec__free(&trigger->conditions);
}

uint32_t trigger__subjects(const struct trigger *trigger)
{
	uint32_t subjects = 0;

	vec_for_each(condition, &trigger->conditions)
		subjects |= condition->type->subjects;
	return subjects;
}

bool trigger__wants_findings(const struct trigger *trigger)
{
	vec_for_each(condition, &trigger->conditions)
		if (!condition->type->is_met)
			return true;
	return false;
}

bool trigger__wants_every_throw(const struct trigger *trigger)
{
	vec_for_each(condition, &trigger->conditions)
		if (condition->type->is_met == exception_of_type)
			return true;
	return false;
}

const char *trigger__match_event(const struct trigger *trigger, const struct event *event)
{
	vec_for_each(condition, &trigger->conditions)
		if (condition->type->is_met && condition->type->is_met(condition, event))
			return condition->text;
	return NULL;
}

const char *trigger__match_finding(const struct trigger *trigger, enum finding_kind kind)
{
	vec_for_each(condition, &trigger->conditions)
		if (!condition->type->is_met &&
		    (condition->number == UNKNOWN || condition->number == kind))
			return condition->text;
	return NULL;
}
