#include "user/proc/lock_names.h"

#include "base/clock.h"
#include "base/page_cache.h"
#include "clr/sync_table.h"

#define LOCK_LIMIT 1024
#define NAMING_NS (50 * NS_PER_MS)
#define INDEXING_NS NS_PER_SEC
/* A type can be loaded at any time. Listing the statics again takes this share of the time. */
#define INDEX_COST_FACTOR 500

struct search {
	struct clr_runtime *runtime;
	const struct static_index *statics;
	const struct lock_wait *wait;

	enum lock_kind kind;
	uint64_t type;
	const struct indexed_static *holder;
};

static bool search_between_collections(void *context)
{
	struct search *search = context;
	struct page_cache cache = page_cache__over(search->runtime->memory);
	uint64_t object = lock_wait__object(search->wait, search->runtime), locked = object;
	struct peek peek = { &cache.memory, !object };

	if (search->wait->is_managed)
		locked = sync_table__object_of_lock(&search->runtime->layout, &peek, object);
	search->kind = locked ? LOCK_KIND_MONITOR : LOCK_KIND_LOCK;
	search->type = peek__u64(&peek, locked ?: object) & OBJECT_TYPE_MASK;
	search->holder = static_index__find(search->statics, &cache.memory, locked ?: object);
	page_cache__free(&cache);
	return !peek.failed;
}

static bool name_lock(struct named_lock *lock, struct search search, int64_t deadline_ns)
{
	struct clr_modules *modules = &search.runtime->modules;
	struct gc_epoch epoch;

	if (gc_heap__between_collections(&search.runtime->gc, deadline_ns, &epoch,
					 search_between_collections, &search))
		return false;
	lock->kind = search.kind;
	lock->type = lock->type ?: method_table__spell(modules, search.type, true);
	lock->name = search.holder ? indexed_static__name(search.holder, modules) : NULL;
	return true;
}

static struct named_lock *find(const struct lock_names *names, uint64_t id)
{
	vec_for_each(lock, &names->all)
		if (lock->id == id)
			return lock;
	return NULL;
}

/* The id of a lock that nobody waits for can pass to another. */
static void forget_all_but(struct lock_names *names, const struct lock_waits *waits)
{
	size_t kept = 0;

	vec_for_each(lock, &names->all) {
		lock->is_awaited = false;
		vec_for_each(wait, &waits->all)
			lock->is_awaited |= wait->lock_id == lock->id;
		if (lock->is_awaited) {
			names->all.items[kept++] = *lock;
		} else {
			free(lock->type);
			free(lock->name);
		}
	}
	names->all.count = kept;
}

/* Returns whether the index is now a new one. */
static bool refresh_index(struct lock_names *names, struct clr_runtime *runtime)
{
	int64_t began = clock__monotonic();

	if (began - names->indexed_at < names->index_cost_ns * INDEX_COST_FACTOR ||
	    clr_runtime__open(runtime, CLR_LOADER))
		return false;
	static_index__build(&names->statics, &runtime->types, began + INDEXING_NS);
	names->indexed_at = clock__monotonic();
	names->index_cost_ns = names->indexed_at - began;
	return true;
}

void lock_names__update(struct lock_names *names, struct clr_runtime *runtime,
			const struct lock_waits *waits, bool is_eager)
{
	bool wants_index = false, has_new_index;
	int64_t deadline_ns;

	forget_all_but(names, waits);
	vec_for_each(wait, &waits->all)
		if (wait->lock_id && names->all.count < LOCK_LIMIT && !find(names, wait->lock_id))
			vec__push(&names->all, (struct named_lock){ wait->lock_id, UNKNOWN });
	vec_for_each(lock, &names->all)
		wants_index |= !lock->is_settled && (is_eager || lock->is_awaited);
	has_new_index = wants_index && refresh_index(names, runtime);

	deadline_ns = clock__monotonic() + NAMING_NS;
	vec_for_each(wait, &waits->all) {
		struct named_lock *lock = find(names, wait->lock_id);

		if (!lock || lock->is_settled || (lock->type && !has_new_index))
			continue;
		/* Without a name, it is settled once an index that is newer than it has none. */
		if (name_lock(lock, (struct search){ runtime, &names->statics, wait }, deadline_ns))
			lock->is_settled = lock->name || has_new_index;
		if (clock__monotonic() >= deadline_ns)
			break;
	}
}

void lock_names__describe(const struct lock_names *names, uint64_t id,
			  struct blocked_event *blocked)
{
	const struct named_lock *lock = find(names, id);

	blocked->lock_id = id ? (int64_t)(id & INT64_MAX) : UNKNOWN;
	if (!lock)
		return;
	blocked->lock_kind = lock->kind;
	blocked->lock_type = lock->type;
	blocked->lock_name = lock->name;
}

void lock_names__free(struct lock_names *names)
{
	forget_all_but(names, &(struct lock_waits){ 0 });
	vec__free(&names->all);
	vec__free(&names->statics.all);
}
