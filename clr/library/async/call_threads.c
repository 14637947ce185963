#include "clr/library/async/call_threads.h"

#define WORD sizeof(uint64_t)
#define STACK_BYTES_READ (64u << 10)
/* A method that calls native code has some of its variables below its Frame. */
#define BYTES_BELOW_FRAME 256
/* Task.Wait is never further than this from the top of a stack that is blocked in it. */
#define WAIT_WORDS 256
#define WORD_LIMIT (1u << 22)

struct stack_word {
	uint64_t value, address;
	uint32_t thread;
};

struct known_thread {
	int32_t own_tid;
	uint64_t base, top; /* of its stack; the second is 0 while it runs managed code */
	uint32_t votes, markers;
	const struct stack_word *witness;
};

struct thread_stacks {
	uint64_t reading;
	struct clr_threads list;
	VEC(struct known_thread) all;
	VEC(struct stack_word) words; /* those that point into the heap, by value */
	uint64_t buffer[STACK_BYTES_READ / WORD];
};

/*
 * A thread that leaves managed code links a Frame on its stack, which stands in for its stack
 * pointer. Where the stack of any other thread ends is not known, so old words count too.
 */
static void add_thread(struct async_reader *reader, struct thread_stacks *stacks, uint64_t address)
{
	const struct clr_layout *layout = &reader->runtime->layout;
	struct peek peek = { &reader->objects.cache.memory };
	uint64_t base = peek__u64(&peek, address + layout->thread_stack_base);
	uint64_t limit = peek__u64(&peek, address + layout->thread_stack_limit);
	uint64_t top = (peek__u64(&peek, address + layout->thread_frame) & ~(WORD - 1)) -
		       BYTES_BELOW_FRAME;
	bool is_managed = peek__u32(&peek, address + layout->thread_is_managed);
	struct known_thread thread = { (int32_t)peek__u32(&peek, address + layout->thread_tid),
				       base, is_managed ? 0 : top };
	size_t size;

	if (is_managed)
		top = MAX(base - STACK_BYTES_READ, limit);
	if (peek.failed || !thread.own_tid || top < limit || top >= base)
		return;
	size = reader->runtime->memory->read(reader->runtime->memory, top, stacks->buffer,
					     MIN(base - top, sizeof(stacks->buffer)));
	for (size_t i = 0; i < size / WORD && stacks->words.count < WORD_LIMIT; i++)
		if (gc_ranges__find(&reader->ranges, stacks->buffer[i]))
			vec__push(&stacks->words,
				  (struct stack_word){ stacks->buffer[i], top + i * WORD,
						       stacks->all.count });
	vec__push(&stacks->all, thread);
}

static struct thread_stacks *read_stacks(struct async_reader *reader)
{
	struct thread_stacks *stacks = reader->threads ?: xcalloc(1, sizeof(*stacks));
	struct clr_runtime *runtime = reader->runtime;

	reader->threads = stacks;
	if (stacks->reading == reader->readings)
		return stacks;
	stacks->reading = reader->readings;
	stacks->all.count = stacks->words.count = 0;
	if (clr_runtime__open(runtime, CLR_THREADS) || !async_reader__read_ranges(reader))
		return stacks;
	/* If a thread ends meanwhile, those before it in the list are still good. */
	clr_threads__read(&stacks->list, &runtime->layout,
			  &(struct peek){ &reader->objects.cache.memory });
	vec_for_each(thread, &stacks->list.all)
		add_thread(reader, stacks, *thread);
	vec__sort(&stacks->words, compare_u64);
	return stacks;
}

static size_t first_word_from(const struct thread_stacks *stacks, uint64_t value)
{
	size_t low = 0, high = stacks->words.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (stacks->words.items[middle].value < value)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool holds(const struct thread_stacks *stacks, uint32_t thread, uint64_t value)
{
	for (size_t i = first_word_from(stacks, value);
	     i < stacks->words.count && stacks->words.items[i].value == value; i++)
		if (stacks->words.items[i].thread == thread)
			return true;
	return false;
}

uint64_t task__blocker(struct async_reader *reader, struct clr_object task)
{
	struct object_reader *objects = &reader->objects;
	struct clr_object continuation =
		object_reader__follow(objects, task, "m_continuationObject");
	struct clr_object list = object_reader__array(objects, continuation);

	if (async_reader__role(reader, continuation) == ASYNC_BLOCKER)
		return clr_object__address(continuation);
	array_for_each_address(
		item, objects,
		list) if (async_reader__role(reader, object_reader__at(objects, item)) ==
			  ASYNC_BLOCKER) return item;
	return 0;
}

/* The sign of a ManualResetEventSlim's state says so. */
static bool is_set(struct object_reader *objects, struct clr_object event)
{
	return object_reader__number(objects, event, "m_combinedState", -1) < 0;
}

/* Several threads can wait for one task, so any event will do if the thread has one too. */
static uint64_t find_awaited(struct async_reader *reader, const struct thread_stacks *stacks,
			     uint32_t thread)
{
	const struct memory *memory = reader->runtime->memory;
	uint64_t words[WAIT_WORDS], shared = 0;
	size_t count =
		memory->read(memory, stacks->all.items[thread].top, words, sizeof(words)) / WORD;
	bool has_blocker = false;

	for (size_t i = 0; i < count; i++) {
		struct clr_object object = async_reader__try(
			reader, gc_ranges__find(&reader->ranges, words[i]) ? words[i] : 0);
		enum async_role role = async_reader__role(reader, object);
		uint64_t blocker;

		has_blocker |= role == ASYNC_BLOCKER && !is_set(&reader->objects, object);
		if (!async_role__is_task(role) || !task__is_pending(reader, object))
			continue;
		blocker = task__blocker(reader, object);
		if (blocker && holds(stacks, thread, blocker))
			return words[i];
		shared = shared ?: blocker ? words[i] : 0;
	}
	return has_blocker ? shared : 0;
}

struct call_thread call_threads__find(struct async_reader *reader,
				      const struct call_marker *markers, size_t count)
{
	struct thread_stacks *stacks = read_stacks(reader);
	const struct known_thread *best = NULL;
	bool had_failed = reader->objects.query.peek.failed;
	uint64_t task;

	vec_for_each(thread, &stacks->all)
		thread->votes = thread->markers = 0;
	for (size_t marker = 0; marker < count; marker++) {
		for (size_t i = first_word_from(stacks, markers[marker].start);
		     i < stacks->words.count && stacks->words.items[i].value < markers[marker].end;
		     i++) {
			const struct stack_word *word = &stacks->words.items[i];
			struct known_thread *thread = &stacks->all.items[word->thread];

			/* The outermost word stays put the longest. */
			if (!thread->votes++ || word->address > thread->witness->address)
				thread->witness = word;
			thread->markers |= 1u << marker;
		}
	}
	vec_for_each(thread, &stacks->all)
		if (thread->markers == (1u << count) - 1 &&
		    thread->votes > (best ? best->votes : 0))
			best = thread;
	if (!best)
		return (struct call_thread){ 0 };
	task = best->top ? find_awaited(reader, stacks, best - stacks->all.items) : 0;
	/* A stack has old words too, which lead to nonsense without anything being torn. */
	reader->objects.query.peek.failed = had_failed;
	return (struct call_thread){
		best->own_tid,	      best->top != 0, best->votes, best->witness->address,
		best->witness->value, best->base,     task
	};
}
