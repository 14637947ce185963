#include "user/model/schema.h"

#include <stdlib.h>

#include "base/text.h"
#include "user/model/stack.h"

const char *enum__name(const char *const *names, int64_t value)
{
	for (int64_t i = 0; names[i]; i++)
		if (i == value)
			return names[i];
	return NULL;
}

int64_t enum__value(const char *const *names, const char *name)
{
	for (int64_t i = 0; names[i]; i++)
		if (text__equal(names[i], name))
			return i;
	return UNKNOWN;
}

void schema__clear(const struct schema *schema, void *record)
{
	schema_for_each(field, schema) {
		if (field__is_number(field))
			*field__number(field, record) = UNKNOWN;
		else if (field->type == FIELD_STACK)
			*field__stack(field, record) = NULL;
		else
			*field__text(field, record) = NULL;
	}
}

void schema__own(const struct schema *schema, void *record)
{
	schema_for_each(field, schema) {
		if (field->type == FIELD_STACK)
			stack__ref(*field__stack(field, record));
		else if (!field__is_number(field))
			*field__text(field, record) = xstrdup(*field__text(field, record));
	}
}

void schema__release(const struct schema *schema, void *record)
{
	schema_for_each(field, schema) {
		if (field->type == FIELD_STACK)
			stack__unref(*field__stack(field, record));
		else if (!field__is_number(field))
			free((char *)*field__text(field, record));
	}
}
