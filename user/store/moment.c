#include "user/store/moment.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define SECONDS_PER_DAY 86400LL
#define OFFSET_LIMIT_NS (INT64_MAX / 4)
#define LAST_YEAR 2100

/* Reads HH:MM[:SS[.FRACTION]]. Returns what follows, or NULL. */
static const char *parse_clock(const char *text, int64_t *ns)
{
	struct tm fields = { 0 };
	const char *rest = strptime(text, "%H:%M:%S", &fields) ?: strptime(text, "%H:%M", &fields);

	*ns = ((fields.tm_hour * 60LL + fields.tm_min) * 60 + fields.tm_sec) * NS_PER_SEC;
	if (rest && (*rest == '.' || *rest == ','))
		for (int64_t unit = NS_PER_SEC / 10; isdigit((unsigned char)*++rest); unit /= 10)
			*ns += (*rest - '0') * unit;
	return rest;
}

static int parse_zone(struct moment *moment, const char *text)
{
	struct tm fields = { 0 };

	text += strspn(text, " ");
	moment->local = !*text;
	if (moment->local || !strcasecmp(text, "Z") || !strcasecmp(text, "UTC"))
		return 0;
	text = strptime(text, "%z", &fields);
	moment->zone_seconds = fields.tm_gmtoff;
	return text && !*text ? 0 : -EINVAL;
}

/* Returns what follows AM or PM, or @text if it has neither. */
static const char *parse_half_day(const char *text, int64_t *ns)
{
	const int64_t hour_ns = 3600 * NS_PER_SEC;
	const char *word = text + strspn(text, " ");
	bool is_late = !strncasecmp(word, "pm", 2);

	if ((!is_late && strncasecmp(word, "am", 2) != 0) || *ns < hour_ns || *ns >= 13 * hour_ns)
		return text;
	*ns = *ns % (12 * hour_ns) + (is_late ? 12 * hour_ns : 0);
	return word + 2;
}

static int parse_time_of_day(struct moment *moment, const char *text)
{
	const char *rest = parse_clock(text, &moment->ns);

	moment->kind = MOMENT_TIME_OF_DAY;
	moment->may_be_offset = rest && !*rest && strchr(text, ':') != strrchr(text, ':');
	return rest ? parse_zone(moment, parse_half_day(rest, &moment->ns)) : -EINVAL;
}

/* @text follows the date. A date alone is its midnight. */
static int parse_absolute(struct moment *moment, struct tm date, const char *text)
{
	int day = date.tm_mday, err;
	time_t midnight;

	if (date.tm_year < 70 || date.tm_year > LAST_YEAR - 1900 || isdigit((unsigned char)*text))
		return -EINVAL;
	midnight = timegm(&date); /* which carries 30 February over into March */
	if (date.tm_mday != day)
		return -EDOM;
	text += strspn(text, "Tt _");
	err = *text ? parse_time_of_day(moment, text) : parse_zone(moment, text);
	moment->kind = MOMENT_ABSOLUTE;
	moment->ns += midnight * NS_PER_SEC;
	return err;
}

int moment__parse(struct moment *moment, const char *text)
{
	struct tm date = { 0 };
	const char *rest;
	bool is_signed;

	text += strspn(text, " ");
	is_signed = *text == '-' || *text == '+';
	*moment = (struct moment){ 0 };
	rest = strptime(text, "%Y-%m-%d", &date) ?: strptime(text, "%Y/%m/%d", &date);
	if (rest)
		return parse_absolute(moment, date, rest);
	if (!is_signed && parse_time_of_day(moment, text) == 0)
		return 0;
	*moment = (struct moment){ .kind = *text == '-' ? MOMENT_BEFORE_END : MOMENT_AFTER_START };
	/* Unless it has a sign or starts with zeroes, 25:00:00 is more likely a slip than a
	 * duration. */
	if ((!is_signed && text[strspn(text, "0123456789")] == ':' &&
	     !text__starts_with(text, "00:")) ||
	    units__parse_duration(text + is_signed, NS_PER_SEC, &moment->ns))
		return -EINVAL;
	moment->ns = MIN(moment->ns, OFFSET_LIMIT_NS);
	return 0;
}

/* From what a clock in the zone of @moment reads, counted as if it were UTC, to the real time. */
static int64_t from_zone(const struct moment *moment, int64_t reading)
{
	time_t seconds = reading / NS_PER_SEC;
	struct tm fields;

	if (!moment->local)
		return reading - moment->zone_seconds * NS_PER_SEC;
	gmtime_r(&seconds, &fields);
	fields.tm_isdst = -1;
	return mktime(&fields) * NS_PER_SEC + reading % NS_PER_SEC;
}

/* The first time within the recording at which the clock read so, else the nearest. */
static int64_t nearest_day(const struct moment *moment, int64_t start, int64_t end)
{
	const int64_t day_ns = SECONDS_PER_DAY * NS_PER_SEC;
	int64_t best = 0, best_distance = INT64_MAX;

	for (int day = -1; day <= 2; day++) {
		int64_t time = from_zone(moment, (start / day_ns + day) * day_ns + moment->ns);
		int64_t distance = MAX(MAX(start - time, time - end), 0);

		if (distance < best_distance) {
			best = time;
			best_distance = distance;
		}
	}
	return best;
}

bool moment__is_offset(const struct moment *moment, int64_t start, int64_t end)
{
	int64_t time;

	if (moment->kind != MOMENT_TIME_OF_DAY || !moment->may_be_offset)
		return false;
	/* A time without a fraction may be that of the second in which it starts or ends. */
	time = nearest_day(moment, start, end);
	return (time <= start - NS_PER_SEC || time >= end + NS_PER_SEC) &&
	       moment->ns < end - start + NS_PER_SEC;
}

int64_t moment__resolve(const struct moment *moment, int64_t start, int64_t end, int64_t otherwise)
{
	switch (moment->kind) {
	case MOMENT_AFTER_START:
		return start + moment->ns;
	case MOMENT_BEFORE_END:
		return end - moment->ns;
	case MOMENT_TIME_OF_DAY:
		return moment__is_offset(moment, start, end) ? start + moment->ns
							     : nearest_day(moment, start, end);
	case MOMENT_ABSOLUTE:
		return from_zone(moment, moment->ns);
	default:
		return otherwise;
	}
}
