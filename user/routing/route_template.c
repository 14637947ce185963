#include "user/routing/route_template.h"

#include <ctype.h>
#include <string.h>

#include "base/strbuf.h"
#include "user/routing/route_constraints.h"

#define TEMPLATE_SIZE_LIMIT 1024
#define PART_LIMIT 16

/* Up to one of @ends. A doubled brace stands for itself. Free the result. */
static char *take_text(const char **at, const char *ends)
{
	char text[TEMPLATE_SIZE_LIMIT];
	size_t length = 0;

	for (; **at; (*at)++) {
		if (strchr("{}", **at) && (*at)[1] == **at)
			(*at)++;
		else if (strchr(ends, **at))
			break;
		text[length++] = **at;
	}
	return xstrndup(length ? text : "", length);
}

/* Where the default value starts. A constraint's argument may hold an "=" too. */
static char *find_default(char *text)
{
	for (int depth = 0; *text; text++) {
		depth += (*text == '(') - (*text == ')');
		if (*text == '=' && depth <= 0)
			return text;
	}
	return NULL;
}

/* @text is what stood between the braces. */
static struct route_part parse_parameter(char *text)
{
	struct route_part part = { .is_catch_all = *text == '*' };
	size_t length = strlen(text);
	char *value, *constraints;

	if (length && text[length - 1] == '?') {
		part.is_optional = true;
		text[length - 1] = '\0';
	}
	if ((value = find_default(text))) {
		part.is_optional = true;
		*value = '\0';
	}
	constraints = strchr(text, ':');
	part.constraints = constraints ? xstrdup(constraints + 1) : NULL;
	return part;
}

