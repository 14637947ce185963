/* The first and the latest look at the heap of each process. */
#pragma once

#include "user/model/heap_look.h"

struct heap_snapshot {
	struct heap_look look;
	struct memory_event memory; /* as it was just before the look */
	bool has_memory;
};

/* All zeroes is an empty one. */
struct heap_history {
	struct heap_snapshot first, latest, arriving; /* @latest is empty until the second look */
	size_t looks;
	char *failure; /* why the last attempt gave no look; NULL if it gave one */
};

/* Takes any event of one process. Returns true for one that completes a look or tells of its
 * failure. */
bool heap_history__add(struct heap_history *history, const struct event *event);
void heap_history__free(struct heap_history *history);

/* NULL before the first look. */
const struct heap_snapshot *heap_history__last(const struct heap_history *history);
/* What the last look can be compared with: NULL before the second. */
const struct heap_snapshot *heap_history__earlier(const struct heap_history *history);

struct process_heap {
	const struct process *process;
	struct heap_history history;
};

/* All zeroes is empty. */
struct process_heaps {
	VEC(struct process_heap) all;
};

/* Takes every event of a source. */
void process_heaps__add(struct process_heaps *heaps, const struct event *event);
/* NULL if no look at @process was tried. Adding and sorting move the result. */
struct process_heap *process_heaps__find(const struct process_heaps *heaps,
					 const struct process *process);
/*
 * The look to compare @process with, which is from another recording: its own last one if it is in
 * both, else the last at any process of its app. NULL if there is none.
 */
const struct heap_snapshot *process_heaps__baseline(const struct process_heaps *heaps,
						    const struct process *process);
/* Largest heap first. */
void process_heaps__sort(struct process_heaps *heaps);
void process_heaps__free(struct process_heaps *heaps);
