#include "clr/walk/snapshot.h"

#include <errno.h>

#define PAGE 4096
#define CARDS_PER_READ 16384
#define MERGE_WORDS 8192

void heap_snapshot__drop_copies(struct heap_snapshot *snapshot)
{
	vec_for_each(copy, &snapshot->young)
		free(copy->bytes);
	vec_for_each(copy, &snapshot->carded)
		free(copy->bytes);
	snapshot->young.count = snapshot->carded.count = 0;
	snapshot->copied_bytes = 0;
}

void heap_snapshot__free(struct heap_snapshot *snapshot)
{
	heap_snapshot__drop_copies(snapshot);
	vec__free(&snapshot->young);
	vec__free(&snapshot->carded);
	vec__free(&snapshot->ranges.all);
}

/* A page that is refused reads as zeroes. Returns how many bytes did. */
static uint64_t read_or_zero(const struct memory *memory, uint64_t address, uint8_t *buffer,
			     size_t size)
{
	uint64_t unread = 0;

	for (size_t at = 0, skipped; at < size; at += skipped) {
		size_t count = memory->read(memory, address + at, buffer + at, size - at);

		at += count;
		skipped = count ? 0 : MIN(PAGE - (address + at) % PAGE, size - at);
		memset(buffer + at, 0, skipped);
		unread += skipped;
	}
	return unread;
}

/* Makes @copy reach up to @end. Returns the bytes that could not be read. */
static uint64_t extend(struct heap_snapshot *snapshot, struct heap_copy *copy, uint64_t end)
{
	uint64_t size = copy->end - copy->start, more = end - copy->end;

	if (end <= copy->end)
		return 0;
	snapshot->is_too_large |= more > snapshot->memory_limit - snapshot->copied_bytes;
	if (snapshot->is_too_large)
		return 0;
	snapshot->copied_bytes += more;
	copy->bytes = xreallocarray(copy->bytes, size + more, 1);
	copy->end = end;
	return read_or_zero(snapshot->memory, end - more, copy->bytes + size, more);
}

static void copy_run(struct heap_snapshot *snapshot, uint64_t first_card, uint64_t end_card)
{
	struct heap_copy copy = { first_card * CARD_SIZE, first_card * CARD_SIZE };

	extend(snapshot, &copy, end_card * CARD_SIZE);
	vec__push(&snapshot->carded, copy);
}

static void copy_carded(struct heap_snapshot *snapshot, struct peek *peek, uint64_t table,
			const struct gc_range *range)
{
	uint64_t end = howmany(range->end, CARD_SIZE);
	uint8_t cards[CARDS_PER_READ];

	for (uint64_t first = range->start / CARD_SIZE, count;
	     first < end && !peek->failed && !snapshot->is_too_large; first += count) {
		count = MIN(end - first, sizeof(cards));
		peek__bytes(peek, table + first, cards, count);
		for (uint64_t i = 0; i < count; i++) {
			uint64_t run = i;

			while (i < count && cards[i])
				i++;
			if (i > run)
				copy_run(snapshot, first + run, first + i);
		}
	}
}

static int compare_copies(const void *a, const void *b)
{
	return COMPARE(((const struct heap_copy *)a)->start, ((const struct heap_copy *)b)->start);
}

static struct heap_copy *find_young(const struct heap_snapshot *snapshot, size_t sorted,
				    uint64_t start)
{
	return sorted ? bsearch(&(struct heap_copy){ start }, snapshot->young.items, sorted,
				sizeof(struct heap_copy), compare_copies)
		      : NULL;
}

/* What was zero may since have become an object, which one that was copied later refers to. */
static void fill_gaps(const struct heap_snapshot *snapshot, const struct heap_copy *copy)
{
	uint64_t *words = (uint64_t *)copy->bytes, later[MERGE_WORDS];
	size_t total = (copy->end - copy->start) / sizeof(*words);

	for (size_t at = 0, count; at < total; at += count) {
		count = MIN(total - at, ARRAY_SIZE(later));
		read_or_zero(snapshot->memory, copy->start + at * sizeof(*words), (uint8_t *)later,
			     count * sizeof(*words));
		for (size_t i = 0; i < count; i++)
			words[at + i] = words[at + i] ?: later[i];
	}
}

