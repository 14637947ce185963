#include "user/store/redact.h"

#include <jansson.h>

#include "base/json.h"
#include "base/text.h"

static void write_exception(struct json *json, json_t *exception, bool no_messages)
{
	const char *key;
	json_t *value;

	json__begin_object(json, NULL);
	json_object_foreach(exception, key, value) {
		if (json_is_integer(value))
			json__int(json, key, json_integer_value(value));
		else if (no_messages && text__equal(key, "message"))
			json__null(json, key);
		else
			json__string(json, key, json_string_value(value));
	}
	json__end_object(json);
}

static void write_exceptions(FILE *out, const char *encoded, const struct replay_options *options)
{
	json_t *list = json_loads(encoded ?: "", 0, NULL);
	struct json json = { .out = out };

	json__begin_array(&json, NULL);
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *exception = json_array_get(list, i);
		const char *type = json_string_value(json_object_get(exception, "type"));

		if (exception_type__matches(options->exception_type, type))
			write_exception(&json, exception, options->no_messages);
	}
	json__end_array(&json);
	json_decref(list);
}

char *redact__exit(struct exit_event *exit, const struct replay_options *options)
{
	const char *unhandled = exit->unhandled;
	char *texts = NULL;
	size_t size, type_at;
	FILE *out = open_memstream(&texts, &size);

	if (options->no_messages)
		exit->fail_fast_message = NULL;
	if (!out) {
		exit->last_exceptions = exit->unhandled = NULL;
		return NULL;
	}
	write_exceptions(out, exit->last_exceptions, options);
	fputc('\0', out);
	type_at = ftell(out);
	if (unhandled) /* TYPE: MESSAGE */
		fwrite(unhandled, 1, strcspn(unhandled, ":"), out);
	fclose(out);

	if (exit->last_exceptions)
		exit->last_exceptions = texts;
	if (unhandled && options->no_messages)
		exit->unhandled = texts + type_at;
	return texts;
}

/* The payload is valid JSON, so a string that starts also ends. Returns its last quote. */
static const char *end_of_string(const char *quote)
{
	for (quote++; *quote != '"';)
		quote += *quote == '\\' ? 2 : 1;
	return quote;
}

/* Any string of an EventSource may be a message. */
static char *without_strings(const char *fields)
{
	char *redacted = xcalloc(2 * strlen(fields) + 1, 1), *out = redacted;

	for (const char *end; *fields; fields = end + 1) {
		end = *fields == '"' ? end_of_string(fields) : fields;
		if (end > fields && end[1 + strspn(end + 1, " \t\r\n")] != ':')
			out = stpcpy(out, "null");
		else
			out = mempcpy(out, fields, end + 1 - fields);
	}
	return redacted;
}

char *redact__runtime(struct runtime_event *runtime)
{
	static const char key[] = "\"ExceptionMessage\":";
	const char *value = runtime->fields ? strstr(runtime->fields, key) : NULL, *end;
	char *fields;

	if (runtime->fields && !runtime_event__is_native(runtime)) {
		runtime->fields = fields = without_strings(runtime->fields);
		return fields;
	}
	if (!value || value[strlen(key)] != '"')
		return NULL;
	value += strlen(key);
	end = end_of_string(value);
	fields = xasprintf("%.*snull%s", (int)(value - runtime->fields), runtime->fields, end + 1);
	runtime->fields = fields;
	return fields;
}
