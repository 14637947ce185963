/* What a report keeps of each event. web/recording.js reads the columns by their names. */
#pragma once

#include "user/analyze/bins.h"
#include "user/analyze/chain_looks.h"

enum report_table {
	TABLE_COUNTERS,
	TABLE_MARKS, /* exits and gaps, by a label that describes them */
	TABLE_GC,
	TABLE_PAUSES,	/* labelled with the neighbour that had the CPU */
	TABLE_JIT,	/* the stack is the method; labelled with the tier */
	TABLE_THROWS,	/* the stack is the type and the site */
	TABLE_MESSAGES, /* the same; labelled with the message */
	TABLE_CPU,
	TABLE_OFF_CPU,
	TABLE_ALLOC,
	TABLE_LOCKS,
	TABLE_EXCEPTIONS,
	TABLE_OWNERS, /* the stack is the lock and the waiter; labelled with the owner */
	TABLE_ROUTES,
	TABLE_PEERS,
	TABLE_ROUTE_LATENCIES, /* a key for each bucket of each route's histogram */
	TABLE_PEER_LATENCIES,
	TABLE_AWAITS,	/* the stack is the wait and the app's method; labelled with the route */
	TABLE_REQUESTS, /* the same */
	TABLE_REQUEST_SAMPLES,
	REPORT_TABLE_COUNT,
};

extern const char *const report_table_names[REPORT_TABLE_COUNT];

/* The pauses of a collection come just before it, so a few are enough. */
#define RECENT_PAUSES 16

struct report_tables {
	struct bins all[REPORT_TABLE_COUNT];
	int64_t start; /* times in columns count from here */
	int64_t idle_ns;
	bool plumbing, lines;
	struct recent_pause {
		uint32_t process_id;
		struct pause_event pause; /* without its text */
	} recent[RECENT_PAUSES];
	size_t pauses_seen;
	struct chain_looks awaits, requests;
};

void report_tables__init(struct report_tables *tables);
void report_tables__free(struct report_tables *tables);
void report_tables__add(struct report_tables *tables, const struct event *event);