static void copy_young(struct heap_snapshot *snapshot)
{
	size_t known = snapshot->young.count;

	vec_for_each(range, &snapshot->ranges.all) {
		struct heap_copy *copy;

		if (!gc_space__is_young(range->space) || range->start == range->end)
			continue;
		copy = find_young(snapshot, known, range->start);
		if (!copy) {
			vec__push(&snapshot->young,
				  (struct heap_copy){ range->start, range->start });
			copy = &snapshot->young.items[snapshot->young.count - 1];
		} else if (range->space == GC_SPACE_GEN0) {
			fill_gaps(snapshot, copy);
		}
		snapshot->unread_bytes += extend(snapshot, copy, range->end);
	}
	vec__sort(&snapshot->young, compare_copies);
}

static bool read_ranges(void *context)
{
	struct heap_snapshot *snapshot = context;

	heap_snapshot__drop_copies(snapshot);
	snapshot->unread_bytes = 0;
	return gc_heap__ranges(snapshot->gc, &snapshot->ranges);
}

/* Whatever refers to a young object is read before the object is, so that it is there by then. */
static bool read_all(void *context)
{
	struct heap_snapshot *snapshot = context;
	struct peek peek = { snapshot->gc->memory };
	uint64_t card_table = peek__u64(&peek, snapshot->gc->layout->gc_card_table);

	snapshot->is_too_large = false;
	if (!read_ranges(snapshot))
		return false;
	vec_for_each(range, &snapshot->ranges.all)
		if (!gc_space__is_young(range->space) && range->space != GC_SPACE_FROZEN)
			copy_carded(snapshot, &peek, card_table, range);
	if (peek.failed || !gc_heap__ranges(snapshot->gc, &snapshot->ranges) ||
	    !heap_roots__read(snapshot->roots, &snapshot->ranges))
		return false;
	copy_young(snapshot);
	if (!gc_heap__ranges(snapshot->gc, &snapshot->ranges))
		return false;
	copy_young(snapshot);
	return true;
}

int heap_snapshot__take(struct heap_snapshot *snapshot, bool copies, int64_t deadline_ns)
{
	int err = gc_heap__between_collections(snapshot->gc, deadline_ns, &snapshot->epoch,
					       copies ? read_all : read_ranges, snapshot);

	return copies && snapshot->is_too_large ? -ENOMEM : err;
}

static void find_cards(const struct heap_snapshot *snapshot, struct heap_piece *piece)
{
	const struct heap_copy *copies = snapshot->carded.items;
	uint64_t first = piece->start - piece->start % CARD_SIZE;
	size_t low = 0, high = snapshot->carded.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (copies[middle].end <= first)
			low = middle + 1;
		else
			high = middle;
	}
	piece->has_cards = low < snapshot->carded.count && copies[low].start < piece->end;
	if (piece->has_cards)
		memset(piece->cards, 0, sizeof(piece->cards));
	for (; low < snapshot->carded.count && copies[low].start < piece->end; low++)
		for (uint64_t at = MAX(copies[low].start, first);
		     at < MIN(copies[low].end, piece->end); at += CARD_SIZE)
			piece->cards[(at - first) / CARD_SIZE] =
				copies[low].bytes + (at - copies[low].start);
}

struct piece_request {
	const struct memory *memory;
	struct heap_piece *piece;
	size_t size;
};

static bool read_piece(void *context)
{
	const struct piece_request *request = context;
	struct heap_piece *piece = request->piece;
	size_t size =
		request->memory->read(request->memory, piece->start, piece->buffer, request->size);

	piece->end = piece->start + size - size % sizeof(uint64_t);
	return true;
}

int heap_snapshot__read(const struct heap_snapshot *snapshot, const struct gc_range *range,
			uint64_t address, int64_t deadline_ns, struct heap_piece *piece)
{
	const struct heap_copy *copy = find_young(snapshot, snapshot->young.count, range->start);
	struct piece_request request = { snapshot->memory, piece,
					 MIN(range->end - address, PIECE_SIZE) };
	struct gc_epoch epoch;
	int err;

	piece->start = address;
	piece->is_later = piece->has_cards = false;
	if (copy && range->end <= copy->end) {
		piece->bytes = copy->bytes + (address - copy->start);
		piece->end = address + request.size;
		return 0;
	}
	piece->bytes = piece->buffer;
	err = gc_heap__between_collections(snapshot->gc, deadline_ns, &epoch, read_piece, &request);
	if (err)
		return err;
	piece->is_later = memcmp(&epoch, &snapshot->epoch, sizeof(epoch)) != 0;
	if (epoch.old_moves != snapshot->epoch.old_moves ||
	    (piece->is_later && gc_space__is_young(range->space)))
		return -ESTALE;
	find_cards(snapshot, piece);
	return 0;
}
