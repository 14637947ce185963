/* The flight recorder: keeps the recent past in memory, and saves it when a trigger fires. */
#pragma once

#include <stdio.h>

#include "user/analyze/trigger.h"

struct flight_options {
	const char *folder;
	struct trigger trigger;
	int64_t before_ns, after_ns;
	int64_t cooldown_ns;
	int64_t memory_bytes, disk_bytes;
};

struct flight;

/* NULL, with a cause and a remedy in *problem for the caller to free. @options must outlive it. */
struct flight *flight__open(const struct flight_options *options, char **problem);
void flight__close(struct flight *flight);

const char *flight__folder(const struct flight *flight);

void flight__handle(struct flight *flight, const struct event *event);
void flight__tick(struct flight *flight, int64_t now);
/* Saves what has been triggered without waiting for the time after it, and waits for the disk. */
void flight__finish(struct flight *flight, int64_t now);
void flight__write_metrics(const struct flight *flight, FILE *out);
