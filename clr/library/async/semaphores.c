#include "clr/library/async/semaphores.h"

#include "base/clock.h"

#define CALLS_SEARCHED 3
#define WAITER_LIMIT (1u << 22)
/* Listing the statics is slow, and a process goes on loading types. */
#define STATICS_LIFE_NS (60 * NS_PER_SEC)
#define STATICS_PATIENCE_NS (10 * NS_PER_SEC)

struct named_waiter {
	uint64_t address;
	const char *name;
};

struct semaphore_names {
	VEC(struct static_slot) statics; /* those that hold a semaphore */
	int64_t listed_at;
	struct set waiters; /* of the reading that is numbered @reading */
	uint64_t reading;
};

static void list_statics(struct async_reader *reader, struct semaphore_names *names)
{
	struct heap_roots roots = { &reader->kinds,
				    .deadline_ns = clock__monotonic() + STATICS_PATIENCE_NS };
	int64_t cpu_ns = clock__read(CLOCK_THREAD_CPUTIME_ID);

	names->statics.count = 0;
	if (!clr_runtime__open(reader->runtime, CLR_LOADER))
		heap_roots__prepare(&roots);
	vec_for_each(slot, &roots.statics) {
		uint64_t value =
			peek__u64(&(struct peek){ &reader->objects.cache.memory }, slot->address);

		if (async_reader__role(reader, async_reader__try(reader, value)) == ASYNC_SEMAPHORE)
			vec__push(&names->statics, *slot);
	}
	heap_roots__free(&roots);
	names->listed_at = clock__monotonic();
	reader->setup_ns += clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

/* Under load the head changes all the time, so @queue is all that were seen ahead of the waiter. */
static bool has_queue(struct async_reader *reader, struct clr_object semaphore,
		      const struct set *queue)
{
	struct object_reader *objects = &reader->objects;
	const struct named_waiter *waiter;
	uint64_t head;

	if (async_reader__role(reader, semaphore) != ASYNC_SEMAPHORE)
		return false;
	head = object_reader__word(objects,
				   object_reader__locate(objects, semaphore, "m_asyncHead"));
	set_for_each_match(waiter, queue, set__hash_word(head))
		if (waiter->address == head)
			return true;
	return false;
}

static const char *name_by_static(struct async_reader *reader, const struct set *queue)
{
	struct semaphore_names *names = reader->semaphores;

	if (!names->listed_at || clock__monotonic() - names->listed_at > STATICS_LIFE_NS)
		list_statics(reader, names);
	vec_for_each(slot, &names->statics) {
		uint64_t value = object_reader__word(&reader->objects, slot->address);

		if (has_queue(reader, async_reader__try(reader, value), queue))
			return slot->name + strlen("static ");
	}
	return NULL;
}

static const char *name_by_field(struct async_reader *reader, struct clr_object holder,
				 const struct set *queue)
{
	struct references fields;
	const char *field;

	async_reader__references(reader, holder, &fields);
	for (size_t i = 0; i < fields.count; i++) {
		if (!has_queue(reader, fields.all[i].target, queue))
			continue;
		field = object_kinds__field(
			&reader->kinds, object_kinds__get(&reader->kinds, holder.type->address, 0),
			fields.all[i].offset);
		if (field)
			return object_kinds__intern(
				&reader->kinds,
				xasprintf("%s.%s", async_reader__type_name(reader, holder.type),
					  field));
	}
	return NULL;
}

static const char *name_by_calls(struct async_reader *reader, const struct async_calls *calls,
				 const struct set *queue)
{
	struct references locals;
	const char *name = NULL;

	for (size_t up = 1; up <= MIN(calls->count, CALLS_SEARCHED) && !name; up++) {
		async_reader__references(reader, calls->all[calls->count - up].locals, &locals);
		for (size_t i = 0; i < locals.count && !name; i++)
			if (async_reader__role(reader, locals.all[i].target) == ASYNC_OTHER)
				name = name_by_field(reader, locals.all[i].target, queue);
	}
	return name;
}

static struct named_waiter *find_waiter(const struct set *waiters, uint64_t address)
{
	struct named_waiter *waiter;

	set_for_each_match(waiter, waiters, set__hash_word(address))
		if (waiter->address == address)
			break;
	return waiter;
}

/* Adds the waiters from @waiter towards the head, up to one that has a name, which it returns. */
static const struct named_waiter *list_ahead(struct async_reader *reader, struct clr_object waiter,
					     struct set *queue)
{
	struct peek peek = { &reader->objects.cache.memory };
	uint64_t at = clr_object__address(waiter);
	uint64_t link = object_reader__locate(&reader->objects, waiter, "Prev") - at;
	struct named_waiter *known = NULL;

	for (; at && queue->count < WAITER_LIMIT && !find_waiter(queue, at) &&
	       !(known = find_waiter(&reader->semaphores->waiters, at));
	     at = peek__u64(&peek, at + link)) {
		struct named_waiter *added = xcalloc(1, sizeof(*added));

		added->address = at;
		set__add(queue, set__hash_word(at), added);
	}
	return known;
}

const char *semaphores__name(struct async_reader *reader, struct clr_object waiter,
			     const struct async_calls *calls)
{
	struct semaphore_names *names = reader->semaphores ?: xcalloc(1, sizeof(*names));
	const struct named_waiter *known;
	struct set queue = { 0 };
	const char *name;

	reader->semaphores = names;
	if (names->reading != reader->readings)
		set__free_items(&names->waiters);
	names->reading = reader->readings;

	known = list_ahead(reader, waiter, &queue);
	name = known ? known->name
		     : name_by_static(reader, &queue) ?: name_by_calls(reader, calls, &queue);
	for (size_t i = 0; i < queue.capacity; i++) {
		struct named_waiter *added = queue.slots[i].item;

		if (!added)
			continue;
		added->name = name;
		set__add(&names->waiters, queue.slots[i].hash, added);
	}
	set__free(&queue);
	return name;
}
