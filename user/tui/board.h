/* What top has collected: the processes, the host and the messages. Nothing here draws. */
#pragma once

#include "base/log.h"
#include "user/tui/watched.h"

#define MESSAGE_LIMIT 200
/* How long a process that has exited keeps its row. */
#define LINGER_NS (30 * NS_PER_SEC)

/* A log line, a loss or an exit. */
struct message {
	uint64_t number; /* from 1 */
	int64_t time;
	enum log_level level;
	enum event_kind kind; /* EVENT_LOST, EVENT_EXIT, or EVENT_HOST for a log line */
	char *text;

	/* Losses of one thing for one reason share a message. */
	uint64_t loss_key;
	double lost_count, lost_ns;
};

struct board {
	int64_t now;
	int64_t counted_until; /* the end of the latest interval of counters */
	int64_t window_ns;     /* over which rates are averaged */
	bool plumbing;	       /* CPU samples keep their whole stacks */

	struct event *host; /* NULL until it is known */
	struct history host_history;
	struct watched *processes; /* by id */
	size_t lingering;	   /* those that have exited */
	uint32_t kept_id;	   /* this one stays however long ago it exited */

	VEC(struct message) messages; /* oldest first */
	uint64_t message_count;	      /* ever added */
	bool has_losses;
};

#define board_for_each(item, board)                                                                \
	for (const struct watched *item = (board)->processes; item; item = item->hh.next)

struct board *board__new(int64_t window_ns);
/* One that later events leave alone. */
struct board *board__copy(const struct board *board);
void board__free(struct board *board);

void board__handle(struct board *board, const struct event *event);
void board__log(struct board *board, enum log_level level, const char *text);
/* Moves the clock on, and drops the rows that have lingered. */
void board__advance(struct board *board, int64_t now);

const struct watched *board__find(const struct board *board, uint32_t id);
/* Unknown for a process that has exited. */
double board__figure(const struct board *board, const struct watched *watched, enum figure figure);
