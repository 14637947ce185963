#include "clr/metadata/type_text.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

#define DEPTH_LIMIT 48
#define NAME_ENDS ".+/,[]<>()&*`"

/* A word that starts with another comes before it. */
static const struct {
	const char *word, *name;
} primitives[] = {
	{ "void", "Void" },
	{ "bool", "Boolean" },
	{ "char", "Char" },
	{ "wchar", "Char" },
	{ "int8", "SByte" },
	{ "int16", "Int16" },
	{ "int32", "Int32" },
	{ "int64", "Int64" },
	{ "int", "IntPtr" },
	{ "uint8", "Byte" },
	{ "uint16", "UInt16" },
	{ "uint32", "UInt32" },
	{ "uint64", "UInt64" },
	{ "unsigned int8", "Byte" },
	{ "unsigned int16", "UInt16" },
	{ "unsigned int32", "UInt32" },
	{ "unsigned int64", "UInt64" },
	{ "unsigned int", "UIntPtr" },
	{ "native int", "IntPtr" },
	{ "native uint", "UIntPtr" },
	{ "float32", "Single" },
	{ "float64", "Double" },
	{ "string", "String" },
	{ "object", "Object" },
	{ "typedref", "TypedReference" },
	{ "refany", "TypedReference" },
	{ "...", "..." },
};

static const char *const silent_words[] = {
	"instance ", "explicit ", "generic ",  "vararg ",  "unmanaged ", "cdecl ",
	"stdcall ",  "thiscall ", "fastcall ", "<error> ", " ",
};

bool type_text__accept(struct type_text *text, const char *word)
{
	if (*text->at != *word || !text__starts_with(text->at, word))
		return false;
	text->at += strlen(word);
	return true;
}

static void skip_past(struct type_text *text, char end)
{
	text->at = strchrnul(text->at, end);
	text->at += *text->at != '\0';
}

static uint32_t read_number(struct type_text *text)
{
	uint32_t number = 0;

	while (isdigit((uint8_t)*text->at))
		number = number * 10 + *text->at++ - '0';
	return number;
}

static void skip_silent_words(struct type_text *text)
{
	for (const char *before = NULL; before != text->at;) {
		before = text->at;
		for (size_t i = 0; i < ARRAY_SIZE(silent_words); i++)
			type_text__accept(text, silent_words[i]);
		if (type_text__accept(text, "required_modifier ") ||
		    type_text__accept(text, "optional_modifier "))
			skip_past(text, ' ');
	}
}

/* F# puts spaces and quotes in names. */
static bool ends_name(const char *at, bool quoted)
{
	if (*at == ' ')
		return strchr("*( ", at[1]) || text__starts_with(at, " modreq(") ||
		       text__starts_with(at, " modopt(");
	return *at == '\'' ? quoted : strchr(NAME_ENDS, *at) != NULL;
}

struct name_part type_text__name_part(struct type_text *text)
{
	bool quoted = type_text__accept(text, "'");
	struct name_part part = { .name.text = text->at };

	text->at += source_name__bracketed((struct span){ text->at, 1024 });
	while (!ends_name(text->at, quoted))
		text->at += text->at[0] == '\\' && text->at[1] ? 2 : 1;
	part.name.length = text->at - part.name.text;
	if (type_text__accept(text, "`"))
		part.arity = read_number(text);
	type_text__accept(text, "'");
	part.last = !*text->at || !strchr(".+/", *text->at);
	text->at += !part.last;
	return part;
}

static bool convert_primitive(struct type_text *text, struct strbuf *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(primitives); i++) {
		const char *start = text->at;

		if (!type_text__accept(text, primitives[i].word))
			continue;
		if (strchr(",[]>()&* ", *text->at)) {
			strbuf__add(out, primitives[i].name);
			return true;
		}
		text->at = start;
	}
	return false;
}

bool type_text__at_bounds(const struct type_text *text)
{
	return text->at[0] == '[' && text->at[1] && strchr("],*.-?0123456789", text->at[1]);
}

static void convert_named(struct type_text *text, struct strbuf *out)
{
	struct name_part part;
	char close;

	if (type_text__accept(text, "["))
		skip_past(text, ']');
	do
		part = type_text__name_part(text);
	while (!part.last);
	source_name__add_type(out, part.name);

	if (*text->at != '<' && (*text->at != '[' || type_text__at_bounds(text)))
		return;
	close = *text->at++ == '<' ? '>' : ']';
	strbuf__add(out, "<");
	type_text__convert_list(text, close, out);
	strbuf__add(out, ">");
}

static void convert_function_pointer(struct type_text *text, struct strbuf *out)
{
	strbuf__add(out, "delegate*");
	type_text__convert(text, NULL);
	skip_past(text, '(');
	type_text__convert_list(text, ')', NULL);
}

static void convert_suffixes(struct type_text *text, struct strbuf *out)
{
	for (;;) {
		if (*text->at == '&' || *text->at == '*') {
			strbuf__add_bytes(out, text->at++, 1);
		} else if (type_text__at_bounds(text)) {
			for (; *text->at && *text->at != ']'; text->at++)
				strbuf__add_bytes(out, text->at, strchr("[,", *text->at) ? 1 : 0);
			skip_past(text, ']');
			strbuf__add(out, "]");
		} else if (type_text__accept(text, " modreq(") ||
			   type_text__accept(text, " modopt(")) {
			skip_past(text, ')');
		} else {
			return;
		}
	}
}

void type_text__add_argument(const struct type_text *text, size_t index, struct strbuf *out)
{
	struct type_text argument;

	if (!out || strbuf__is_full(out))
		return;
	if (index >= text->argument_count) {
		strbuf__add(out, "?");
		return;
	}
	argument = (struct type_text){ .at = text->arguments[index] };
	type_text__convert(&argument, out);
}

void type_text__add_method_argument(const struct type_text *text, uint32_t index,
				    struct strbuf *out)
{
	strbuf__add(out, "T");
	if (text->method_arity > 1)
		strbuf__add_number(out, index + 1);
}

void type_text__convert(struct type_text *text, struct strbuf *out)
{
	if (text->depth == DEPTH_LIMIT) {
		text->at += strlen(text->at);
		return;
	}
	text->depth++;
	skip_silent_words(text);
	if (type_text__accept(text, "!!"))
		type_text__add_method_argument(text, read_number(text), out);
	else if (type_text__accept(text, "!"))
		type_text__add_argument(text, read_number(text), out);
	else if (type_text__accept(text, "method ") || type_text__accept(text, "fnptr "))
		convert_function_pointer(text, out);
	else if (type_text__accept(text, "class ") || type_text__accept(text, "valuetype ") ||
		 type_text__accept(text, "value class ") || !convert_primitive(text, out))
		convert_named(text, out);
	convert_suffixes(text, out);
	text->depth--;
}

void type_text__convert_list(struct type_text *text, char close, struct strbuf *out)
{
	while (*text->at != close) {
		type_text__convert(text, out);
		if (!type_text__accept(text, ","))
			break;
		strbuf__add(out, ", ");
	}
	skip_past(text, close);
}
