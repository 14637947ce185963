#include "clr/library/lock_waits.h"

#include <errno.h>

#include "clr/heap/object.h"
#include "clr/heap/statics.h"
#include "clr/sync_table.h"
#include "clr/threads.h"

#define TRIES 3
#define FIRST_VERSION_WITH_MONITOR_IDS 10
#define FIRST_VERSION_WITH_LOCK_IDS 11
#define SYNC_INDEX_MASK 0x7fffffff

enum blocking_kind {
	BLOCKED_ON_MONITOR = 0,
	BLOCKED_ON_LOCK = 2, /* 1 and 3 are waits for a pulse */
};

/* ThreadBlockingInfo. Before .NET 9 it is a DebugBlockingItem, with a word more after @place. */
struct blocking_info {
	uint64_t place;
	uint32_t kind;
	int32_t timeout_ms;
};

struct reader {
	struct clr_runtime *runtime;
	struct clr_threads threads;
	VEC(uint32_t) managed_ids;	   /* of as many of @threads as were needed */
	struct thread_static first_record; /* from .NET 11 on */

	uint64_t thread;
	struct lock_wait wait; /* of @thread; without a place if there is none */
};

/* The innermost record of the thread. One that is ending may have lost its storage. */
static uint64_t find_record(const struct reader *reader)
{
	const struct clr_layout *layout = &reader->runtime->layout;
	struct peek peek = { reader->runtime->memory };
	uint64_t at;

	if (layout->thread_blocking)
		at = reader->thread + layout->thread_blocking;
	else if (layout->locals_blocking)
		at = peek__u64(&peek, reader->thread + layout->thread_statics) +
		     layout->locals_blocking;
	else
		at = thread_static__address(reader->first_record, layout, &peek, reader->thread);
	return at ? peek__u64(&peek, at) : 0;
}

static struct blocking_info read_record(const struct reader *reader, struct peek *peek,
					uint64_t record)
{
	const struct clr_layout *layout = &reader->runtime->layout;
	struct blocking_info info;

	peek->failed |= record < peek__u64(peek, reader->thread + layout->thread_stack_limit) ||
			record >= peek__u64(peek, reader->thread + layout->thread_stack_base);
	peek__bytes(peek, record + (layout->thread_blocking ? sizeof(uint64_t) : 0), &info,
		    sizeof(info));
	info.place = peek__u64(peek, record);
	return info;
}

/* A Monitor is the first member of its sync block. */
static uint64_t object_of_monitor(const struct clr_layout *layout, struct peek *peek,
				  uint64_t monitor)
{
	struct sync_entry entry = sync_table__entry(
		layout, peek, peek__u32(peek, monitor + layout->monitor_index) & SYNC_INDEX_MASK);

	peek->failed |= entry.block != monitor;
	return entry.object;
}

/* A Lock moves, but the handle of the event that its waiters sleep on stays the same. */
static uint64_t id_of_lock(struct clr_query *query, struct clr_object lock)
{
	struct clr_object event = lock;

	/* From .NET 11 on, the first Monitor.Wait puts a Condition in between. */
	if (clr_object__has(query, event, "_waitEventOrCondition"))
		event = clr_object__reference(query, event, "_waitEventOrCondition");
	if (clr_object__has(query, event, "_waitEvent"))
		event = clr_object__reference(query, event, "_waitEvent");
	return clr_object__integer(query, clr_object__reference(query, event, "_waitHandle"),
				   "handle");
}

/* The word that led to @address may be stale, so its type is checked before it is looked up. */
static struct clr_object lock_at(struct clr_query *query, uint64_t address)
{
	struct clr_object lock = clr_query__core_type(query, "System.Threading.Lock");

	query->peek.failed |= !lock.type || (peek__u64(&query->peek, address) & OBJECT_TYPE_MASK) !=
						    lock.type->address;
	return clr_object__at(query, address);
}

static void read_lock(struct lock_wait *wait, struct clr_runtime *runtime)
{
	const struct clr_layout *layout = &runtime->layout;
	struct clr_query query = clr_query__over(&runtime->types);
	struct peek *peek = &query.peek;
	struct clr_object lock;

	if (wait->is_managed) {
		lock = lock_at(&query, peek__u64(peek, wait->place));
		wait->lock_id = id_of_lock(&query, lock);
		wait->owner = (uint32_t)clr_object__integer(&query, lock, "_owningThreadId");
	} else {
		object_of_monitor(layout, peek, wait->place);
		wait->lock_id = wait->place;
		wait->owner = peek__uint(peek, wait->place + layout->monitor_owner,
					 layout->version < FIRST_VERSION_WITH_MONITOR_IDS
						 ? sizeof(uint64_t)
						 : sizeof(uint32_t));
	}
	if (peek->failed)
		wait->lock_id = wait->owner = 0;
}