static bool parse_part(struct route_segment *segment, const char **at)
{
	bool is_parameter = **at == '{' && (*at)[1] != '{';
	char *text;

	*at += is_parameter;
	text = take_text(at, is_parameter ? "}" : "/{}");
	if (!is_parameter) {
		for (char *letter = text; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
		vec__push(&segment->parts, (struct route_part){ text });
		return *text;
	}
	vec__push(&segment->parts, parse_parameter(text));
	free(text);
	return **at && *(*at)++ == '}';
}

static bool is_well_formed(const struct route_segment *segment)
{
	for (size_t i = 0; i < segment->parts.count; i++) {
		const struct route_part *part = &segment->parts.items[i];

		if ((part->is_catch_all && segment->parts.count > 1) ||
		    (i && !part->literal && !part[-1].literal))
			return false;
	}
	return segment->parts.count > 0;
}

static char precedence_of(const struct route_segment *segment)
{
	const struct route_part *part = segment->parts.items;

	if (segment->parts.count > 1)
		return '2';
	if (part->literal)
		return '1';
	return (char)((part->is_catch_all ? '5' : '3') - !!part->constraints);
}

bool route_template__parse(struct route_template *template, const char *text)
{
	*template = (struct route_template){ 0 };
	if (strnlen(text, TEMPLATE_SIZE_LIMIT) == TEMPLATE_SIZE_LIMIT)
		return false;
	text += text[0] == '~' && text[1] == '/';
	for (text += *text == '/'; *text; text += *text == '/') {
		size_t index = template->segments.count;
		struct route_segment *segment;

		if (index == ROUTE_SEGMENT_LIMIT ||
		    (index && template->segments.items[index - 1].parts.items->is_catch_all))
			return false;
		vec__push(&template->segments, (struct route_segment){ 0 });
		segment = &template->segments.items[index];
		while (*text && *text != '/')
			if (segment->parts.count == PART_LIMIT || !parse_part(segment, &text))
				return false;
		if (!is_well_formed(segment))
			return false;
		template->precedence[index] = precedence_of(segment);
	}
	return true;
}

void route_template__free(struct route_template *template)
{
	vec_for_each(segment, &template->segments) {
		vec_for_each(part, &segment->parts) {
			free(part->literal);
			free(part->constraints);
		}
		vec__free(&segment->parts);
	}
	vec__free(&template->segments);
}

bool route_segment__is_optional(const struct route_segment *segment)
{
	return segment->parts.count == 1 &&
	       (segment->parts.items->is_optional || segment->parts.items->is_catch_all);
}

static enum route_fit fit_value(const struct route_part *part, const char *value, size_t length)
{
	char text[sizeof(((struct route_path *)0)->text)];

	if (!part->constraints)
		return FITS;
	snprintf(text, sizeof(text), "%.*s", (int)length, value);
	return route_constraints__check(part->constraints, text);
}

/* The last place that leaves room for a parameter of at least @after bytes. -1 if there is none. */
static ptrdiff_t find_last(const char *text, size_t end, const char *literal, size_t after)
{
	size_t length = strlen(literal);

	for (ptrdiff_t at = (ptrdiff_t)end - (ptrdiff_t)(length + after); at >= 0; at--)
		if (!memcmp(text + at, literal, length))
			return at;
	return -1;
}

/* From the right, as routing does it: each parameter takes as little as it can. */
static enum route_fit fit_parts(const struct route_part *parts, size_t count, const char *text)
{
	enum route_fit fit = FITS, next;
	size_t end = strlen(text);

	for (size_t i = count; i--;) {
		bool has_parameter = i + 1 < count;
		ptrdiff_t at;
		size_t after;

		if (!parts[i].literal)
			continue;
		at = find_last(text, end, parts[i].literal, has_parameter);
		after = at + strlen(parts[i].literal);
		if (at < 0 || (!has_parameter && after != end))
			return FITS_NOT;
		next = has_parameter ? fit_value(&parts[i + 1], text + after, end - after) : FITS;
		fit = MIN(fit, next);
		end = at;
	}
	if (parts->literal)
		return end ? FITS_NOT : fit;
	next = end ? fit_value(parts, text, end) : FITS_NOT;
	return MIN(fit, next);
}

static enum route_fit fit_segment(const struct route_segment *segment, const char *text)
{
	const struct route_part *parts = segment->parts.items;
	size_t count = segment->parts.count, length = strlen(text);
	enum route_fit fit = fit_parts(parts, count, text);

	/* In "{name}.{extension?}", the period goes with the extension. */
	if (fit || count < 3 || !parts[count - 1].is_optional ||
	    (length && text[length - 1] == '.'))
		return fit;
	return fit_parts(parts, count - 2, text);
}

static enum route_fit fit_rest(const struct route_part *part, const struct route_path *path,
			       size_t from)
{
	char text[sizeof(path->text)];
	struct strbuf rest = strbuf__over(text, sizeof(text));

	for (size_t i = from; part->constraints && i < path->count; i++) {
		strbuf__add_bytes(&rest, "/", i > from);
		strbuf__add(&rest, path->segments[i]);
	}
	strbuf__add_bytes(&rest, "/", rest.length && path->ends_in_slash);
	return fit_value(part, text, rest.length);
}

enum route_fit route_template__fit(const struct route_template *template,
				   const struct route_path *path)
{
	enum route_fit fit = FITS, next;

	for (size_t i = 0; i < template->segments.count && fit; i++) {
		const struct route_segment *segment = &template->segments.items[i];

		if (segment->parts.items->is_catch_all) {
			next = fit_rest(segment->parts.items, path, i);
			return MIN(fit, next);
		}
		if (i < path->count)
			next = fit_segment(segment, path->segments[i]);
		else
			next = route_segment__is_optional(segment) ? FITS : FITS_NOT;
		fit = MIN(fit, next);
	}
	return path->count <= template->segments.count ? fit : FITS_NOT;
}

static int hex_digit(char digit)
{
	return isdigit((unsigned char)digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

/* Kestrel leaves an encoded slash as it is. Returns the length. */
static size_t decode(char *out, const char *text, size_t size)
{
	size_t length = 0;

	for (size_t i = 0; i < size; i++) {
		int byte = (unsigned char)text[i];

		if (byte == '%' && i + 2 < size && isxdigit((unsigned char)text[i + 1]) &&
		    isxdigit((unsigned char)text[i + 2])) {
			int decoded = hex_digit(text[i + 1]) * 16 + hex_digit(text[i + 2]);

			byte = decoded == '/' ? byte : decoded;
			i += decoded == '/' ? 0 : 2;
		}
		out[length++] = (char)tolower(byte);
	}
	out[length] = '\0';
	return length;
}

bool route_path__parse(struct route_path *path, const char *text, size_t size)
{
	char *rest = path->text + 1, *segment;
	size_t length;

	path->count = 0;
	if (!size || size >= sizeof(path->text) || *text != '/')
		return false;
	length = decode(path->text, text, size);
	if (strlen(path->text) != length)
		return false;
	while ((segment = strsep(&rest, "/"))) {
		path->ends_in_slash = true;
		if (!strcmp(segment, "..")) {
			path->count -= path->count > 0;
		} else if (strcmp(segment, ".") != 0 && (*segment || rest)) {
			if (path->count == ROUTE_SEGMENT_LIMIT)
				return false;
			path->segments[path->count++] = segment;
			path->ends_in_slash = false;
		}
	}
	return true;
}
