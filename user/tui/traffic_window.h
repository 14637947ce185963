/* The peers or the routes of one process, over its last few seconds. */
#pragma once

#include "base/clock.h"
#include "user/analyze/traffic_table.h"

#define TRAFFIC_WINDOW_NS (10 * NS_PER_SEC)

struct traffic_window {
	struct traffic_table table; /* as of the last EVENT_COUNTERS */
	int64_t length_ns;	    /* that it covers */

	VEC(struct event *) events;
	int64_t began; /* 0 before the first EVENT_COUNTERS */
};

struct traffic_window traffic_window__make(enum event_kind kind);
struct traffic_window traffic_window__copy(const struct traffic_window *window);
void traffic_window__handle(struct traffic_window *window, const struct event *event);
void traffic_window__free(struct traffic_window *window);
