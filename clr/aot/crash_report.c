#include "clr/aot/crash_report.h"

#include <jansson.h>
#include <string.h>

#define REASON_UNHANDLED 1
#define REASON_FAIL_FAST 2

/* Numbers are strings too. NULL if it is missing or empty. */
static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text && *text ? text : NULL;
}

static uint64_t number_of(const json_t *object, const char *key)
{
	return strtoull(text_of(object, key) ?: "", NULL, 0);
}

static void read_exception(struct aot_crash_report *report, const json_t *exception)
{
	const char *type = text_of(exception, "type"), *message = text_of(exception, "message");
	const json_t *stack = json_object_get(exception, "stack");

	report->unhandled = type && message ? xasprintf("%s: %s", type, message) : xstrdup(type);
	for (size_t i = 0; i < json_array_size(stack); i++)
		vec__push(&report->calls, number_of(json_array_get(stack, i), "ip"));
}

void aot_crash_report__parse(struct aot_crash_report *report, const char *buffer, size_t size)
{
	json_t *root = json_loadb(buffer, strnlen(buffer, size), JSON_DISABLE_EOF_CHECK, NULL);

	*report = (struct aot_crash_report){ number_of(root, "reason") == REASON_FAIL_FAST };
	if (report->failed_fast)
		report->message = xstrdup(text_of(root, "message"));
	if (number_of(root, "reason") == REASON_UNHANDLED)
		read_exception(report, json_object_get(root, "exception"));
	json_decref(root);
}

void aot_crash_report__free(struct aot_crash_report *report)
{
	free(report->message);
	free(report->unhandled);
	vec__free(&report->calls);
}
