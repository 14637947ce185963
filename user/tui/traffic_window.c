#include "user/tui/traffic_window.h"

#define ROW_LIMIT 512
#define EVENT_LIMIT 16384

struct traffic_window traffic_window__make(enum event_kind kind)
{
	return (struct traffic_window){ traffic_table__make(kind, ROW_LIMIT) };
}

static void add_up(struct traffic_window *window)
{
	traffic_table__free(&window->table);
	vec_for_each(event, &window->events)
		traffic_table__handle(&window->table, *event);
	traffic_table__settle(&window->table);
}

struct traffic_window traffic_window__copy(const struct traffic_window *window)
{
	struct traffic_window copy = traffic_window__make(window->table.kind);

	copy.length_ns = window->length_ns;
	vec_for_each(event, &window->events)
		vec__push(&copy.events, event__clone(*event));
	add_up(&copy);
	return copy;
}

static void drop_ended_by(struct traffic_window *window, int64_t time)
{
	size_t kept = 0;

	vec_for_each(event, &window->events) {
		if (event__end(*event) > time) {
			window->events.items[kept++] = *event;
			continue;
		}
		window->began = MAX(window->began, event__end(*event));
		event__free(*event);
	}
	window->events.count = kept;
}

static bool concerns(const struct traffic_window *window, const struct event *event)
{
	return event->kind == window->table.kind ||
	       (window->table.kind == EVENT_PEER && event->kind == EVENT_AWAIT &&
		event->await.wait.peer_address);
}

void traffic_window__handle(struct traffic_window *window, const struct event *event)
{
	int64_t now = event__end(event), start;

	if (concerns(window, event) && window->events.count < EVENT_LIMIT)
		vec__push(&window->events, event__clone(event));
	/* Until its templates were known, its requests were counted by port. */
	if (event->kind == EVENT_ENDPOINT && window->table.kind == EVENT_ROUTE)
		drop_ended_by(window, INT64_MAX);
	if (event->kind != EVENT_COUNTERS || now < TRAFFIC_WINDOW_NS)
		return;
	start = now - TRAFFIC_WINDOW_NS;
	drop_ended_by(window, start);
	window->began = window->began ?: MAX(event->time, 0);
	window->length_ns = now - MAX(window->began, start - NS_PER_SEC);
	add_up(window);
}

void traffic_window__free(struct traffic_window *window)
{
	drop_ended_by(window, INT64_MAX);
	vec__free(&window->events);
	traffic_table__free(&window->table);
}
