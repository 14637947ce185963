#include "user/analyze/heap_history.h"

#include "base/text.h"

static bool is_failure(const struct event *event)
{
	return event->kind == EVENT_LOST && text__equal(event->lost.what, HEAP_LOST);
}

static void set_failure(struct heap_history *history, const char *reason)
{
	free(history->failure);
	history->failure = xstrdup(reason);
}

bool heap_history__add(struct heap_history *history, const struct event *event)
{
	struct heap_snapshot *arriving = &history->arriving, *kept;

	if (is_failure(event)) {
		set_failure(history, event->lost.reason ?: "no reason was given");
		return true;
	}
	if (event->kind == EVENT_MEMORY) {
		arriving->memory = event->memory;
		arriving->has_memory = true;
	}
	if (!event_kind__is_of_heap(event->kind) || !heap_look__add(&arriving->look, event))
		return false;

	kept = history->looks++ ? &history->latest : &history->first;
	heap_look__free(&kept->look);
	*kept = *arriving;
	*arriving = (struct heap_snapshot){ 0 };
	set_failure(history, NULL);
	return true;
}

void heap_history__free(struct heap_history *history)
{
	heap_look__free(&history->first.look);
	heap_look__free(&history->latest.look);
	heap_look__free(&history->arriving.look);
	free(history->failure);
	*history = (struct heap_history){ 0 };
}

const struct heap_snapshot *heap_history__last(const struct heap_history *history)
{
	if (!history->looks)
		return NULL;
	return history->looks > 1 ? &history->latest : &history->first;
}

const struct heap_snapshot *heap_history__earlier(const struct heap_history *history)
{
	return history->looks > 1 ? &history->first : NULL;
}

struct process_heap *process_heaps__find(const struct process_heaps *heaps,
					 const struct process *process)
{
	for (size_t i = heaps->all.count; i--;)
		if (heaps->all.items[i].process->id == process->id)
			return &heaps->all.items[i];
	return NULL;
}

void process_heaps__add(struct process_heaps *heaps, const struct event *event)
{
	struct process_heap *heap;

	if (!event->process || !(event_kind__is_of_heap(event->kind) ||
				 event->kind == EVENT_MEMORY || is_failure(event)))
		return;
	heap = process_heaps__find(heaps, event->process);
	if (!heap) {
		vec__push(&heaps->all, (struct process_heap){ process__ref(event->process) });
		heap = &heaps->all.items[heaps->all.count - 1];
	}
	heap_history__add(&heap->history, event);
}

const struct heap_snapshot *process_heaps__baseline(const struct process_heaps *heaps,
						    const struct process *process)
{
	const struct heap_snapshot *best = NULL;

	vec_for_each(heap, &heaps->all) {
		const struct heap_snapshot *last = heap_history__last(&heap->history);

		if (!last || !text__equal(heap->process->name, process->name))
			continue;
		if (heap->process->pid == process->pid)
			return last;
		if (!best || last->look.time > best->look.time)
			best = last;
	}
	return best;
}

static int64_t size_of(const struct process_heap *heap)
{
	const struct heap_snapshot *last = heap_history__last(&heap->history);

	return last ? last->look.heap->heap.total_bytes : UNKNOWN;
}

static int largest_first(const void *left, const void *right)
{
	const struct process_heap *a = left, *b = right;

	return COMPARE(size_of(b), size_of(a)) ?: COMPARE(a->process->id, b->process->id);
}

void process_heaps__sort(struct process_heaps *heaps)
{
	vec__sort(&heaps->all, largest_first);
}

void process_heaps__free(struct process_heaps *heaps)
{
	vec_for_each(heap, &heaps->all) {
		heap_history__free(&heap->history);
		process__unref(heap->process);
	}
	vec__free(&heaps->all);
}
