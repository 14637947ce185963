/* Writes JSON to a stream. @key is NULL inside an array and at the top. */
#pragma once

#include <stdio.h>

#include "base/util.h"

struct json {
	FILE *out;
	bool needs_comma;
};

void json__begin_object(struct json *json, const char *key);
void json__end_object(struct json *json);
void json__begin_array(struct json *json, const char *key);
void json__end_array(struct json *json);
/* Ends the top object and its line. */
void json__end_line(struct json *json);

/* NULL is null. The result is valid UTF-8, safe on a terminal and inside a <script> element. */
void json__string(struct json *json, const char *key, const char *text);
void json__int(struct json *json, const char *key, int64_t value);
/* Writes @value / 10^@decimals exactly. */
void json__fixed(struct json *json, const char *key, int64_t value, int decimals);
/* Infinities and NaN are null. */
void json__double(struct json *json, const char *key, double value);
void json__bool(struct json *json, const char *key, bool value);
void json__null(struct json *json, const char *key);
/* @encoded is JSON already. NULL is null. */
void json__raw(struct json *json, const char *key, const char *encoded);
