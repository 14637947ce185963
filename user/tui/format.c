#include "user/tui/format.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define LOWEST_BLOCK 0x2581 /* the first of eight, each an eighth taller */
#define BLOCK_HEIGHTS 7	    /* without the full block, which would run into the line above */
#define BAR_FILLED 0x25a0
#define BAR_EMPTY 0xb7
#define LARGEST_NUMBER 9e18

/* Three digits, in the largest unit that fits. */
static struct short_text scaled(double number, double step, const char *suffixes)
{
	struct short_text out;
	size_t unit = 0;

	for (; number >= 999.5 && suffixes[unit + 1]; unit++)
		number /= step;
	snprintf(out.text, sizeof(out.text), "%.*f%c",
		 unit ? (number < 9.995) + (number < 99.95) : 0, number, suffixes[unit]);
	return out;
}

/* One decimal below ten, and none from there. */
static struct short_text rounded(double number, const char *suffix)
{
	struct short_text out = { "<0.1" };

	if (number >= 0.05)
		snprintf(out.text, sizeof(out.text), "%.*f%s", number < 9.95, number, suffix);
	return out;
}

static struct short_text duration(double ns)
{
	static const struct {
		const char *suffix;
		double ns, below;
	} units[] = {
		{ "ns", 1, 999.5 },  { "us", 1e3, 999.5 },  { "ms", 1e6, 999.5 },
		{ "s", 1e9, 119.5 }, { "min", 60e9, 99.5 }, { "h", 3600e9, 71.5 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (ns / units[i].ns < units[i].below)
			return rounded(ns / units[i].ns, units[i].suffix);
	return rounded(ns / 86400e9, "d");
}

struct short_text format__number(double number, enum unit unit)
{
	struct short_text out = { "-" };

	if (!(number >= 0))
		return out;
	number = MIN(number, LARGEST_NUMBER);
	if (unit == UNIT_TIME)
		return units__time_of_day((int64_t)number);
	if (number == 0)
		return (struct short_text){ "0" };
	if (unit == UNIT_ID || (unit == UNIT_COUNT && number < 9999.5)) {
		snprintf(out.text, sizeof(out.text), "%lld", llrint(number));
		return out;
	}
	if (unit == UNIT_BYTES)
		return scaled(number, 1024, "BKMGTPE");
	if (unit == UNIT_DURATION)
		return duration(number);
	return number < 9999.5 ? rounded(number, "") : scaled(number, 1000, " kMGTPE");
}

struct short_text format__clock(int64_t time)
{
	struct short_text out = units__time_of_day(time);

	out.text[strcspn(out.text, ".")] = '\0';
	return out;
}

char *format__sparkline(const double *series, size_t count, double full)
{
	char *line = xcalloc(count + 1, TEXT_UTF8_SIZE_LIMIT), *at = line;

	for (size_t i = 0; i < count; i++) {
		double height = series[i] > 0 ? round(series[i] / full * (BLOCK_HEIGHTS - 1)) : 0;

		at += text__encode(at, series[i] < 0 ? ' ' : LOWEST_BLOCK + (uint32_t)height);
	}
	return line;
}

char *format__bar(double share, size_t width)
{
	char *bar = xcalloc(width + 1, TEXT_UTF8_SIZE_LIMIT), *at = bar;

	for (size_t i = 0; i < width; i++)
		at += text__encode(at, (double)i + 0.5 <= share * (double)width ? BAR_FILLED
										: BAR_EMPTY);
	return bar;
}
