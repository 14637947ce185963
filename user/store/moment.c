#include "user/store/moment.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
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

static int parse_time(struct moment *moment, const char *text)
{
	struct tm date = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &date);

	moment->kind = rest ? MOMENT_ABSOLUTE : MOMENT_TIME_OF_DAY;
	if (rest && (date.tm_year < 70 || date.tm_year > LAST_YEAR - 1900))
		return -EINVAL;
	rest = parse_clock(rest ? rest + strspn(rest, "Tt _") : text, &moment->ns);
	if (moment->kind == MOMENT_ABSOLUTE)
		moment->ns += timegm(&date) * NS_PER_SEC;
	return rest ? parse_zone(moment, rest) : -EINVAL;
}

int moment__parse(struct moment *moment, const char *text)
{
	text += strspn(text, " ");
	*moment = (struct moment){ .kind = *text == '-' ? MOMENT_BEFORE_END : MOMENT_AFTER_START };
	if (strchr(text, ':'))
		return parse_time(moment, text);
	if (units__parse_duration(text + (*text == '-' || *text == '+'), NS_PER_SEC, &moment->ns))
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

int64_t moment__resolve(const struct moment *moment, int64_t start, int64_t end, int64_t otherwise)
{
	switch (moment->kind) {
	case MOMENT_AFTER_START:
		return start + moment->ns;
	case MOMENT_BEFORE_END:
		return end - moment->ns;
	case MOMENT_TIME_OF_DAY:
		return nearest_day(moment, start, end);
	case MOMENT_ABSOLUTE:
		return from_zone(moment, moment->ns);
	default:
		return otherwise;
	}
}
