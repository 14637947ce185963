#include "user/analyze/pause_parts.h"

#include "base/units.h"
#include "user/analyze/observe/amounts.h"

static const struct {
	const char *name;
	size_t offset;
} parts[PAUSE_PART_COUNT] = {
	[PAUSE_SUSPEND] = { "suspending threads", offsetof(struct pause_event, suspend_ns) },
	[PAUSE_WORK] = { "GC work", offsetof(struct pause_event, work_ns) },
	[PAUSE_CPU_WAIT] = { "waiting for a CPU", offsetof(struct pause_event, cpu_wait_ns) },
	[PAUSE_THROTTLED] = { "throttled", offsetof(struct pause_event, throttled_ns) },
	[PAUSE_FAULTS] = { "page faults", offsetof(struct pause_event, fault_ns) },
	[PAUSE_OTHER] = { "asleep", offsetof(struct pause_event, other_ns) },
};

static int64_t *member(const struct pause_event *pause, enum pause_part part)
{
	return (int64_t *)((char *)pause + parts[part].offset);
}

const char *pause_part__name(enum pause_part part)
{
	return parts[part].name;
}

int64_t pause_part__ns(const struct pause_event *pause, enum pause_part part)
{
	return amount__known(*member(pause, part));
}

void pause__add(struct pause_event *sum, const struct pause_event *pause)
{
	amount__add(&sum->pause_ns, pause->pause_ns);
	amount__add(&sum->suspend_cpu_wait_ns, pause->suspend_cpu_wait_ns);
	for (enum pause_part part = 0; part < PAUSE_PART_COUNT; part++)
		amount__add(member(sum, part), *member(pause, part));
}

/* The largest part that is not in the mask @except. */
static enum pause_part largest(const struct pause_event *pause, unsigned int except)
{
	enum pause_part found = PAUSE_PART_COUNT;

	for (enum pause_part part = 0; part < PAUSE_PART_COUNT; part++)
		if (!(except & 1u << part) &&
		    (found == PAUSE_PART_COUNT ||
		     pause_part__ns(pause, part) > pause_part__ns(pause, found)))
			found = part;
	return found;
}

enum pause_part pause__cause(const struct pause_event *pause)
{
	enum pause_part other = largest(pause, 1u << PAUSE_WORK);

	return pause_part__ns(pause, other) > pause->pause_ns / 4 ? other : PAUSE_WORK;
}

void pause__print_parts(const struct pause_event *pause, FILE *out)
{
	unsigned int done = 0;
	enum pause_part part;

	while ((part = largest(pause, done)) != PAUSE_PART_COUNT) {
		int64_t ns = pause_part__ns(pause, part);
		int64_t percent = amount__scale(ns, pause->pause_ns, 100);

		if (percent < 1)
			break;
		fprintf(out, "%s%s %s (%d%%)", done ? ", " : "", parts[part].name,
			units__duration(ns).text, (int)MIN(percent, 100));
		done |= 1u << part;
	}
}