/* A wait that ends meanwhile counts as none. */
static bool read_wait(void *context)
{
	struct reader *reader = context;
	struct peek peek = { reader->runtime->memory };
	uint64_t record = find_record(reader);
	struct blocking_info info, again;
	struct lock_wait wait;

	reader->wait = (struct lock_wait){ 0 };
	if (!record)
		return true;
	info = read_record(reader, &peek, record);
	if (!peek.failed && info.kind != BLOCKED_ON_MONITOR && info.kind != BLOCKED_ON_LOCK)
		return true;
	wait = (struct lock_wait){ peek__u32(&peek,
					     reader->thread + reader->runtime->layout.thread_tid),
				   info.timeout_ms, info.kind == BLOCKED_ON_LOCK, info.place };
	read_lock(&wait, reader->runtime);
	again = read_record(reader, &peek, record);
	if (find_record(reader) != record || memcmp(&info, &again, sizeof(info)) != 0)
		return true;
	reader->wait = wait;
	return !peek.failed;
}

/* Most threads wait for no lock and a native Monitor never moves: neither needs the GC to rest. */
static bool read_thread(struct reader *reader, int64_t deadline_ns)
{
	struct gc_epoch epoch;
	bool has_read = read_wait(reader);
	int err;

	if (!reader->wait.is_managed && !thread_static__can_move(reader->first_record))
		return has_read;
	err = gc_heap__between_collections(&reader->runtime->gc, deadline_ns, &epoch, read_wait,
					   reader);
	if (err == -EBUSY)
		reader->wait.lock_id = reader->wait.owner = 0;
	return err != -EIO;
}

static uint32_t managed_id(struct reader *reader, size_t index)
{
	struct peek peek = { reader->runtime->memory };

	if (index == reader->managed_ids.count)
		vec__push(&reader->managed_ids,
			  peek__u32(&peek, reader->threads.all.items[index] +
						   reader->runtime->layout.thread_id));
	return reader->managed_ids.items[index];
}

/* A Monitor began by naming its owner's Thread, and a Lock its tid. Both came to use managed ids.
 */
static uint32_t tid_of_owner(struct reader *reader, const struct lock_wait *wait)
{
	const struct clr_layout *layout = &reader->runtime->layout;
	bool is_by_id = layout->version >= (wait->is_managed ? FIRST_VERSION_WITH_LOCK_IDS
							     : FIRST_VERSION_WITH_MONITOR_IDS);

	if (wait->is_managed && !is_by_id)
		return (uint32_t)wait->owner;
	for (size_t i = 0; i < reader->threads.all.count; i++) {
		uint64_t thread = reader->threads.all.items[i];

		if (wait->owner == (is_by_id ? managed_id(reader, i) : thread))
			return peek__u32(&(struct peek){ reader->runtime->memory },
					 thread + layout->thread_tid);
	}
	return 0;
}

static bool read_all(struct lock_waits *waits, struct reader *reader, int64_t deadline_ns)
{
	struct clr_runtime *runtime = reader->runtime;
	struct clr_query query = clr_query__over(&runtime->types);

	waits->all.count = reader->managed_ids.count = 0;
	if (runtime->layout.thread_statics_info)
		reader->first_record = thread_static__find(
			&runtime->types, &query.peek,
			clr_query__core_type(&query, "System.Threading.ThreadBlockingInfo").type,
			"t_first");
	if (!clr_threads__read(&reader->threads, &runtime->layout, &query.peek))
		return false;
	vec_for_each(thread, &reader->threads.all) {
		struct lock_wait *wait = &reader->wait;

		reader->thread = *thread;
		if (!read_thread(reader, deadline_ns))
			return false;
		wait->owner_tid = wait->owner ? tid_of_owner(reader, wait) : 0;
		/* One that has just got its lock still has the record. */
		if (wait->place && wait->tid != wait->owner_tid)
			vec__push(&waits->all, *wait);
	}
	return true;
}

bool lock_waits__read(struct lock_waits *waits, struct clr_runtime *runtime, int64_t deadline_ns)
{
	struct reader reader = { runtime };
	bool has_read = false;

	for (int tries = 0; !has_read && tries < TRIES; tries++)
		has_read = read_all(waits, &reader, deadline_ns);
	vec__free(&reader.threads.all);
	vec__free(&reader.managed_ids);
	return has_read;
}

uint64_t lock_wait__object(const struct lock_wait *wait, struct clr_runtime *runtime)
{
	struct clr_query query = clr_query__over(&runtime->types);
	uint64_t object = wait->is_managed
				  ? peek__u64(&query.peek, wait->place)
				  : object_of_monitor(&runtime->layout, &query.peek, wait->place);

	if (wait->is_managed && id_of_lock(&query, lock_at(&query, object)) != wait->lock_id)
		return 0;
	return query.peek.failed ? 0 : object;
}
