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

/* The payload is valid JSON, so a string that starts also ends. */
char *redact__runtime(struct runtime_event *runtime)
{
	static const char key[] = "\"ExceptionMessage\":";
	const char *value = runtime->fields ? strstr(runtime->fields, key) : NULL, *end;
	char *fields;

	if (!value || value[strlen(key)] != '"')
		return NULL;
	value += strlen(key);
	for (end = value + 1; *end != '"';)
		end += *end == '\\' ? 2 : 1;
	fields = xasprintf("%.*snull%s", (int)(value - runtime->fields), runtime->fields, end + 1);
	runtime->fields = fields;
	return fields;
}
