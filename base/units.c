#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Leaves room to add a duration to a time since 1970. */
#define LARGEST_AMOUNT 4e18
#define DIGITS "0123456789"

struct unit {
	const char *name;
	int64_t scale;
};

static const struct short_text unknown = { "-" };

/* @number with a point before its last @decimals. printf's %f would be half the cost of a line. */
static struct short_text fixed_point(uint64_t number, int decimals, const char *suffix)
{
	struct short_text out = { "" };
	char reversed[24], *at = out.text;
	int length = 0;

	for (; number || length <= decimals; number /= 10)
		reversed[length++] = (char)('0' + number % 10);
	while (length) {
		if (length == decimals)
			*at++ = '.';
		*at++ = reversed[--length];
	}
	memcpy(at, suffix, strlen(suffix) + 1);
	return out;
}

/* Three significant digits in the largest unit that fits. @units go from small to large. */
static struct short_text format_amount(int64_t amount, const struct unit *units, size_t count)
{
	const struct unit *unit = units;
	double value;
	int decimals;

	if (amount < 0)
		return unknown;
	while (unit + 1 < units + count && (double)amount >= (double)unit[1].scale * 0.9995)
		unit++;
	value = (double)amount / (double)unit->scale;
	decimals = unit == units ? 0 : (value < 9.995) + (value < 99.95);
	for (int i = 0; i < decimals; i++)
		value *= 10;
	return fixed_point((uint64_t)(value + 0.5), decimals, unit->name);
}

struct short_text units__bytes(int64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 },	      { "KiB", 1LL << 10 }, { "MiB", 1LL << 20 },
		{ "GiB", 1LL << 30 }, { "TiB", 1LL << 40 },
	};

	return format_amount(bytes, units, ARRAY_SIZE(units));
}

struct short_text units__duration(int64_t ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },	     { "us", NS_PER_US },	 { "ms", NS_PER_MS },
		{ "s", NS_PER_SEC }, { "min", 60 * NS_PER_SEC }, { "h", 3600 * NS_PER_SEC },
	};

	return ns ? format_amount(ns, units, ARRAY_SIZE(units)) : (struct short_text){ "0s" };
}

struct short_text units__count(int64_t count)
{
	struct short_text out = { "" };
	char digits[24], *at = out.text;
	int length;

	if (count < 0)
		return unknown;
	length = snprintf(digits, sizeof(digits), "%" PRId64, count);
	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return out;
}

struct short_text units__real(double value, bool is_single)
{
	struct short_text out;

	for (int digits = is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(out.text, sizeof(out.text), "%.*g", digits, value);
		if ((is_single ? strtof(out.text, NULL) : strtod(out.text, NULL)) == value)
			break;
	}
	return out;
}

struct short_text units__rfc3339(int64_t ns)
{
	time_t seconds = ns / NS_PER_SEC;
	struct short_text out;
	struct tm parts;
	size_t length;

	if (ns < 0 || !gmtime_r(&seconds, &parts))
		return unknown;
	length = strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%S", &parts);
	snprintf(out.text + length, sizeof(out.text) - length, ".%06lldZ",
		 ns % NS_PER_SEC / NS_PER_US);
	return out;
}

struct short_text units__time_of_day(int64_t ns)
{
	time_t seconds = ns / NS_PER_SEC;
	struct short_text out;
	struct tm parts;

	if (ns < 0 || !localtime_r(&seconds, &parts))
		return unknown;
	snprintf(out.text, sizeof(out.text), "%02d:%02d:%02d.%03lld", parts.tm_hour, parts.tm_min,
		 parts.tm_sec, ns % NS_PER_SEC / NS_PER_MS);
	return out;
}

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

/* A name may be in the plural, unless it is so short that it would then be another's. */
static bool is_unit(const char *word, size_t letters, const char *name)
{
	size_t length = strlen(name);

	return !strncasecmp(word, name, length) &&
	       (letters == length ||
		(length > 1 && letters == length + 1 &&
		 tolower((unsigned char)word[length]) == 's' && name[length - 1] != 's'));
}

