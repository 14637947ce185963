/* The bytes of simple values, as .NET would write them. The caller frees each result. */
#pragma once

#include "clr/metadata/signature.h"

/* What goes between the quotes. Its escapes are those that C# and JSON share. */
char *literal__string(const uint16_t *units, size_t count);
/* @value is widened as by element_type__widen(). Not for a Boolean or a character. */
char *literal__number(enum element_type element, int64_t value);
/* The member of the enum at @type_row that has @value, or its members that make that up. */
char *literal__enum(const struct metadata *metadata, uint32_t type_row, enum element_type element,
		    int64_t value);

/* These take the struct's own bytes, and give NULL for ones that it cannot have. */
char *literal__decimal(struct cursor bytes);   /* 19.90 */
char *literal__date_time(struct cursor bytes); /* 2026-01-31T09:30:00.1230000Z */
char *literal__time_span(struct cursor bytes); /* 1.02:03:04.5000000 */
char *literal__guid(struct cursor bytes);
