/* What a nettrace stream says of one kind of event, and reading a payload by that. */
#pragma once

#include "base/cursor.h"
#include "base/vec.h"

struct event_type {
	char *provider;
	char *name; /* NULL for an event of the runtime that is not the thread pool's */
	/* Each is followed by its members, or by its element. */
	VEC(struct event_field {
		char *name;
		uint32_t code; /* a System.TypeCode */
		uint32_t descendants;
	})
	fields;
};

/* @metadata follows the metadata's id. Free @type even after false. */
bool event_type__read(struct event_type *type, struct cursor metadata);
void event_type__free(struct event_type *type);

/* A JSON object, to be freed; NULL if @payload does not fit. With @no_text, strings are null. */
char *event_type__decode(const struct event_type *type, struct cursor payload, bool no_text);
