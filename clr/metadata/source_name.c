#include "clr/metadata/source_name.h"

#include <ctype.h>

#define NESTING_LIMIT 8

static struct span span__after(struct span span, size_t skipped)
{
	return (struct span){ span.text + skipped, span.length - skipped };
}

static bool span__starts_with(struct span span, const char *prefix)
{
	return span.length >= strlen(prefix) && memcmp(span.text, prefix, strlen(prefix)) == 0;
}

size_t source_name__bracketed(struct span text)
{
	size_t open = 0;

	if (!span__starts_with(text, "<"))
		return 0;
	for (size_t i = 0; i < text.length && text.text[i]; i++) {
		if (text.text[i] == '<')
			open++;
		else if (text.text[i] == '>' && --open == 0)
			return i + 1;
	}
	return 0;
}

enum type_origin source_name__origin(struct span name)
{
	size_t head = source_name__bracketed(name);

	if (head == 2 && span__starts_with(name, "<>c"))
		return TYPE_CLOSURE;
	if (head > 2 && span__starts_with(span__after(name, head), "d"))
		return TYPE_STATE_MACHINE;
	return TYPE_WRITTEN;
}

/* The runtime escapes punctuation. In a name that it derives, the compiler writes '-' for '.'. */
static void add_plain(struct strbuf *out, struct span name, bool derived)
{
	for (size_t i = 0; i < name.length; i++) {
		if (derived && name.text[i] == '-')
			strbuf__add(out, ".");
		else if (name.text[i] != '\\')
			strbuf__add_bytes(out, &name.text[i], 1);
	}
}

/* The last number of the suffix counts the lambdas of one method, from zero. */
static void add_lambda(struct strbuf *out, struct span suffix)
{
	uint32_t ordinal = 0;

	for (size_t i = 0; i < suffix.length; i++)
		ordinal =
			isdigit((uint8_t)suffix.text[i]) ? ordinal * 10 + suffix.text[i] - '0' : 0;
	strbuf__add(out, "{lambda#");
	strbuf__add_number(out, ordinal + 1);
	strbuf__add(out, "}");
}

static void add_local_function(struct strbuf *out, struct span name)
{
	const char *bar = memchr(name.text, '|', name.length);

	strbuf__add(out, ".");
	strbuf__add_bytes(out, name.text, bar ? (size_t)(bar - name.text) : name.length);
}

static void add_method(struct strbuf *out, struct span name, int depth)
{
	size_t head = source_name__bracketed(name);
	struct span suffix = span__after(name, head);

	if (head <= 2 || depth == NESTING_LIMIT) {
		add_plain(out, name, true);
		return;
	}
	add_method(out, (struct span){ name.text + 1, head - 2 }, depth + 1);
	if (span__starts_with(suffix, "b__"))
		add_lambda(out, suffix);
	else if (span__starts_with(suffix, "g__"))
		add_local_function(out, span__after(suffix, 3));
	else if (!span__starts_with(suffix, "d") && !span__starts_with(suffix, "$"))
		add_plain(out, suffix, false);
}

void source_name__add_method(struct strbuf *out, struct span name)
{
	if (source_name__bracketed(name) > 2)
		add_method(out, name, 0);
	else
		strbuf__add_bytes(out, name.text, name.length);
}

/* A type that is local to a file is called <File>F, a checksum, __ and its own name. */
static struct span without_file(struct span name)
{
	size_t head = source_name__bracketed(name);
	const char *end;

	if (!head || !span__starts_with(span__after(name, head), "F"))
		return name;
	end = memmem(name.text + head, name.length - head, "__", 2);
	return end ? span__after(name, end + 2 - name.text) : name;
}

void source_name__add_type(struct strbuf *out, struct span name)
{
	switch (source_name__origin(name)) {
	case TYPE_CLOSURE:
		strbuf__add(out, "{closure}");
		break;
	case TYPE_STATE_MACHINE:
		add_method(out, name, 0);
		break;
	case TYPE_WRITTEN:
		add_plain(out, without_file(name), false);
		break;
	}
}

void source_name__add_field(struct strbuf *out, const char *name)
{
	size_t bracketed = source_name__bracketed((struct span){ name, strlen(name) });

	if (bracketed > strlen("<>"))
		strbuf__add_bytes(out, name + 1, bracketed - strlen("<>"));
	else
		strbuf__add(out, strcmp(name, "<>4__this") ? name : "this");
}
