/* A value as lines for a terminal, or as JSON. */
#pragma once

#include "base/json.h"
#include "clr/heap/values/value.h"

/* Prints "@name = ...", and a line for each of its fields and elements. */
void value__print(FILE *out, const char *name, const struct value *value);
/* Adds its members to an object that is open. */
void value__add_json(struct json *json, const struct value *value);
