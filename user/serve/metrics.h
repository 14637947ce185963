/* Turns events into a bounded set of series. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

struct metrics_options {
	int64_t linger_ns; /* how long series outlive their process */
	int64_t max_processes;
};

struct metrics;

struct metrics *metrics__new(const struct metrics_options *options);
void metrics__free(struct metrics *metrics);

void metrics__handle(struct metrics *metrics, const struct event *event);
/* Drops the series whose time is up. */
void metrics__tick(struct metrics *metrics, int64_t now);
void metrics__write(const struct metrics *metrics, FILE *out);
