/*
 * Usage: move_empty_string PID
 *
 * Opens a real process's heap as if String.Empty had just been moved away: first at rest, and then
 * during a collection. Prints "opened" or "refused" for each. The process is not changed.
 */
#include <stdio.h>

#include "clr/heap/object.h"
#include "user/proc/dotnet_process.h"

struct altered_memory {
	struct memory memory;
	const struct memory *sound;
	uint64_t moved_object;
	uint64_t raised_flag; /* 0 for none */
};

static size_t read_altered(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct altered_memory *altered = container_of(memory, struct altered_memory, memory);

	size = altered->sound->read(altered->sound, address, buffer, size);
	if (address == altered->moved_object)
		memset(buffer, 0, size);
	if (address == altered->raised_flag && size)
		*(uint8_t *)buffer = 1;
	return size;
}

static void try_to_open(const struct altered_memory *altered, struct clr_image image)
{
	struct clr_runtime *runtime = clr_runtime__new(&altered->memory, image);

	puts(clr_runtime__open(runtime, CLR_HEAP) ? "refused" : "opened");
	clr_runtime__free(runtime);
}

int main(int argc, char **argv)
{
	struct altered_memory altered = { { read_altered } };
	struct dotnet_process process;
	struct clr_query query;
	struct clr_object empty;

	if (argc != 2 || !dotnet_process__open(&process, (pid_t)strtol(argv[1], NULL, 10)) ||
	    clr_runtime__open(process.clr, CLR_HEAP))
		return 2;
	query = clr_query__over(&process.clr->types);
	empty = clr_object__reference(&query, clr_query__core_type(&query, "System.String"),
				      "Empty");
	altered.sound = &process.memory.memory;
	altered.moved_object = empty.fields - OBJECT_FIELDS;
	try_to_open(&altered, process.clr->image);
	altered.raised_flag = process.clr->gc.is_suspended;
	try_to_open(&altered, process.clr->image);
	dotnet_process__close(&process);
	return 0;
}
