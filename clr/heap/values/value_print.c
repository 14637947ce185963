#include "clr/heap/values/value_print.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

#define INLINE_FIELD_LIMIT 8

/* A small struct stays on its line, unless an object in it is open. */
static bool fits_a_line(const struct value *value)
{
	if (value->kind != VALUE_OPEN)
		return true;
	if (value->address || value->is_cut || value->fields.count > INLINE_FIELD_LIMIT)
		return false;
	vec_for_each(field, &value->fields)
		if (!fits_a_line(field))
			return false;
	return true;
}

static void print_heading(FILE *out, const struct value *value)
{
	fputs(value->is_statics ? "statics of " : "", out);
	text__print(out, value->type->short_name);
	if (value->address)
		fprintf(out, " 0x%" PRIx64, value->address);
	if (value->count >= 0)
		fprintf(out, ", count %s", units__count(value->count).text);
}

static void print_inline(FILE *out, const struct value *value)
{
	switch (value->kind) {
	case VALUE_NULL:
		fputs("null", out);
		break;
	case VALUE_ABSENT:
		fprintf(out, "<%s>", value->text);
		break;
	case VALUE_PLAIN:
	case VALUE_WORDS:
		text__print(out, value->text);
		break;
	case VALUE_CHAR:
		fprintf(out, "'%s%s'", *value->text == '\'' ? "\\" : "", value->text);
		break;
	case VALUE_STRING:
		fprintf(out, "\"%s\"", value->text);
		if (value->is_cut)
			fprintf(out, "... length %s", units__count(value->count).text);
		break;
	case VALUE_OPEN:
		print_heading(out, value);
		fputs(" {", out);
		vec_for_each(field, &value->fields) {
			fputs(field == value->fields.items ? " " : ", ", out);
			text__print(out, field->name);
			fputs(" = ", out);
			print_inline(out, field);
		}
		fputs(value->is_cut ? " ... }" : " }", out);
		break;
	case VALUE_CLOSED:
	case VALUE_REPEATED:
		print_heading(out, value);
		fputs(value->kind == VALUE_REPEATED ? " (shown above)" : "", out);
	}
}

static void print_lines(FILE *out, const struct value *value, int indent)
{
	int64_t more = value->count - (int64_t)value->elements.count;

	if (value->kind != VALUE_OPEN || (indent && fits_a_line(value))) {
		print_inline(out, value);
		fputc('\n', out);
		return;
	}
	print_heading(out, value);
	fputc('\n', out);
	indent += 2;
	vec_for_each(field, &value->fields) {
		fprintf(out, "%*s", indent, "");
		text__print(out, field->name);
		fputs(" = ", out);
		print_lines(out, field, indent);
	}
	vec_for_each(element, &value->elements) {
		fprintf(out, "%*s[%s", indent, "", element->name ?: "");
		if (element->key)
			print_inline(out, element->key);
		fputs("] = ", out);
		print_lines(out, element, indent);
	}
	if (more > 0)
		fprintf(out, "%*s... %s more\n", indent, "", units__count(more).text);
	else if (value->is_cut)
		fprintf(out, "%*s... not all of its fields were read\n", indent, "");
}

void value__print(FILE *out, const char *name, const struct value *value)
{
	text__print(out, name);
	fputs(" = ", out);
	print_lines(out, value, 0);
}

static void add_children(struct json *json, const char *key, const struct value *children,
			 size_t count)
{
	json__begin_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json__begin_object(json, NULL);
		if (children[i].key) {
			json__begin_object(json, "key");
			value__add_json(json, children[i].key);
			json__end_object(json);
		} else {
			json__string(json, "name", children[i].name);
		}
		value__add_json(json, &children[i]);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_contents(struct json *json, const struct value *value)
{
	switch (value->kind) {
	case VALUE_NULL:
	case VALUE_PLAIN:
		json__raw(json, "value", value->text);
		break;
	case VALUE_ABSENT:
		json__string(json, "unavailable", value->text);
		break;
	case VALUE_WORDS:
		json__string(json, "value", value->text);
		break;
	case VALUE_CHAR:
	case VALUE_STRING:
		json__raw(json, "value", "\"");
		fprintf(json->out, "%s\"", value->text);
		break;
	case VALUE_OPEN:
		if (value->fields.count || value->count < 0)
			add_children(json, "fields", value->fields.items, value->fields.count);
		if (value->count >= 0)
			add_children(json, "elements", value->elements.items,
				     value->elements.count);
		break;
	case VALUE_REPEATED:
		json__bool(json, "repeated", true);
		break;
	case VALUE_CLOSED:
		break;
	}
}

void value__add_json(struct json *json, const struct value *value)
{
	char address[24];

	snprintf(address, sizeof(address), "0x%" PRIx64, value->address);
	if (value->type)
		json__string(json, "type", value->type->name);
	if (value->address)
		json__string(json, "address", address);
	if (value->count >= 0)
		json__int(json, value->kind == VALUE_STRING ? "length" : "count", value->count);
	if (value->is_cut || value->kind == VALUE_CLOSED)
		json__bool(json, "cut", true);
	add_contents(json, value);
}
