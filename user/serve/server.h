/* The endpoints and jobs of `serve`, and the one loop that they share with capture. */
#pragma once

#include "user/serve/address.h"
#include "user/serve/flight.h"
#include "user/serve/metrics.h"
#include "user/serve/push.h"

enum flight_need {
	FLIGHT_OFF,
	FLIGHT_IF_POSSIBLE, /* metrics are still worth serving from a read-only root */
	FLIGHT_REQUIRED,
};

struct server_options {
	union address address;
	int sample_hz; /* 0 without CPU samples */
	struct metrics_options metrics;
	struct push_options push;
	struct flight_options flight;
	enum flight_need flight_need;
};

struct server;

/* NULL after logging a cause and a remedy. @options must outlive it. */
struct server *server__open(struct server_options *options);
struct event_sink server__sink(struct server *server);

/* Polls @source until it ends or fails, or @is_done says so. Returns the last result of poll. */
int server__run(struct server *server, struct source *source, bool (*is_done)(void *context),
		void *context);

/* Once the source has sent its last: saves and pushes what is pending, and frees @server. */
void server__close(struct server *server);
