/* What every thread is doing. */
#include "user/tui/pane.h"

enum {
	TID,
	NAME,
	STATE,
	CPU,
	SWITCHES,
	CPU_TIME,
	WHERE,
	THREAD_COLUMNS
};

/* The order of the STATE column. */
enum {
	RANK_IDLE,
	RANK_WAITING,
	RANK_RUNNING
};

static const struct column columns[THREAD_COLUMNS] = {
	[TID] = { "TID", UNIT_ID, 5, 0, "thread id, as clrbpf sees it", COLUMN_RISING },
	[NAME] = { "NAME", UNIT_TEXT, 15, 0, "its name, which the kernel cuts to 15 bytes" },
	[STATE] = { "STATE", UNIT_TEXT, 8, 1, "idle is a pool or runtime thread with no work" },
	[CPU] = { "CPU%", UNIT_PERCENT, 4, 0, "CPU time; 100 is one core" },
	[SWITCHES] = { "SWITCH/s", UNIT_RATE, 5, 3, "times a second that it left a CPU" },
	[CPU_TIME] = { "TIME", UNIT_DURATION, 6, 2, "CPU time since it started" },
	[WHERE] = { "WHERE", UNIT_TEXT, 32, 1, "the app's innermost method on its stack",
		    COLUMN_NAME },
};

static struct cell state_cell(const struct thread_event *thread)
{
	const char *name = enum__name(thread_state_names, thread->state);

	if (thread->idle == 1)
		return (struct cell){ RANK_IDLE, "idle" };
	if (thread->state == THREAD_RUNNING)
		return (struct cell){ RANK_RUNNING, name, STYLE_GRAPH };
	return (struct cell){ RANK_WAITING, name };
}

static void fill(struct table *table, const struct watched *watched)
{
	for (const struct watched_thread *thread = watched->threads; thread;
	     thread = thread->hh.next) {
		const struct event *seen = thread->seen;
		const struct frame *where = stack__app_frame(seen->stack);
		struct row *row = table__add_row(table, (uint64_t)thread->tid, seen);

		row->style = seen->thread.idle == 1 ? STYLE_DIM : STYLE_PLAIN;
		row->cells[TID].number = (double)thread->tid;
		row->cells[NAME].text = seen->thread.name;
		row->cells[STATE] = state_cell(&seen->thread);
		row->cells[CPU].number = thread->cpu_percent;
		row->cells[SWITCHES].number = thread->switch_rate;
		row->cells[CPU_TIME].number = (double)seen->thread.cpu_ns;
		row->cells[WHERE].text = where ? where->name : NULL;
	}
}

static const struct stack *explain(struct pen *pen, const struct watched *watched,
				   const struct row *row)
{
	const struct event *seen = row->item;
	const struct event *wait = blocked_threads__find(&watched->blocked, seen->tid);

	pane__draw_field(pen, "seen at", format__clock(seen->time).text);
	if (wait) {
		char *lock = blocked_event__lock(&wait->blocked);
		char *owner = blocked_event__owner(&wait->blocked);

		pane__draw_field(pen, wait->blocked.deadlock == UNKNOWN ? "waits for" : "deadlock",
				 lock);
		pane__draw_field(pen, "held by", owner);
		free(lock);
		free(owner);
	}
	return seen->stack;
}

const struct pane threads_pane = {
	.title = "Threads",
	.about = "Every thread, looked at once a second while this pane is open. None is stopped.",
	.when_empty = "No thread has been looked at yet.",
	.subject = SUBJECT_THREADS,
	.extra = { SUBJECT_THREADS, 0 },
	.layout = { columns, THREAD_COLUMNS, CPU, STATE },
	.fill = fill,
	.explain = explain,
};