/* Reads one number and its unit, and advances *text. Returns a negative amount if it cannot. */
static double parse_term(const char **text, const struct unit *units, size_t count, int64_t bare)
{
	const char *at = skip_spaces(*text);
	size_t digits = strspn(at, DIGITS "."), letters = 0;
	char *end;
	double number = strtod(at, &end);

	if (!digits || end != at + digits)
		return -1;
	at = skip_spaces(end);
	while (isalpha((unsigned char)at[letters]) || (unsigned char)at[letters] >= 0x80)
		letters++;
	*text = skip_spaces(at + letters);
	if (!letters)
		return **text || !bare ? -1 : number * (double)bare;
	for (size_t i = 0; i < count; i++)
		if (is_unit(at, letters, units[i].name))
			return number * (double)units[i].scale;
	return -1;
}

/* .NET's hh:mm:ss, dd:hh:mm:ss and d.hh:mm:ss, each with an optional fraction. */
static int parse_time_span(const char *text, int64_t *ns)
{
	static const int seconds_of[] = { 86400, 3600, 60, 1 };
	size_t colons = 0, field;
	double total = 0;
	char *end;

	text = skip_spaces(text);
	for (const char *at = text; *at; at++)
		colons += *at == ':';
	if (colons != 2 && colons != 3)
		return -EINVAL; /* "1:30" could mean hours or minutes */
	field = colons == 3 || text[strspn(text, DIGITS)] == '.' ? 0 : 1;
	for (; field + 1 < ARRAY_SIZE(seconds_of); field++, text = end + 1) {
		total += (double)strtoull(text, &end, 10) * seconds_of[field];
		if (!isdigit((unsigned char)*text) || *end != (field || colons == 3 ? ':' : '.'))
			return -EINVAL;
	}
	total = (total + strtod(text, &end)) * NS_PER_SEC;
	if (end == text || end != text + strspn(text, DIGITS ".") || *skip_spaces(end) ||
	    total > LARGEST_AMOUNT)
		return -EINVAL;
	*ns = (int64_t)(total + 0.5);
	return 0;
}

int units__parse_duration(const char *text, int64_t bare_ns, int64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "µs", NS_PER_US },
		{ "μs", NS_PER_US }, /* the Greek letter, where the last is the micro sign */
		{ "ms", NS_PER_MS },
		{ "msec", NS_PER_MS },
		{ "millisecond", NS_PER_MS },
		{ "s", NS_PER_SEC },
		{ "sec", NS_PER_SEC },
		{ "second", NS_PER_SEC },
		{ "m", 60 * NS_PER_SEC },
		{ "min", 60 * NS_PER_SEC },
		{ "minute", 60 * NS_PER_SEC },
		{ "h", 3600 * NS_PER_SEC },
		{ "hr", 3600 * NS_PER_SEC },
		{ "hour", 3600 * NS_PER_SEC },
		{ "d", 86400 * NS_PER_SEC },
		{ "day", 86400 * NS_PER_SEC },
	};
	double total = 0;

	if (strchr(text, ':'))
		return parse_time_span(text, ns);
	do {
		double term = parse_term(&text, units, ARRAY_SIZE(units), bare_ns);

		total += term;
		if (term < 0 || total > LARGEST_AMOUNT)
			return -EINVAL;
		bare_ns = 0; /* "1h30" could mean minutes or seconds */
	} while (*text);
	*ns = (int64_t)(total + 0.5);
	return 0;
}

int units__parse_bytes(const char *text, int64_t *bytes)
{
	static const struct unit units[] = {
		{ "b", 1 },	      { "k", 1LL << 10 }, { "kb", 1LL << 10 }, { "ki", 1LL << 10 },
		{ "kib", 1LL << 10 }, { "m", 1LL << 20 }, { "mb", 1LL << 20 }, { "mi", 1LL << 20 },
		{ "mib", 1LL << 20 }, { "g", 1LL << 30 }, { "gb", 1LL << 30 }, { "gi", 1LL << 30 },
		{ "gib", 1LL << 30 }, { "t", 1LL << 40 }, { "tb", 1LL << 40 }, { "ti", 1LL << 40 },
		{ "tib", 1LL << 40 }, { "byte", 1 },
	};
	double amount = parse_term(&text, units, ARRAY_SIZE(units), 1);

	if (amount < 0 || amount > LARGEST_AMOUNT || *text)
		return -EINVAL;
	*bytes = (int64_t)amount;
	return 0;
}

int units__parse_int(const char *text, int64_t min, int64_t max, int64_t *value)
{
	long long number;
	char *end;

	errno = 0;
	number = strtoll(text, &end, 10);
	if (errno || end == text || *skip_spaces(end) || number < min || number > max)
		return -EINVAL;
	*value = number;
	return 0;
}
