/*
 * Usage: damage_heap PID ROUNDS
 *
 * A fuzzer for the readers of the heap, whose seed is a real process: each round sees its memory
 * with some words replaced by wild pointers, cycles and huge lengths. The process is not changed.
 * Prints how many rounds gave a whole walk, a census and nothing.
 */
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "clr/walk/retention.h"
#include "user/heap/walk_events.h"
#include "user/model/heap_look.h"
#include "user/proc/dotnet_process.h"
#include "user/proc/runtime_usage.h"

#define WORD sizeof(uint64_t)
#define MEMORY_LIMIT (64 << 20)
#define ROUND_NS (2 * NS_PER_SEC)
#define HANG_SECONDS 30

#define check(condition) ((condition) ? (void)0 : abort())

struct damaged_memory {
	struct memory memory;
	const struct memory *sound;
	uint64_t seed;
	uint64_t rarity; /* one word in this many is damaged; 0 for none */
};

static uint64_t damage(uint64_t word, uint64_t address, uint64_t random)
{
	const uint64_t choices[] = {
		0,
		UINT64_MAX,
		INT32_MAX,
		random,
		address - random % 8 * WORD,
		word + random % 8 * WORD,
		word ^ 1ULL << random % 64,
	};

	return choices[(random >> 32) % ARRAY_SIZE(choices)];
}

/* A word reads the same each time, as it would in a process that is hostile and not just busy. */
static size_t read_damaged(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct damaged_memory *damaged = container_of(memory, struct damaged_memory, memory);

	size = damaged->sound->read(damaged->sound, address, buffer, size);
	if (!size)
		return 0;
	for (uint64_t at = address - address % WORD; damaged->rarity && at < address + size;
	     at += WORD) {
		uint64_t random = set__hash_word(at ^ damaged->seed), first = MAX(at, address),
			 word;

		if ((random >> 16) % damaged->rarity ||
		    !memory__read(damaged->sound, at, &word, WORD))
			continue;
		word = damage(word, at, set__hash_word(random));
		memcpy((char *)buffer + (first - address), (char *)&word + (first - at),
		       MIN(at + WORD, address + size) - first);
	}
	return size;
}

static void add_to_look(void *look, const struct event *event)
{
	heap_look__add(look, event);
}

/* Whatever was read, every reachable byte is under one root, and no holder counts one twice. */
static void check_answer(struct heap_walk *walk)
{
	struct heap_look look = { 0 };
	struct heap_holders holders;
	int64_t under_roots = 0, held = 0;

	walk_events__send(walk, NULL, SIZE_MAX / 2, &(struct event_sink){ add_to_look, &look });
	check(look.heap);
	check(look.heap->heap.covered_bytes <= look.heap->heap.total_bytes);
	holders = heap_holders__find(&look, NULL, SIZE_MAX);
	vec_for_each(node, &look.nodes)
		under_roots += (*node)->heap_node.parent ? 0 : (*node)->heap_node.retained_bytes;
	vec_for_each(holder, &holders.all)
		held += holder->event->heap_holder.retained_bytes;
	check(under_roots == MAX(look.heap->heap.bytes, 0) && held <= under_roots);
	heap_holders__free(&holders);
	heap_look__free(&look);
}

static void read_counters(struct clr_runtime *runtime, pid_t pid)
{
	struct runtime_usage *usage = runtime_usage__new(runtime, pid, true);
	struct event event = event__make(EVENT_COUNTERS, 0, NULL);

	runtime_usage__read(usage, 0, &event.counters);
	runtime_usage__free(usage);
}

enum outcome {
	WHOLE,
	CENSUS,
	REFUSED,
	OUTCOME_COUNT,
};

static enum outcome walk_once(struct clr_runtime *runtime, const struct memory *objects)
{
	enum outcome outcome = REFUSED;
	struct heap_walk walk;

	heap_walk__init(&walk, runtime,
			(struct walk_options){ objects, .memory_limit = MEMORY_LIMIT,
					       .deadline_ns = clock__monotonic() + ROUND_NS });
	if (heap_walk__run(&walk)) {
		check_answer(&walk);
		outcome = walk.dominators ? WHOLE : CENSUS;
	}
	heap_walk__free(&walk);
	return outcome;
}

/* The runtime's own structures are damaged in every other round, and less, or no walk would start.
 */
static enum outcome run_round(const struct dotnet_process *process, uint64_t round)
{
	const struct memory *sound = &process->memory.memory;
	uint64_t seed = set__hash_word(round + 1);
	struct damaged_memory objects = { { read_damaged }, sound, seed, 2ULL << seed % 12 };
	struct damaged_memory structures = {
		{ read_damaged }, sound, seed, round % 2 ? 32ULL << (seed >> 8) % 8 : 0
	};
	struct clr_runtime *runtime = clr_runtime__new(&structures.memory, process->clr->image);
	enum outcome outcome = REFUSED;

	if (!clr_runtime__open(runtime, CLR_HEAP)) {
		read_counters(runtime, process->pid);
		outcome = walk_once(runtime, &objects.memory);
	}
	clr_runtime__free(runtime);
	return outcome;
}

int main(int argc, char **argv)
{
	int outcomes[OUTCOME_COUNT] = { 0 };
	struct dotnet_process process;

	if (argc != 3 || !dotnet_process__open(&process, (pid_t)strtol(argv[1], NULL, 10)))
		return 2;
	for (uint64_t round = strtoull(argv[2], NULL, 10); round--;) {
		alarm(HANG_SECONDS);
		outcomes[run_round(&process, round)]++;
	}
	dotnet_process__close(&process);
	printf("%d %d %d\n", outcomes[WHOLE], outcomes[CENSUS], outcomes[REFUSED]);
	return 0;
}
