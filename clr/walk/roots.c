#include "clr/walk/roots.h"

#include "base/clock.h"
#include "base/text.h"
#include "clr/heap/statics.h"
#include "clr/metadata/source_name.h"

#define PAGE 4096
#define VALUE_LIMIT (1u << 26)
#define STACK_SIZE_LIMIT (64u << 20)
/* Where a running thread's stack ends is not known. */
#define RUNNING_STACK_SIZE (64u << 10)
/* In a thread's ThreadLocalData. */
#define THREAD_STATICS_ARRAY 8

static enum root_tier tier_of(const char *name)
{
	return text__equal(name, "static ThreadPool.s_workQueue") ||
			       text__starts_with(name, "static ThreadPoolWorkQueue.")
		       ? TIER_QUEUED_WORK
		       : TIER_STATICS;
}

static void add_statics(struct heap_roots *roots, struct clr_type *type)
{
	struct clr_runtime *runtime = roots->kinds->runtime;
	char *owner = NULL, name[METHOD_NAME_SIZE];

	clr_types__read_fields(&runtime->types, type);
	vec_for_each(field, &type->fields) {
		struct strbuf out = strbuf__over(name, sizeof(name));
		struct static_slot slot;

		if (field->storage != STORAGE_STATIC || !clr_field__static_is_reference(field))
			continue;
		slot.address = clr_static__address(&runtime->types,
						   &(struct peek){ runtime->memory }, type, field);
		if (!slot.address)
			break;
		owner = owner ?: method_table__spell(&runtime->modules, type->address, false);
		source_name__add_field(&out, field->name);
		slot.name =
			object_kinds__intern(roots->kinds, xasprintf("static %s.%s", owner, name));
		slot.tier = tier_of(slot.name);
		vec__push(&roots->statics, slot);
	}
	free(owner);
}

static int compare_slots(const void *a, const void *b)
{
	const struct static_slot *first = a, *second = b;

	return COMPARE(first->tier, second->tier) ?: COMPARE(first->address, second->address);
}

static bool has_time(const struct heap_roots *roots)
{
	return clock__monotonic() < roots->deadline_ns;
}

bool heap_roots__prepare(struct heap_roots *roots)
{
	struct clr_types *types = &roots->kinds->runtime->types;
	struct loaded tables = { 0 };
	struct page_cache cache;

	if (!loader__modules(types, &roots->modules))
		return false;
	vec_for_each(module, &roots->modules.all)
		if (has_time(roots))
			loader__types(types, *module, &tables);
	clr_modules__begin_caching(types->modules, &cache);
	vec_for_each(table, &tables.all) {
		struct clr_type *type;

		if (has_time(roots) && (type = clr_types__get(types, *table)))
			add_statics(roots, type);
	}
	clr_modules__end_caching(types->modules, &cache);
	vec__free(&tables.all);
	if (!has_time(roots))
		roots->statics.count = 0;
	vec__sort(&roots->statics, compare_slots);
	return roots->statics.count;
}

static void begin_root(struct heap_roots *roots, enum root_tier tier, const char *name)
{
	vec__push(&roots->all, (struct heap_root){ tier, name, roots->values.count });
}

/*
 * Adds those of the words from @start up to @end that point into the heap. One damaged link can
 * make thousands of threads, each with the largest stack, so only the deadline bounds them all.
 */
static void add_words(struct heap_roots *roots, const struct gc_ranges *ranges, uint64_t start,
		      uint64_t end)
{
	const struct memory *memory = roots->kinds->runtime->memory;
	uint64_t words[PAGE / sizeof(uint64_t)];

	for (uint64_t at = start, next; at < end && has_time(roots); at = next) {
		size_t size;

		next = MIN(at - at % PAGE + PAGE, end);
		size = memory->read(memory, at, words, next - at);
		for (size_t i = 0; i < size / sizeof(*words); i++)
			if (roots->values.count < VALUE_LIMIT && gc_ranges__find(ranges, words[i]))
				vec__push(&roots->values, words[i]);
	}
}

static bool read_statics(struct heap_roots *roots, const struct gc_ranges *ranges)
{
	struct peek peek = { roots->kinds->runtime->memory };
	uint64_t words[PAGE / sizeof(uint64_t)], page = 1, previous = 0;

	vec_for_each(slot, &roots->statics) {
		const struct gc_range *range = gc_ranges__find(ranges, slot->address);
		uint64_t value;

		/* Those of a type that can be unloaded move, and its assembly holds them. */
		if (!range || range->space < GC_SPACE_LARGE || slot->address == previous)
			continue;
		previous = slot->address;
		if (slot->address - slot->address % PAGE != page) {
			page = slot->address - slot->address % PAGE;
			peek__bytes(&peek, page, words, sizeof(words));
		}
		value = words[slot->address % PAGE / sizeof(*words)];
		if (!value)
			continue;
		begin_root(roots, slot->tier, slot->name);
		vec__push(&roots->values, value);
	}
	return !peek.failed;
}

