/* The input is a runtime's memory: its threads, what they are blocked on, and its sync table. */
#include "clr/library/lock_waits.h"
#include "clr/sync_table.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"
#include "user/proc/wait_graph.h"

/* Addresses, and then offsets. */
enum {
	STORE_POINTER = 8,
	TABLE_POINTER = 16,
	CACHE_POINTER = 24,
	STORE = 32,
	TABLE = 48,
	THREADS = 96,
	STRIDE = 128, /* a thread, the record on its stack and the Monitor that it holds */
	SEED_SIZE = THREADS + 2 * STRIDE,

	TID = 8,
	STACK_BASE = 16,
	STACK_LIMIT = 24,
	BLOCKING = 32,
	RECORD = 40,
	MONITOR = 80,
	OWNER = 8,
	INDEX = 20,
};

static const struct clr_layout layout = {
	.version = 8,
	.thread_store = STORE_POINTER,
	.sync_table = TABLE_POINTER,
	.sync_cache = CACHE_POINTER,
	.thread_tid = TID,
	.thread_stack_base = STACK_BASE,
	.thread_stack_limit = STACK_LIMIT,
	.thread_blocking = BLOCKING,
	.monitor_owner = OWNER,
	.monitor_index = INDEX,
};

static size_t read_input(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct fake_memory *input = container_of(memory, struct fake_memory, memory);

	if (address >= input->size)
		return 0;
	size = MIN(size, input->size - address);
	memcpy(buffer, input->bytes + address, size);
	return size;
}

/* Returns how many threads are in a cycle. */
static size_t read_graph(const uint8_t *data, size_t size)
{
	struct fake_memory memory = { { read_input }, data, size };
	struct clr_runtime *runtime = clr_runtime__new(&memory.memory, (struct clr_image){ 0 });
	struct wait_graph graph = { 0 };
	size_t deadlocked = 0;

	runtime->layout = layout;
	runtime->types.modules = &runtime->modules;
	runtime->gc.memory = &memory.memory;
	/* It has no core library, so every Lock is unknown. */
	vec__push(&runtime->types.core_types, (struct core_type){ "System.Threading.Lock" });
	lock_waits__read(&graph.waits, runtime, 0);
	vec_for_each(wait, &graph.waits.all) {
		lock_wait__object(wait, runtime);
		vec__push(&graph.edges, (struct wait_edge){ *wait, wait->tid, wait->owner_tid });
	}
	wait_graph__find_cycles(&graph);
	vec_for_each(edge, &graph.edges) {
		fuzz__check(edge->cycle <= edge->tid);
		deadlocked += edge->cycle != UNKNOWN;
	}
	sync_table__object_of_lock(&layout, &(struct peek){ &memory.memory }, 1);
	wait_graph__free(&graph);
	clr_runtime__free(runtime);
	return deadlocked;
}

void fuzz__seeds(void)
{
	uint8_t bytes[SEED_SIZE] = { 0 };

	fake_runtime__put(bytes, STORE_POINTER, STORE, 8);
	fake_runtime__put(bytes, TABLE_POINTER, TABLE, 8);
	fake_runtime__put(bytes, CACHE_POINTER, THREADS + TID, 8);
	fake_runtime__put(bytes, STORE, THREADS, 8);
	fake_runtime__put(bytes, THREADS, THREADS + STRIDE, 8);
	for (size_t i = 0; i < 2; i++) {
		size_t thread = THREADS + i * STRIDE, other = THREADS + (1 - i) * STRIDE;

		fake_runtime__put(bytes, thread + TID, i + 2, 4);
		fake_runtime__put(bytes, thread + STACK_BASE, SEED_SIZE, 8);
		fake_runtime__put(bytes, thread + BLOCKING, thread + RECORD, 8);
		fake_runtime__put(bytes, thread + RECORD, other + MONITOR, 8);
		fake_runtime__put(bytes, thread + MONITOR + OWNER, thread, 8);
		fake_runtime__put(bytes, thread + MONITOR + INDEX, i + 1, 4);
		fake_runtime__put(bytes, TABLE + (i + 1) * sizeof(struct sync_entry),
				  thread + MONITOR, 8);
	}
	fuzz__check(read_graph(bytes, sizeof(bytes)) == 2);
	fuzz__add_seed(bytes, sizeof(bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_graph(data, size);
	return 0;
}
