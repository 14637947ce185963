#include "user/tui/board.h"

#include <inttypes.h>
#include <stdio.h>

#include "user/analyze/ending.h"
#include "user/tui/format.h"

/* On a build server processes come and go by the thousand. */
#define LINGERING_LIMIT 100

struct board *board__new(int64_t window_ns)
{
	struct board *board = xcalloc(1, sizeof(*board));

	board->window_ns = window_ns;
	history__init(&board->host_history, UNKNOWN);
	return board;
}

static void add_process(struct board *board, struct watched *watched)
{
	HASH_ADD(hh, board->processes, id, sizeof(watched->id), watched);
}

static void remove_process(struct board *board, struct watched *watched)
{
	board->lingering -= watched->exit != NULL;
	HASH_DEL(board->processes, watched);
	watched__free(watched);
}

struct board *board__copy(const struct board *board)
{
	struct board *copy = xcalloc(1, sizeof(*copy));

	*copy = *board;
	copy->host = board->host ? event__clone(board->host) : NULL;
	copy->processes = NULL;
	board_for_each(watched, board)
		add_process(copy, watched__copy(watched));
	memset(&copy->messages, 0, sizeof(copy->messages));
	vec_for_each(message, &board->messages)
		vec__push(&copy->messages, *message);
	vec_for_each(message, &copy->messages)
		message->text = xstrdup(message->text);
	return copy;
}

void board__free(struct board *board)
{
	if (!board)
		return;
	while (board->processes)
		remove_process(board, board->processes);
	vec_for_each(message, &board->messages)
		free(message->text);
	vec__free(&board->messages);
	event__free(board->host);
	free(board);
}

const struct watched *board__find(const struct board *board, uint32_t id)
{
	struct watched *watched;

	HASH_FIND(hh, board->processes, &id, sizeof(id), watched);
	return watched;
}

double board__figure(const struct board *board, const struct watched *watched, enum figure figure)
{
	return watched->exit ? UNKNOWN
			     : history__figure(&watched->history, figure, board->window_ns);
}

static void remove_message(struct board *board, struct message *message)
{
	const struct message *end = board->messages.items + --board->messages.count;

	free(message->text);
	memmove(message, message + 1, (end - message) * sizeof(*message));
}

/* Takes over the text. */
static void add_message(struct board *board, struct message message)
{
	if (board->messages.count == MESSAGE_LIMIT)
		remove_message(board, board->messages.items);
	message.number = ++board->message_count;
	message.time = board->now;
	vec__push(&board->messages, message);
}

void board__log(struct board *board, enum log_level level, const char *text)
{
	add_message(board,
		    (struct message){ .level = level, .kind = EVENT_HOST, .text = xstrdup(text) });
}

static char *describe_loss(const struct event *event, const struct message *sums)
{
	const struct process *process = event->process;
	char *whose =
		process ? xasprintf(" of %s (%" PRId64 ")", process->name, process->pid) : NULL;
	char amount[64] = "", *text;

	if (sums->lost_count > 0)
		snprintf(amount, sizeof(amount), ", %s so far",
			 format__number(sums->lost_count, UNIT_COUNT).text);
	else if (sums->lost_ns > 0)
		snprintf(amount, sizeof(amount), ", for %s",
			 format__number(sums->lost_ns, UNIT_DURATION).text);
	text = xasprintf("lost %s%s%s: %s", event->lost.what ?: "events", whose ?: "", amount,
			 event->lost.reason ?: "the reason is not known");
	free(whose);
	return text;
}

static void note_loss(struct board *board, const struct event *event)
{
	struct message message = { .level = LOG_LEVEL_WARN, .kind = EVENT_LOST };
	char *subject = describe_loss(event, &message);

	message.loss_key = hash_bytes(HASH_SEED, subject, strlen(subject));
	free(subject);
	vec_for_each(earlier, &board->messages) {
		if (earlier->kind == EVENT_LOST && earlier->loss_key == message.loss_key) {
			message = *earlier;
			remove_message(board, earlier);
			break;
		}
	}
	message.lost_count += (double)MAX(event->lost.count, 0);
	message.lost_ns += (double)MAX(event->lost.duration_ns, 0);
	message.text = describe_loss(event, &message);
	add_message(board, message);
	board->has_losses = true;
}

static void note_exit(struct board *board, const struct event *event)
{
	char *how = exit_event__describe(&event->exit);
	bool is_crash = ending__is_crash(ending__of(&event->exit));

	add_message(board, (struct message){
				   .level = is_crash ? LOG_LEVEL_WARN : LOG_LEVEL_INFO,
				   .kind = EVENT_EXIT,
				   .text = xasprintf("%s (%" PRId64 ") %s", event->process->name,
						     event->process->pid, how),
			   });
	free(how);
}

/* Every process's counters carry the host's CPU time; the first of each round is taken. */
static void note_counters(struct board *board, const struct event *event)
{
	const struct counters_event *counters = &event->counters;
	struct event host = event__make(EVENT_COUNTERS, event->time, NULL);
	int64_t end = event->time + counters->interval_ns;

	if (end - NS_PER_SEC / 2 < board->counted_until)
		return;
	board->counted_until = end;
	host.counters.interval_ns = counters->interval_ns;
	host.counters.cpu_ns = counters->host_busy_ns;
	history__add_counters(&board->host_history, &host);
}

void board__handle(struct board *board, const struct event *event)
{
	static const struct host_event unknown_host = { .cpus = UNKNOWN, .memory_bytes = UNKNOWN };
	struct watched *watched;

	board->now = MAX(board->now, event->time);
	if (event->kind == EVENT_HOST) {
		event__free(board->host);
		board->host = event__clone(event);
		board->host_history.host_cpus = event->host.cpus;
	} else if (event->kind == EVENT_LOST) {
		note_loss(board, event);
	}
	if (!event->process)
		return;

	watched = (struct watched *)board__find(board, event->process->id);
	if (!watched) {
		watched = watched__new(event->process,
				       board->host ? &board->host->host : &unknown_host);
		watched->plumbing = board->plumbing;
		add_process(board, watched);
	}
	board->lingering += event->kind == EVENT_EXIT && !watched->exit;
	watched__handle(watched, event);
	if (event->kind == EVENT_COUNTERS)
		note_counters(board, event);
	else if (event->kind == EVENT_EXIT)
		note_exit(board, event);
}

void board__advance(struct board *board, int64_t now)
{
	struct watched *watched, *next;

	board->now = MAX(board->now, now);
	/* What was logged before the first event had no clock to go by. */
	vec_for_each(message, &board->messages)
		message->time = message->time ?: board->now;
	if (!board->lingering)
		return;
	HASH_ITER(hh, board->processes, watched, next) {
		if (!watched->exit || watched->id == board->kept_id ||
		    (board->lingering <= LINGERING_LIMIT &&
		     watched->exit->time > board->now - LINGER_NS))
			continue;
		remove_process(board, watched);
	}
}
