/* --push: a CPU profile of each busy process, every interval, to Pyroscope's POST /ingest. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"
#include "user/serve/push_target.h"

struct push_options {
	struct push_target target;
	int64_t interval_ns;
	int64_t buffer_bytes;
};

struct event_base;
struct push;

/* @options must outlive it. */
struct push *push__new(struct event_base *loop, const struct push_options *options, int sample_hz);
void push__free(struct push *push);

void push__handle(struct push *push, const struct event *event);
void push__tick(struct push *push, int64_t now);
/* Sends what there is, and runs the loop for a moment to let it arrive. */
void push__finish(struct push *push, int64_t now);
void push__write_metrics(const struct push *push, FILE *out);

/* The series that Pyroscope files it under: Shop{host=web-1,pid=42}. Free the result. */
char *push__series_name(const struct process *process, const char *hostname);
