#include "user/proc/wait_graph.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"

#define GC_WAIT_NS (50 * NS_PER_MS)

static int compare_tids(const void *a, const void *b)
{
	return COMPARE(((const struct wait_edge *)a)->tid, ((const struct wait_edge *)b)->tid);
}

static struct wait_edge *find(const struct wait_graph *graph, int64_t tid)
{
	if (!graph->edges.count)
		return NULL;
	return bsearch(&(struct wait_edge){ .tid = tid }, graph->edges.items, graph->edges.count,
		       sizeof(struct wait_edge), compare_tids);
}

/* Gives each edge of the cycle through @start the number @cycle, and returns their lowest tid. */
static int64_t mark_cycle(const struct wait_graph *graph, struct wait_edge *start, int64_t cycle)
{
	struct wait_edge *edge = start;
	int64_t lowest = start->tid;

	do {
		edge->cycle = cycle;
		lowest = MIN(lowest, edge->tid);
		edge = find(graph, edge->owner_tid);
	} while (edge != start);
	return lowest;
}

/* A thread waits for one lock, so a walk has found a cycle once it meets its own trail. */
void wait_graph__find_cycles(struct wait_graph *graph)
{
	const struct wait_edge **trails = xcalloc(graph->edges.count + 1, sizeof(void *));

	vec__sort(&graph->edges, compare_tids);
	vec_for_each(edge, &graph->edges)
		edge->cycle = UNKNOWN;
	vec_for_each(start, &graph->edges) {
		struct wait_edge *edge = start;

		for (; edge && !trails[edge - graph->edges.items];
		     edge = find(graph, edge->owner_tid))
			trails[edge - graph->edges.items] = start;
		if (edge && trails[edge - graph->edges.items] == start)
			mark_cycle(graph, edge, mark_cycle(graph, edge, UNKNOWN));
	}
	free(trails);
}

static void confirm(struct wait_graph *graph, const struct wait_graph *earlier)
{
	vec_for_each(edge, &graph->edges) {
		const struct wait_edge *before = find(earlier, edge->tid);

		edge->lacks_owner &=
			before && before->lacks_owner && before->wait.owner == edge->wait.owner;
		if (edge->cycle != UNKNOWN &&
		    (!before || edge->switches == UNKNOWN || before->switches != edge->switches))
			mark_cycle(graph, edge, UNKNOWN);
	}
}

static void add_edge(struct wait_graph *graph, const struct wait_source *source, int proc_fd,
		     const struct lock_wait *wait, int64_t read_at)
{
	struct wait_edge edge = {
		*wait,
		thread_ids__outside(source->ids, source->process, wait->tid, read_at),
		thread_ids__outside(source->ids, source->process, wait->owner_tid, read_at),
		.switches = UNKNOWN,
	};

	if (!procfs__thread_name(proc_fd, (pid_t)edge.tid, edge.name))
		return;
	if (!procfs__thread_name(proc_fd, (pid_t)edge.owner_tid, edge.owner_name)) {
		edge.owner_tid = UNKNOWN;
		edge.lacks_owner = wait->owner;
	}
	vec__push(&graph->edges, edge);
}

/* Sets *@is_doubtful if it has found what needs confirming. */
static bool read_once(struct wait_graph *graph, const struct wait_source *source, bool *is_doubtful)
{
	struct proc_status status;
	int64_t read_at;
	int proc_fd;

	graph->edges.count = 0;
	if (!lock_waits__read(&graph->waits, source->runtime, clock__monotonic() + GC_WAIT_NS))
		return false;
	if (!graph->waits.all.count)
		return true;
	read_at = clock__monotonic();
	proc_fd = file__open_proc((pid_t)source->process->pid, "", O_PATH);
	vec_for_each(wait, &graph->waits.all)
		add_edge(graph, source, proc_fd, wait, read_at);
	wait_graph__find_cycles(graph);
	vec_for_each(edge, &graph->edges) {
		*is_doubtful |= edge->cycle != UNKNOWN || edge->lacks_owner;
		if (edge->cycle != UNKNOWN &&
		    proc_status__read_thread(&status, proc_fd, (pid_t)edge->tid) &&
		    !status.is_running)
			edge->switches = status.switches;
	}
	close_fd(&proc_fd);
	return true;
}

bool wait_graph__read(struct wait_graph *graph, const struct wait_source *source)
{
	struct wait_graph first;
	bool is_doubtful = false, has_read = read_once(graph, source, &is_doubtful);

	if (!has_read || !is_doubtful)
		return has_read;
	first = *graph;
	*graph = (struct wait_graph){ 0 };
	has_read = read_once(graph, source, &is_doubtful);
	confirm(graph, &first);
	wait_graph__free(&first);
	return has_read;
}

void wait_graph__free(struct wait_graph *graph)
{
	vec__free(&graph->waits.all);
	vec__free(&graph->edges);
}
