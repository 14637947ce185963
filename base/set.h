/*
 * Pointers by hash, in one array, for the tables that every event passes through. A search or a
 * removal touches no item but the one that it is after, where uthash follows a chain through
 * several. The caller compares the keys and owns the items. All zeroes is an empty one.
 */
#pragma once

#include <string.h>

#include "base/util.h"

struct set_slot {
	uint64_t hash;
	void *item; /* NULL in a free slot */
};

struct set {
	struct set_slot *slots;
	size_t count, capacity;
};

static inline uint64_t set__hash_word(uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)word * 0x9e3779b97f4a7c15ULL;

	return (uint64_t)(product ^ product >> 64);
}

static inline uint64_t set__hash(const void *key, size_t size)
{
	const uint8_t *rest = key;
	uint64_t hash = HASH_SEED ^ size, word;

	for (; size >= sizeof(word); size -= sizeof(word), rest += sizeof(word)) {
		memcpy(&word, rest, sizeof(word));
		hash = set__hash_word(hash ^ word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *rest++;
	return set__hash_word(hash ^ word);
}

/* The next item that has @hash, or NULL. @probes starts at 0. */
static inline void *set__next_match(const struct set *set, uint64_t hash, size_t *probes)
{
	while (set->count) {
		const struct set_slot *slot =
			&set->slots[(hash + (*probes)++) & (set->capacity - 1)];

		if (!slot->item || slot->hash == hash)
			return slot->item;
	}
	return NULL;
}

/* Sets @item to each that has @hash in turn, and then to NULL. */
#define set_for_each_match(item, set, hash)                                                        \
	for (size_t probes = 0; ((item) = set__next_match(set, hash, &probes));)

void set__add(struct set *set, uint64_t hash, void *item);
/* @item must have been added with @hash. */
void set__remove(struct set *set, uint64_t hash, const void *item);
void set__free(struct set *set);
/* Frees each item too. */
void set__free_items(struct set *set);
