#include "base/set.h"

#include <stdlib.h>

#define LEAST_CAPACITY 8

static void place(struct set *set, struct set_slot slot)
{
	size_t mask = set->capacity - 1, at = slot.hash & mask;

	while (set->slots[at].item)
		at = (at + 1) & mask;
	set->slots[at] = slot;
}

static void grow(struct set *set)
{
	struct set old = *set;

	set->capacity = MAX(old.capacity * 2, LEAST_CAPACITY);
	set->slots = xcalloc(set->capacity, sizeof(*set->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].item)
			place(set, old.slots[i]);
	free(old.slots);
}

void set__add(struct set *set, uint64_t hash, void *item)
{
	if (set->count >= set->capacity / 2)
		grow(set);
	place(set, (struct set_slot){ hash, item });
	set->count++;
}

void set__remove(struct set *set, uint64_t hash, const void *item)
{
	size_t mask = set->capacity - 1, hole = hash & mask;

	while (set->slots[hole].item != item)
		hole = (hole + 1) & mask;
	/* A search ends at a free slot, so whatever is reached through the hole moves into it. */
	for (size_t at = (hole + 1) & mask; set->slots[at].item; at = (at + 1) & mask) {
		if (((at - set->slots[at].hash) & mask) >= ((at - hole) & mask)) {
			set->slots[hole] = set->slots[at];
			hole = at;
		}
	}
	set->slots[hole].item = NULL;
	set->count--;
}

void set__free(struct set *set)
{
	free(set->slots);
	*set = (struct set){};
}

void set__free_items(struct set *set)
{
	for (size_t i = 0; i < set->capacity; i++)
		free(set->slots[i].item);
	set__free(set);
}
