#include "user/tui/feed.h"

#include "base/clock.h"

/* A recording with no process in it can be silent for hours. */
#define SKIPPED_SILENCE_NS (10 * NS_PER_SEC)
/* Leaves room to add to a time from a damaged recording. */
#define LATEST_TIME (INT64_MAX / 2)

bool feed__is_recording(const struct feed *feed)
{
	return feed->source && !feed->source->ops->focus;
}

static void take_event(void *context, const struct event *event)
{
	struct feed *feed = context;
	struct event *copy;

	if (!feed__is_recording(feed)) {
		event_sink__send(&feed->sink, event);
		return;
	}
	copy = event__clone(event);
	copy->time = MIN(MAX(copy->time, 1), LATEST_TIME);
	if (copy->kind == EVENT_COUNTERS)
		copy->counters.interval_ns =
			MIN(copy->counters.interval_ns, LATEST_TIME - copy->time);
	vec__push(&feed->ahead, copy);
}

struct event_sink feed__input(struct feed *feed)
{
	return (struct event_sink){ take_event, feed };
}

void feed__free(struct feed *feed)
{
	while (feed->next < feed->ahead.count)
		event__free(feed->ahead.items[feed->next++]);
	vec__free(&feed->ahead);
}

static int64_t due_time(const struct event *event)
{
	return event->time +
	       (event->kind == EVENT_COUNTERS ? MAX(event->counters.interval_ns, 0) : 0);
}

static struct event *peek(struct feed *feed)
{
	if (feed->next == feed->ahead.count)
		feed->next = feed->ahead.count = 0;
	while (!feed->ahead.count && feed->source_state == SOURCE_MORE)
		feed->source_state = feed->source->ops->poll(feed->source, 0);
	return feed->ahead.count ? feed->ahead.items[feed->next] : NULL;
}

static void play(struct feed *feed, int64_t ns)
{
	struct event *event = peek(feed);

	if (event && due_time(event) - feed->now > SKIPPED_SILENCE_NS)
		feed->now = due_time(event);
	else if (event)
		feed->now += ns;
	for (; event && due_time(event) <= feed->now; event = peek(feed)) {
		event_sink__send(&feed->sink, event);
		event__free(event);
		feed->next++;
	}
	if (!event)
		feed->state = feed->source_state;
}

void feed__step(struct feed *feed, int64_t ns)
{
	struct source *source = feed->source;

	if (feed__is_recording(feed)) {
		play(feed, ns);
	} else {
		feed->state = source->ops->poll(source, (int)(ns / NS_PER_MS));
		feed->now = source->ops->now(source);
	}
	if (!feed->start)
		feed->start = feed->now;
}
