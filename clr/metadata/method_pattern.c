#include "clr/metadata/method_pattern.h"

#include <ctype.h>
#include <strings.h>

#include "base/strbuf.h"
#include "base/text.h"
#include "clr/metadata/method_name.h"

/* A name without its spaces, in two parts. */
struct parts {
	char path[METHOD_NAME_SIZE];	   /* Shop.Orders.Price */
	char parameters[METHOD_NAME_SIZE]; /* (Int32), or empty */
};

static const char *const keywords[][2] = {
	{ "bool", "Boolean" },	  { "byte", "Byte" },	  { "char", "Char" },
	{ "decimal", "Decimal" }, { "double", "Double" }, { "float", "Single" },
	{ "int", "Int32" },	  { "long", "Int64" },	  { "nint", "IntPtr" },
	{ "nuint", "UIntPtr" },	  { "object", "Object" }, { "sbyte", "SByte" },
	{ "short", "Int16" },	  { "string", "String" }, { "uint", "UInt32" },
	{ "ulong", "UInt64" },	  { "ushort", "UInt16" },
};

/* Returns the length of the word. */
static size_t add_word(struct strbuf *out, const char *text)
{
	size_t length = 0;

	while (isalnum((uint8_t)text[length]) || text[length] == '_')
		length++;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (*text == *keywords[i][0] && strlen(keywords[i][0]) == length &&
		    text__starts_with(text, keywords[i][0])) {
			strbuf__add(out, keywords[i][1]);
			return length;
		}
	}
	strbuf__add_bytes(out, text, length);
	return length;
}

static void split(struct parts *parts, const char *text)
{
	struct strbuf path = strbuf__over(parts->path, sizeof(parts->path));
	struct strbuf parameters = strbuf__over(parts->parameters, sizeof(parts->parameters));
	struct strbuf *out = &path;

	while (*(text += add_word(out, text))) {
		bool colons = text__starts_with(text, "::");

		if (*text == '(')
			out = &parameters;
		if (*text != ' ')
			strbuf__add_bytes(out, colons || *text == '+' ? "." : text, 1);
		text += colons ? 2 : 1;
	}
}

static void drop_type_arguments(char *path)
{
	char *out = path;
	int depth = 0;

	for (; *path; path++) {
		depth += *path == '<';
		if (!depth)
			*out++ = *path;
		depth -= depth && *path == '>';
	}
	*out = '\0';
}

static bool ends_with(const char *path, const char *end, int (*compare)(const char *, const char *))
{
	size_t length = strlen(path), end_length = strlen(end);
	const char *tail = path + length - MIN(length, end_length);

	return compare(tail, end) == 0 && (tail == path || tail[-1] == '.');
}

static bool is_similar(const char *path, const char *wanted)
{
	const char *dot = strrchr(wanted, '.'), *own = strrchr(path, '.');

	return strcasestr(own ?: path, dot ? dot + 1 : wanted);
}

enum pattern_match method_pattern__match(const char *pattern, const char *name)
{
	struct parts wanted, method;
	bool parameters_fit, is_body;

	split(&wanted, pattern);
	split(&method, name);
	parameters_fit = !*wanted.parameters || !strcasecmp(wanted.parameters, method.parameters);
	is_body = !*wanted.parameters && text__equal(method.parameters, "(...)");
	if (parameters_fit && !is_body && ends_with(method.path, wanted.path, strcmp))
		return text__equal(method.path, wanted.path) ? MATCH_WHOLE : MATCH_END;
	if (!strchr(wanted.path, '<'))
		drop_type_arguments(method.path);
	if (parameters_fit && ends_with(method.path, wanted.path, strcasecmp))
		return MATCH_LOOSE;
	return is_similar(method.path, wanted.path) ? MATCH_SIMILAR : MATCH_NONE;
}
