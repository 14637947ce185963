/*
 * Usage: invent_threads PID
 *
 * Walks the heap of a process of .NET 11 as if it had 60,000 threads, each with a vast stack of
 * zeroes, and prints why the walk is not whole. The process is not changed.
 */
#include <stdio.h>

#include "base/clock.h"
#include "clr/walk/walk.h"
#include "user/proc/dotnet_process.h"

#define THREADS 60000
#define THREAD_SIZE 4096ULL
/* Above any real address. The stacks lie above the threads. */
#define FIRST_THREAD (1ULL << 60)
#define STACK_BASE (1ULL << 61)
#define MEMORY_LIMIT (64 << 20)
#define WALK_NS (100 * NS_PER_MS)

struct invented_memory {
	struct memory memory;
	const struct memory *sound;
	const struct clr_layout *layout;
	uint64_t first_link; /* its address */
};

static uint64_t invented_word(const struct invented_memory *invented, uint64_t address)
{
	const struct clr_layout *layout = invented->layout;
	uint64_t index = (address - FIRST_THREAD) / THREAD_SIZE, offset = address % THREAD_SIZE;

	if (address == invented->first_link)
		return FIRST_THREAD;
	if (index >= THREADS)
		return 0;
	if (offset == layout->thread_next && index + 1 < THREADS)
		return address - offset + THREAD_SIZE;
	if (offset == layout->thread_stack_base)
		return STACK_BASE;
	return offset == layout->thread_tid ? index + 1 : 0;
}

static size_t read_invented(const struct memory *memory, uint64_t address, void *buffer,
			    size_t size)
{
	const struct invented_memory *invented =
		container_of(memory, struct invented_memory, memory);
	uint64_t word = invented_word(invented, address);

	if (address < FIRST_THREAD && address != invented->first_link)
		return invented->sound->read(invented->sound, address, buffer, size);
	memcpy(memset(buffer, 0, size), &word, MIN(size, sizeof(word)));
	return size;
}

int main(int argc, char **argv)
{
	struct invented_memory invented = { { read_invented } };
	struct dotnet_process process;
	struct clr_runtime *runtime;
	struct heap_walk walk;

	if (argc != 2 || !dotnet_process__open(&process, (pid_t)strtol(argv[1], NULL, 10)))
		return 2;
	invented.sound = &process.memory.memory;
	runtime = clr_runtime__new(&invented.memory, process.clr->image);
	invented.layout = &runtime->layout;
	if (clr_runtime__open(runtime, CLR_HEAP) || clr_runtime__open(runtime, CLR_THREADS))
		return 2;
	invented.first_link =
		peek__u64(&(struct peek){ invented.sound }, runtime->layout.thread_store) +
		runtime->layout.store_first_thread;

	heap_walk__init(&walk, runtime,
			(struct walk_options){ invented.sound, .memory_limit = MEMORY_LIMIT,
					       .deadline_ns = INT64_MAX });
	/* The time starts after the statics are found, however slow the machine is. */
	if (clr_runtime__open(runtime, CLR_LOADER) || !heap_roots__prepare(&walk.roots))
		return 2;
	walk.options.deadline_ns = walk.roots.deadline_ns = clock__monotonic() + WALK_NS;
	if (heap_walk__run(&walk) && walk.roots.threads.all.count == THREADS)
		puts(walk.incomplete ?: "it is whole");
	heap_walk__free(&walk);
	clr_runtime__free(runtime);
	dotnet_process__close(&process);
	return 0;
}
