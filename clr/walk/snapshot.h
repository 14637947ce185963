/*
 * The heap as of one moment, without stopping it. What can move is copied between two collections,
 * with the roots and the old memory that refers to it. Only a blocking gen2 collection moves the
 * rest, so that is read later, a piece at a time.
 */
#pragma once

#include "clr/walk/roots.h"

#define PIECE_SIZE (1u << 20)
/* The GC's card table has a byte for this much old memory, set if it may refer to young objects. */
#define CARD_SIZE 2048

struct heap_snapshot {
	const struct gc_heap *gc;
	const struct memory *memory; /* of the objects; it may refuse a page */
	struct heap_roots *roots;
	uint64_t memory_limit;

	struct gc_ranges ranges;
	struct gc_epoch epoch;
	VEC(struct heap_copy {
		uint64_t start;
		uint64_t end;
		uint8_t *bytes;
	})
	young, carded; /* by address */
	uint64_t copied_bytes, unread_bytes;
	bool is_too_large;
};

/* Part of one range. */
struct heap_piece {
	uint64_t start, end; /* equal if the page at @start cannot be read */
	const uint8_t *bytes;
	/* A collection has run since the snapshot, so its references to young objects are wrong. */
	bool is_later;
	/* From the card that holds @start on: its bytes as of the snapshot, if they were copied. */
	const uint8_t *cards[PIECE_SIZE / CARD_SIZE + 1];
	bool has_cards;
	uint8_t buffer[PIECE_SIZE];
};

/*
 * Without @copies it takes only the ranges, which is enough for a census. Returns what
 * gc_heap__between_collections() does, or -ENOMEM.
 */
int heap_snapshot__take(struct heap_snapshot *snapshot, bool copies, int64_t deadline_ns);
void heap_snapshot__drop_copies(struct heap_snapshot *snapshot);
void heap_snapshot__free(struct heap_snapshot *snapshot);

/* From @address on. Returns 0, -ESTALE if a collection has moved its objects, or -EBUSY. */
int heap_snapshot__read(const struct heap_snapshot *snapshot, const struct gc_range *range,
			uint64_t address, int64_t deadline_ns, struct heap_piece *piece);
