#include "clr/event_counts.h"

#include "clr/accessor.h"
#include "clr/library/locks.h"
#include "clr/threads.h"

#define TABLES_SIZE_LIMIT (4u << 20)
#define THREAD_SIZE_LIMIT 4096
#define FIRST_VERSION_WITH_QCALL_TABLE 7
#define FIRST_VERSION_WITH_MANAGED_MONITOR 11

/* An FCall's function comes before its name in the table, and a QCall's after it. */
enum call_kind {
	FCALL = -1,
	QCALL = 1,
};

static struct accessor decode_call(const struct clr_runtime *runtime, const uint64_t *words,
				   size_t count, uint64_t name, enum call_kind kind)
{
	struct accessor accessor = { 0 };

	for (size_t i = 1; name && i + 1 < count; i++) {
		if (words[i] == runtime->image.bias + name) {
			accessor__decode(&accessor, runtime->memory, words[i + kind]);
			break;
		}
	}
	return accessor;
}

static uint64_t resolve(const struct clr_runtime *runtime, struct accessor_global global)
{
	struct peek peek = { runtime->memory };
	uint64_t address = accessor_global__resolve(global, &peek);

	return peek.failed ? 0 : address;
}

struct event_counts event_counts__find(const struct clr_runtime *runtime)
{
	const struct runtime_symbols *symbols = &runtime->image.symbols;
	size_t size = MIN(symbols->call_tables_size, TABLES_SIZE_LIMIT), count;
	uint64_t *words = xcalloc(size + 1, 1);
	struct accessor throws, locks;

	count = runtime->memory->read(runtime->memory, runtime->image.bias + symbols->call_tables,
				      words, size) /
		sizeof(*words);
	throws = decode_call(runtime, words, count, symbols->exception_count_name, FCALL);
	/* It passes the member's offset and the past total to a function that adds them up. */
	locks = decode_call(runtime, words, count, symbols->lock_count_name,
			    runtime->layout.version < FIRST_VERSION_WITH_QCALL_TABLE ? FCALL
										     : QCALL);
	free(words);
	return (struct event_counts){
		.exceptions = resolve(runtime, throws.globals[0]),
		.past_lock_waits = resolve(runtime, locks.global_argument),
		.thread_lock_waits =
			locks.constant_argument < THREAD_SIZE_LIMIT ? locks.constant_argument : 0,
	};
}

uint32_t event_counts__exceptions(const struct event_counts *counts, struct peek *peek)
{
	peek->failed |= !counts->exceptions;
	return peek__u32(peek, counts->exceptions);
}

static int64_t native_lock_waits(const struct event_counts *counts, struct clr_runtime *runtime,
				 struct peek *peek)
{
	struct clr_threads threads = { 0 };
	int64_t count;

	peek->failed |= !counts->past_lock_waits || !counts->thread_lock_waits ||
			clr_runtime__open(runtime, CLR_THREADS);
	count = (int64_t)peek__u64(peek, counts->past_lock_waits);
	clr_threads__read(&threads, &runtime->layout, peek);
	vec_for_each(thread, &threads.all)
		total__add(&count, peek__u32(peek, *thread + counts->thread_lock_waits));
	vec__free(&threads.all);
	return count;
}

int64_t event_counts__lock_waits(const struct event_counts *counts, struct clr_runtime *runtime,
				 struct peek *peek)
{
	struct clr_query query = clr_query__over(&runtime->types);
	int64_t count = locks__contention_count(&query);

	peek->failed |= query.peek.failed;
	if (runtime->layout.version < FIRST_VERSION_WITH_MANAGED_MONITOR)
		total__add(&count, native_lock_waits(counts, runtime, peek));
	return count;
}
