#include "user/model/event_json.h"

#include "base/units.h"

void event_json__begin(struct json *json, const char *name, int64_t time,
		       const struct process *process)
{
	json__begin_object(json, NULL);
	json__string(json, "event", name);
	json__string(json, "time", units__rfc3339(time).text);
	if (process) {
		json__int(json, "pid", process->pid);
		json__string(json, "process", process->name);
	}
}

static const char *known(const char *text)
{
	return *text ? text : NULL;
}

void event_json__location(struct json *json, const char *key, const struct location *location)
{
	if (!location) {
		json__null(json, key);
		return;
	}
	json__begin_object(json, key);
	json__string(json, "file", known(location->file));
	event_json__count(json, "line", location->line ?: (int64_t)UNKNOWN);
	json__int(json, "il_offset", location->il_offset);
	json__string(json, "calls", known(location->calls));
	json__end_object(json);
}

static void write_lines(struct json *json, const char *stack_key, const struct stack *stack)
{
	char key[64];

	snprintf(key, sizeof(key), "%s_lines", stack_key);
	json__begin_array(json, key);
	for (size_t i = 0; i < stack->depth; i++)
		event_json__location(json, NULL, stack__location(stack, i));
	json__end_array(json);
}

void event_json__stack(struct json *json, const char *key, const struct stack *stack)
{
	if (!stack) {
		json__null(json, key);
		return;
	}
	json__begin_array(json, key);
	for (size_t i = 0; i < stack->depth; i++)
		json__string(json, NULL, stack->frames[i]->name);
	json__end_array(json);
	if (stack != stack->plain)
		write_lines(json, key, stack);
}

void event_json__count(struct json *json, const char *key, int64_t count)
{
	event_json__field(json, &(struct field){ key, FIELD_INT }, &count);
}

void event_json__ms(struct json *json, const char *key, int64_t ns)
{
	event_json__field(json, &(struct field){ key, FIELD_MS }, &ns);
}

void event_json__field(struct json *json, const struct field *field, const void *record)
{
	int64_t number = field__is_number(field) ? *field__number(field, record) : 0;

	if (number < 0) {
		json__null(json, field->name);
		return;
	}
	switch (field->type) {
	case FIELD_INT:
		json__int(json, field->name, number);
		break;
	case FIELD_MS:
		json__fixed(json, field->name, number, 6);
		break;
	case FIELD_US:
		json__fixed(json, field->name, number, 3);
		break;
	case FIELD_TIME:
		json__string(json, field->name, units__rfc3339(number).text);
		break;
	case FIELD_BOOL:
		json__bool(json, field->name, number);
		break;
	case FIELD_ENUM:
		json__string(json, field->name, enum__name(field->names, number));
		break;
	case FIELD_TEXT:
		json__string(json, field->name, *field__text(field, record));
		break;
	case FIELD_JSON:
		json__raw(json, field->name, *field__text(field, record));
		break;
	case FIELD_STACK:
		event_json__stack(json, field->name, *field__stack(field, record));
		break;
	}
}

void event_json__print(FILE *out, const struct event *event)
{
	const struct schema *schema = event__schema(event->kind);
	struct json json = { .out = out };

	event_json__begin(&json, schema->name, event->time, event->process);
	schema_for_each(field, schema)
		event_json__field(&json, field, event__record(event));
	json__end_line(&json);
}
