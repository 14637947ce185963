#include "clr/heap/values/expression.h"

#include <ctype.h>
#include <errno.h>

#include "base/strbuf.h"
#include "base/text.h"

#define TEXT_LIMIT 2048

/* Type arguments are part of a name. NULL if they never close. */
static const char *end_of_name(const char *at)
{
	int depth = 0;

	for (; *at && (depth || !strchr(".+[]", *at)); at++)
		depth += (*at == '<') - (*at == '>');
	return depth ? NULL : at;
}

/* The closing bracket, or NULL. */
static const char *end_of_index(const char *at)
{
	for (char quote = 0; *at; at++) {
		if (quote && *at == '\\' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '"' || *at == '\'')
			quote ^= *at;
		else if (!quote && *at == ']')
			return at;
	}
	return NULL;
}

static const char *parse_steps(struct expression *expression)
{
	for (const char *at = expression->text, *end; *at || !expression->steps.count;) {
		bool is_index = expression->steps.count && *at == '[';

		if (expression->steps.count && !strchr(".+[", *at++))
			return "'.' or '[' must come before each step";
		end = is_index ? end_of_index(at) : end_of_name(at);
		if (!end)
			return is_index ? "a '[' is not closed" : "its '<' and '>' do not pair up";
		if (end == at)
			return is_index ? "an index is missing" : "a name is missing";
		vec__push(&expression->steps,
			  (struct expression_step){ xstrndup(at, end - at), is_index,
						    (int)(end + is_index - expression->text) });
		at = end + is_index;
	}
	return NULL;
}

/* Debuggers print addresses without their 0x. No name starts with a digit. */
static const char *parse_address(struct expression *expression)
{
	const char *first = expression->steps.items[0].text;
	char *end;

	if (!isdigit((uint8_t)*first))
		return NULL;
	errno = 0;
	expression->address = strtoull(first, &end, 16);
	return *end || errno || !expression->address ? "an address is like 0x7f3c1000a2b8" : NULL;
}

const char *expression__parse(struct expression *expression, const char *text)
{
	static const char *const prefixes[] = { "thread static ", "static " };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text__starts_with(text, prefixes[i]))
			text += strlen(prefixes[i]);
	*expression = (struct expression){ xstrdup(text) };
	if (strlen(text) > TEXT_LIMIT)
		return "it is too long";
	return parse_steps(expression) ?: parse_address(expression);
}

void expression__free(struct expression *expression)
{
	vec_for_each(step, &expression->steps)
		free(step->text);
	vec__free(&expression->steps);
	free(expression->text);
}

static void add_name(struct strbuf *out, const char *at)
{
	while (*at) {
		size_t length = strcspn(at, "<>[],.+` ");

		/* Only a type argument can hold these, and it goes by its last name. */
		if (at[length] != '.' && at[length] != '+')
			strbuf__add_bytes(out, at, length);
		at += length;
		if (*at == '`')
			at += 1 + strspn(at + 1, "0123456789");
		else if (*at && !strchr(".+ ", *at++))
			strbuf__add_bytes(out, at - 1, 1);
	}
}

char *expression__type(const struct expression *expression, size_t count)
{
	char text[TEXT_LIMIT + 1];
	struct strbuf out = strbuf__over(text, sizeof(text));

	for (size_t i = 0; i < count; i++) {
		strbuf__add_bytes(&out, ".", i > 0);
		add_name(&out, expression->steps.items[i].text);
	}
	return xstrdup(text);
}

void no_match__free(struct no_match *no_match)
{
	vec_for_each(candidate, &no_match->candidates)
		free(*candidate);
	vec__free(&no_match->candidates);
	free(no_match->text);
	no_match->text = NULL;
}
