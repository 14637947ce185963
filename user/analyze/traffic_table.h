/* Adds up EVENT_PEER or EVENT_ROUTE over time, for each process. */
#pragma once

#include "user/model/tally.h"
#include "user/model/traffic.h"

struct traffic_row {
	struct tally_entry entry;
	struct event *sum; /* as one event for the whole time, once it is settled */
	struct histogram latencies;
};

struct traffic_table {
	enum event_kind kind;
	struct tally rows;
	struct tally watched; /* the time for which each process was */
	struct tally awaited; /* methods, by the peer that they were seen to await */
	int64_t left_out;     /* events of rows past the limit */
};

struct traffic_table traffic_table__make(enum event_kind kind, size_t limit);
/* Takes what concerns it of any event. */
void traffic_table__handle(struct traffic_table *table, const struct event *event);
/* Works out the percentiles, and puts the rows that cost the most time first. */
void traffic_table__settle(struct traffic_table *table);
void traffic_table__free(struct traffic_table *table);
