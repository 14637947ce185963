#include "user/routing/route_constraints.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define HEX DIGITS "abcdef"

struct constraint {
	const char *name;
	size_t name_length;
	int64_t arguments[2];
	int argument_count;
};

static bool consists_of(const char *value, const char *characters)
{
	return !value[strspn(value, characters)];
}

static bool is_integer_within(const char *value, int64_t min, int64_t max)
{
	char *end;
	int64_t number;

	errno = 0;
	number = strtoll(value, &end, 10);
	return !errno && end != value && consists_of(end, " ") && number >= min && number <= max;
}

/* .NET also takes separators of thousands, and words such as "infinity". */
static enum route_fit check_real(const char *value)
{
	const char *digits = value + (*value == '-' || *value == '+');
	bool has_digit = strpbrk(value, DIGITS);

	if (has_digit && consists_of(digits, DIGITS ".") &&
	    strchr(digits, '.') == strrchr(digits, '.'))
		return FITS;
	if (has_digit ? consists_of(value, DIGITS ".,+-e ")
		      : !strcmp(digits, "nan") || !strcmp(digits, "infinity"))
		return FITS_PERHAPS;
	return FITS_NOT;
}

static enum route_fit check_guid(const char *value)
{
	const char *shape = strlen(value) == 32 ? "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
						: "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	if (*value == '{' || *value == '(')
		return FITS_PERHAPS;
	for (; *shape; shape++, value++)
		if (!*value || (*shape == '-' ? *value != '-' : !strchr(HEX, *value)))
			return FITS_NOT;
	return *value ? FITS_NOT : FITS;
}

/* Its last segment has a period, and something other than periods after that. */
static bool is_file_name(const char *value)
{
	const char *period = strchr(strrchr(value, '/') ?: value, '.');

	return period && !consists_of(period, ".");
}

/* In UTF-16, as .NET counts. */
static bool has_length(const char *value, int64_t min, int64_t max)
{
	int64_t length = 0;

	for (uint32_t character; (character = text__next(&value));)
		length += character > UINT16_MAX ? 2 : 1;
	return length >= min && length <= max;
}

static bool is(const struct constraint *constraint, const char *name, int argument_count)
{
	return constraint->argument_count == argument_count &&
	       strlen(name) == constraint->name_length &&
	       !strncasecmp(constraint->name, name, constraint->name_length);
}

static enum route_fit fits_if(bool condition)
{
	return condition ? FITS : FITS_NOT;
}

static enum route_fit check(const struct constraint *constraint, const char *value)
{
	int64_t first = constraint->arguments[0], second = constraint->arguments[1];

	if (is(constraint, "int", 0))
		return fits_if(is_integer_within(value, INT32_MIN, INT32_MAX));
	if (is(constraint, "long", 0))
		return fits_if(is_integer_within(value, INT64_MIN, INT64_MAX));
	if (is(constraint, "guid", 0))
		return check_guid(value);
	if (is(constraint, "bool", 0))
		return fits_if(!strcmp(value, "true") || !strcmp(value, "false"));
	if (is(constraint, "alpha", 0))
		return fits_if(consists_of(value, LETTERS));
	if (is(constraint, "required", 0))
		return fits_if(*value);
	if (is(constraint, "file", 0))
		return fits_if(is_file_name(value));
	if (is(constraint, "nonfile", 0))
		return fits_if(!is_file_name(value));
	if (is(constraint, "decimal", 0) || is(constraint, "double", 0) ||
	    is(constraint, "float", 0))
		return check_real(value);
	if (is(constraint, "datetime", 0))
		return strpbrk(value, DIGITS) ? FITS_PERHAPS : FITS_NOT;
	if (is(constraint, "min", 1))
		return fits_if(is_integer_within(value, first, INT64_MAX));
	if (is(constraint, "max", 1))
		return fits_if(is_integer_within(value, INT64_MIN, first));
	if (is(constraint, "range", 2))
		return fits_if(is_integer_within(value, first, second));
	if (is(constraint, "minlength", 1))
		return fits_if(has_length(value, first, INT64_MAX));
	if (is(constraint, "maxlength", 1))
		return fits_if(has_length(value, 0, first));
	if (is(constraint, "length", 1))
		return fits_if(has_length(value, first, first));
	if (is(constraint, "length", 2))
		return fits_if(has_length(value, first, second));
	return FITS_PERHAPS;
}

/* Moves past one constraint and its colon. Arguments that are no numbers make it unknown. */
static struct constraint take_constraint(const char **at)
{
	struct constraint constraint = { *at, strcspn(*at, "(:") };
	char *end = (char *)*at + constraint.name_length;

	if (*end == '(') {
		do
			constraint.arguments[constraint.argument_count++] =
				strtoll(end + 1, &end, 10);
		while (*end == ',' && constraint.argument_count < 2);
		if (*end != ')')
			constraint.name_length = 0;
		end = strstr(end, "):") ? strstr(end, "):") + 1 : end + strlen(end);
	}
	*at = end + (*end == ':');
	return constraint;
}

enum route_fit route_constraints__check(const char *constraints, const char *value)
{
	enum route_fit fit = FITS;

	while (*constraints && fit) {
		struct constraint constraint = take_constraint(&constraints);
		enum route_fit next = check(&constraint, value);

		fit = MIN(fit, next);
	}
	return fit;
}
