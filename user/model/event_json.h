#pragma once

#include "base/json.h"
#include "user/model/event.h"

/* Opens a line with event, time and, unless @process is NULL, pid and process. */
void event_json__begin(struct json *json, const char *name, int64_t time,
		       const struct process *process);
void event_json__field(struct json *json, const struct field *field, const void *record);
void event_json__location(struct json *json, const char *key, const struct location *location);
/* If it has locations, they follow as KEY_lines. */
void event_json__stack(struct json *json, const char *key, const struct stack *stack);
/* These two write null for UNKNOWN. */
void event_json__count(struct json *json, const char *key, int64_t count);
void event_json__ms(struct json *json, const char *key, int64_t ns);
/* The whole line. */
void event_json__print(FILE *out, const struct event *event);
