/*
 * read_wait_graph PID COUNT: reads who waits for whom, slowly, until COUNT single readings have had
 * a cycle in them. Prints how many of as many confirmed readings had one.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "user/proc/dotnet_process.h"
#include "user/proc/wait_graph.h"

#define LONGEST_PAUSE_US 200

static size_t (*read_at_once)(const struct memory *memory, uint64_t address, void *buffer,
			      size_t size);

/* It lingers over threads that wait for nothing, unevenly, so as not to fall into step. */
static size_t read_slowly(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	static uint64_t reads;

	size = read_at_once(memory, address, buffer, size);
	if (size == sizeof(uint64_t) && memcmp(buffer, &(uint64_t){ 0 }, size) == 0)
		usleep(set__hash_word(reads++) % LONGEST_PAUSE_US);
	return size;
}

static bool has_cycle(const struct wait_graph *graph)
{
	vec_for_each(edge, &graph->edges)
		if (edge->cycle != UNKNOWN)
			return true;
	return false;
}

static bool is_torn(struct wait_graph *graph, struct clr_runtime *runtime)
{
	lock_waits__read(&graph->waits, runtime, clock__monotonic());
	graph->edges.count = 0;
	vec_for_each(wait, &graph->waits.all)
		vec__push(&graph->edges, (struct wait_edge){ *wait, wait->tid, wait->owner_tid });
	wait_graph__find_cycles(graph);
	return has_cycle(graph);
}

int main(int argc, char **argv)
{
	struct wait_graph graph = { 0 };
	struct dotnet_process dotnet;
	struct process process = { 0 };
	long torn = 0, deadlocks = 0;

	if (argc != 3 || !dotnet_process__open(&dotnet, (pid_t)strtol(argv[1], NULL, 10)) ||
	    clr_runtime__open(dotnet.clr, CLR_HEAP) || clr_runtime__open(dotnet.clr, CLR_LOCKS))
		return 1;
	process.pid = process.ns_pid = dotnet.pid;
	read_at_once = dotnet.memory.memory.read;
	dotnet.memory.memory.read = read_slowly;
	while (torn < strtol(argv[2], NULL, 10) &&
	       wait_graph__read(&graph, &(struct wait_source){ dotnet.clr, &process })) {
		deadlocks += has_cycle(&graph);
		torn += is_torn(&graph, dotnet.clr);
	}
	printf("{\"torn_cycles\": %ld, \"deadlocks\": %ld}\n", torn, deadlocks);
	wait_graph__free(&graph);
	dotnet_process__close(&dotnet);
	return 0;
}