static void add_handles(struct heap_roots *roots)
{
	static const struct {
		enum handle_kind kind;
		const char *name;
	} names[] = {
		{ HANDLE_STRONG, "strong handle" },
		{ HANDLE_PINNED, "pinned handle" },
		{ HANDLE_REF_COUNTED, "ref-counted handle" },
		{ HANDLE_ASYNC_PINNED, "async pinned handle" },
		{ HANDLE_SIZED, "sized handle" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin_root(roots, TIER_HANDLES, names[i].name);
		vec_for_each(handle, &roots->handles.all)
			if (handle->kind == names[i].kind)
				vec__push(&roots->values, handle->object);
	}
}

/* Before .NET 9 strong handles hold these. */
static void add_thread_statics(struct heap_roots *roots, const struct gc_ranges *ranges,
			       struct peek *peek)
{
	const struct clr_layout *layout = &roots->kinds->runtime->layout;

	if (!layout->thread_statics)
		return;
	begin_root(roots, TIER_HANDLES, "thread statics");
	vec_for_each(thread, &roots->threads.all) {
		uint64_t data = peek__u64(peek, *thread + layout->thread_statics);

		if (data)
			add_words(roots, ranges, data + THREAD_STATICS_ARRAY,
				  data + THREAD_STATICS_ARRAY + sizeof(uint64_t));
	}
}

static void add_finalizer_queue(struct heap_roots *roots, const struct gc_ranges *ranges,
				struct peek *peek)
{
	const struct gc_heap *gc = &roots->kinds->runtime->gc;
	uint32_t heaps = gc_heap__count(gc, peek);

	roots->finalizer_queue = 0;
	begin_root(roots, TIER_FINALIZER, "finalizer queue");
	for (uint32_t heap = 0; heap < heaps; heap++) {
		uint64_t list, count = gc_heap__finalizer_queue(gc, peek, heap, &list);

		add_words(roots, ranges, list, list + MIN(count, VALUE_LIMIT) * sizeof(uint64_t));
		roots->finalizer_queue += count;
	}
}

static struct thread_hint find_hint(const struct heap_roots *roots, int32_t own_tid)
{
	for (size_t i = 0; i < roots->hint_count; i++)
		if (roots->hints[i].own_tid == own_tid)
			return roots->hints[i];
	return (struct thread_hint){ own_tid, own_tid };
}

static void add_stack(struct heap_roots *roots, const struct gc_ranges *ranges, struct peek *peek,
		      uint64_t thread)
{
	const struct clr_layout *layout = &roots->kinds->runtime->layout;
	struct thread_hint hint =
		find_hint(roots, (int32_t)peek__u32(peek, thread + layout->thread_tid));
	uint64_t base = peek__u64(peek, thread + layout->thread_stack_base);
	uint64_t size = base - peek__u64(peek, thread + layout->thread_stack_limit);
	uint64_t used = base - (hint.stack_pointer & ~7ULL);
	char *name;

	if (!hint.own_tid || !base) /* it has not started, or has ended */
		return;
	name = xasprintf("stack of thread %d%s%.*s%s", hint.tid, *hint.name ? " (" : "",
			 (int)sizeof(hint.name), hint.name, *hint.name ? ")" : "");
	begin_root(roots, TIER_STACKS, object_kinds__intern(roots->kinds, name));
	used = MIN(used <= size ? used : MIN(size, RUNNING_STACK_SIZE), STACK_SIZE_LIMIT);
	add_words(roots, ranges, base - used, base);
}

bool heap_roots__read(struct heap_roots *roots, const struct gc_ranges *ranges)
{
	const struct clr_runtime *runtime = roots->kinds->runtime;
	struct peek peek = { runtime->memory };

	roots->all.count = roots->values.count = 0;
	if (!read_statics(roots, ranges) || !gc_handles__read(&roots->handles, &runtime->gc) ||
	    !clr_threads__read(&roots->threads, &runtime->layout, &peek))
		return false;
	add_handles(roots);
	add_thread_statics(roots, ranges, &peek);
	add_finalizer_queue(roots, ranges, &peek);
	vec_for_each(thread, &roots->threads.all)
		add_stack(roots, ranges, &peek, *thread);
	return !peek.failed && roots->values.count < VALUE_LIMIT && has_time(roots);
}

void heap_roots__free(struct heap_roots *roots)
{
	vec__free(&roots->modules.all);
	vec__free(&roots->statics);
	vec__free(&roots->all);
	vec__free(&roots->values);
	vec__free(&roots->handles.all);
	vec__free(&roots->threads.all);
}
