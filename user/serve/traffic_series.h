/* The series of one process that have a peer or a route among their labels. */
#pragma once

#include "user/model/event.h"
#include "user/serve/exposition.h"

struct series;

/* Each has LABEL_COUNT_LIMIT entries at most, and one for the rest. */
struct traffic_series {
	struct tally peers, routes;
};

struct traffic_series traffic_series__make(void);
void traffic_series__free(struct traffic_series *traffic);
void traffic_series__add(struct traffic_series *traffic, const struct event *event);

/* Writes their families, for each process in the hash table @all. */
void traffic_series__write_all(const struct series *all, FILE *out);
