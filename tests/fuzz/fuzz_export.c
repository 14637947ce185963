/* Any events that a recording can hold, through every writer. What is JSON must parse. */
#include <jansson.h>

#include "base/cursor.h"
#include "tests/fuzz/fuzz.h"
#include "user/export/comparison.h"
#include "user/export/format.h"
#include "user/export/report.h"

#define PROCESSES 3
#define EVENT_LIMIT 64
#define TIME_ORIGIN (1LL << 60)

typedef VEC(struct event *) events;

/* As large as the reader of recordings lets it be. */
static int64_t take_number(struct cursor *input, const struct field *field)
{
	int64_t number = (int64_t)(cursor__u8(input) * 0x0101010101010101ULL >> 1);

	number = (number >> cursor__u8(input) % 64) - 1;
	if (field->type == FIELD_BOOL)
		return MIN(number, 1);
	if (field->type == FIELD_ENUM)
		return enum__name(field->names, number) ? number : UNKNOWN;
	if (!strcmp(field->name, "generation"))
		return MIN(number, 2);
	return field->type == FIELD_INT ? number : MIN(number, INT64_MAX / 16);
}

static struct event *take_event(struct cursor *input, enum event_kind kind, struct process *process)
{
	int64_t time = TIME_ORIGIN + (int64_t)(int16_t)cursor__u16(input) * (1 << 24);
	struct event event = event__make(kind, time, kind == EVENT_HOST ? NULL : process);
	const char *text = cursor__string(input);
	const struct frame *frame = frame__intern(cursor__u8(input) % FRAME_TYPE, text ?: "", text);
	const struct stack *stack =
		stack__intern((const struct frame *[]){ frame, frame }, cursor__u8(input) % 3);
	struct event *copy;

	schema_for_each(field, event__schema(kind)) {
		if (kind == EVENT_PROCESS)
			break;
		if (field__is_number(field))
			*field__number(field, &event) = take_number(input, field);
		else if (field->type == FIELD_STACK)
			*field__stack(field, &event) = stack;
		else if (field->type == FIELD_TEXT && cursor__u8(input))
			*field__text(field, &event) = text;
	}
	copy = event__clone(&event);
	stack__unref(stack);
	frame__unref(frame);
	return copy;
}

static void check_json(const char *text)
{
	json_t *parsed = json_loads(text, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);

	fuzz__check(parsed);
	json_decref(parsed);
}

static void write_report(const events *all, FILE *out)
{
	struct report *report = report__new("title", false, false);

	vec_for_each(event, all)
		report__handle(report, *event);
	report__write(report, out);
	report__free(report);
}

static void write_comparison(const events *all, FILE *out)
{
	struct comparison *comparison = comparison__new("before", "after", true);

	vec_for_each(event, all) {
		comparison__handle(comparison, SIDE_BEFORE, *event);
		if ((event - all->items) % 2 == 0)
			comparison__handle(comparison, SIDE_AFTER, *event);
	}
	comparison__write(comparison, out);
	comparison__print(comparison, out);
	comparison__free(comparison);
}

static void write_events(const events *all, const struct event_format *format, FILE *out)
{
	void *writer = format->begin(out, UINT64_MAX);

	vec_for_each(event, all)
		format->handle(writer, *event);
	format->end(writer);
}

static void write_others(const events *all, FILE *out)
{
	struct profile *profile = profile__new(
		(struct profile_options){ all->count % PROFILE_KIND_COUNT, .stack_limit = 6 });

	write_events(all, &perfetto_format, out);
	write_events(all, &csv_format, out);
	vec_for_each(event, all)
		profile__handle(profile, *event);
	for (const struct profile_format *format = profile_formats; format->name; format++)
		if (!format->binary)
			format->write(profile, out);
	profile__free(profile);
}

/* The JSON starts after @before. */
static void check_output(const events *all, void (*write)(const events *, FILE *),
			 const char *before)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	write(all, out);
	fclose(out);
	fuzz__check(!memchr(text, '\033', size));
	check_json(strstr(text, before) + strlen(before));
	free(text);
}

static void write_nettrace(const events *all)
{
	FILE *out = fopen("/dev/null", "we");
	void *writer = nettrace_format.begin(out, UINT64_MAX);
	const struct process *chosen = NULL;

	vec_for_each(event, all) {
		chosen = chosen ?: (*event)->process;
		if (!(*event)->process || (*event)->process == chosen)
			nettrace_format.handle(writer, *event);
	}
	fuzz__check(!nettrace_format.end(writer) == !!chosen);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char page_data[] = "type=\"application/json\">";
	struct cursor input = cursor__over(data, size);
	struct process *processes[PROCESSES];
	events all = {};

	vec__push(&all, take_event(&input, EVENT_HOST, NULL));
	for (int i = 0; i < PROCESSES; i++) {
		processes[i] = process__new(i + 1, 1 + i / 2, cursor__string(&input) ?: "app");
		vec__push(&all, take_event(&input, EVENT_PROCESS, processes[i]));
	}
	while (cursor__left(&input) && all.count < EVENT_LIMIT) {
		uint8_t choice = cursor__u8(&input);

		vec__push(&all, take_event(&input, 1 + choice % (EVENT_KIND_COUNT - 1),
					   processes[choice / EVENT_KIND_COUNT % PROCESSES]));
	}
	check_output(&all, write_report, page_data);
	check_output(&all, write_comparison, page_data);
	check_output(&all, write_others, "");
	write_nettrace(&all);

	vec_for_each(event, &all)
		event__free(*event);
	vec__free(&all);
	for (int i = 0; i < PROCESSES; i++)
		process__unref(processes[i]);
	return 0;
}
