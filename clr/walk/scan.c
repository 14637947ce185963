#include "clr/walk/scan.h"

#include <errno.h>

#include "base/clock.h"

#define PAGE 4096
#define WORD 8ULL
#define WORDS_PER_DEADLINE_CHECK 4096
#define RECENT_KINDS 256

struct scanner {
	struct heap_scan *scan;
	const struct gc_range *range;
	const struct gc_range *target_range; /* of the last reference; most are near each other */
	struct object_kind *recent[RECENT_KINDS];
	const struct gc_handle *handle, *handles_end; /* by object; the next that can matter */
	uint64_t done_bytes, gap_bytes;
	uint64_t refused_page; /* the last, so that each counts once */
	size_t strange_words;
	int err;
	struct heap_piece piece;
};

static void check_limits(struct scanner *scanner)
{
	struct heap_scan *scan = scanner->scan;

	if (scan->graph && heap_graph__peak_bytes(scan->graph) > scan->memory_limit) {
		heap_graph__free(scan->graph);
		scan->graph = NULL;
	}
	if (clock__monotonic() > scan->deadline_ns)
		scanner->err = -ETIME;
}

static bool load_piece(struct scanner *scanner, uint64_t address)
{
	struct heap_scan *scan = scanner->scan;
	struct heap_piece *piece = &scanner->piece;
	uint64_t page = address - address % PAGE;

	if (!scanner->err && page != scanner->refused_page)
		check_limits(scanner);
	if (scanner->err || page == scanner->refused_page)
		return false;
	if (scan->progress)
		scan->progress(scanner->done_bytes + address - scanner->range->start,
			       scan->total_bytes);
	scanner->err = heap_snapshot__read(scan->snapshot, scanner->range, address,
					   scan->deadline_ns, piece);
	if (scanner->err) {
		scanner->err = scanner->err == -ESTALE ? -ESTALE : -ETIME;
		piece->end = piece->start;
	} else if (piece->end == piece->start) {
		scanner->refused_page = page;
		scan->unread_bytes += MIN(page + PAGE, scanner->range->end) - address;
	}
	return piece->end > piece->start;
}

/* @address is in the current range. False if it cannot be read. */
static inline bool load(struct scanner *scanner, uint64_t address, uint64_t *word)
{
	const struct heap_piece *piece = &scanner->piece;

	if (address - piece->start >= piece->end - piece->start && !load_piece(scanner, address))
		return false;
	memcpy(word, piece->bytes + (address - piece->start), sizeof(*word));
	return true;
}

static inline void add_edge(struct scanner *scanner, uint64_t target, uint64_t offset,
			    bool is_later)
{
	struct heap_graph *graph = scanner->scan->graph;
	const struct gc_range *range = scanner->target_range;

	if (!graph)
		return;
	if (!range || target - range->start >= range->end - range->start)
		range = scanner->target_range = gc_ranges__find(graph->ranges, target);
	heap_graph__add_edge(graph,
			     !range || (is_later && gc_space__is_young(range->space))
				     ? NO_OBJECT
				     : heap_graph__position(graph, range, target),
			     offset);
}

/* @count references from @offset on, as far as they are inside the object. */
static inline void add_references(struct scanner *scanner, uint64_t object, uint64_t size,
				  uint64_t offset, uint64_t count)
{
	const struct heap_piece *piece = &scanner->piece;

	for (; count && offset < size - OBJECT_HEADER_SIZE && !(offset % WORD) && !scanner->err;
	     count--, offset += WORD) {
		uint64_t address = object + offset, target;
		const uint8_t *card;

		if (!load(scanner, address, &target))
			continue;
		card = piece->has_cards
			       ? piece->cards[address / CARD_SIZE - piece->start / CARD_SIZE]
			       : NULL;
		if (card)
			memcpy(&target, card + address % CARD_SIZE, sizeof(target));
		if (target)
			add_edge(scanner, target, offset, piece->is_later && !card);
	}
}

static void add_all_references(struct scanner *scanner, const struct gc_desc *desc, uint64_t object,
			       uint64_t size)
{
	vec_for_each(series, &desc->series) {
		add_references(scanner, object, size, series->offset,
			       ((uint64_t)series->length + size) / WORD);
		/* Series that overlap could fill memory from within one piece. */
		if (desc->series.count > 1 && size > PAGE)
			check_limits(scanner);
	}
	for (uint64_t offset = desc->first_run;
	     desc->runs.count && offset < size && !scanner->err;) {
		vec_for_each(run, &desc->runs) {
			add_references(scanner, object, size, offset, run->references);
			offset += run->references * WORD + run->skipped_bytes;
		}
	}
}

static void add_handles_of(struct scanner *scanner, struct object_kind *kind, uint64_t object,
			   uint64_t size)
{
	enum gc_space space = scanner->range->space;
	bool is_pinned = false;

	for (; scanner->handle < scanner->handles_end && scanner->handle->object <= object;
	     scanner->handle++) {
		const struct gc_handle *handle = scanner->handle;

		if (handle->object != object)
			continue;
		if (handle->dependent)
			add_edge(scanner, handle->dependent, DEPENDENT_EDGE, false);
		is_pinned |= handle->kind == HANDLE_PINNED || handle->kind == HANDLE_ASYNC_PINNED;
	}
	if (is_pinned && space <= GC_SPACE_GEN2)
		vec__push(&scanner->scan->pins,
			  (struct heap_pin){ kind, space, size, scanner->gap_bytes });
}

static struct object_kind *by_method(struct scanner *scanner, struct object_kind *kind,
				     uint64_t object)
{
	uint64_t code = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kind->code_offsets) && !code; i++)
		if (kind->code_offsets[i])
			load(scanner, object + kind->code_offsets[i], &code);
	return object_kinds__get(scanner->scan->kinds, kind->type->address, code) ?: kind;
}

static void add_object(struct scanner *scanner, struct object_kind *kind, uint64_t object,
		       uint64_t size)
{
	struct heap_scan *scan = scanner->scan;

	if (scan->graph && kind->code_offsets[0])
		kind = by_method(scanner, kind, object);
	if (scan->visit)
		scan->visit(scan->context, kind, object);
	kind->count++;
	kind->bytes += size;
	scan->bytes[scanner->range->space] += size;
	if (scan->graph) {
		heap_graph__add_object(scan->graph,
				       heap_graph__position(scan->graph, scanner->range, object),
				       kind->index, size);
		add_all_references(scanner, &kind->desc, object, size);
	}
	add_handles_of(scanner, kind, object, size);
	scanner->gap_bytes = 0;
}

static uint64_t add_gap(struct scanner *scanner, uint64_t size)
{
	scanner->scan->free_bytes[scanner->range->space] += size;
	scanner->gap_bytes += size;
	return size;
}

static struct object_kind *kind_of(struct scanner *scanner, uint64_t type)
{
	struct object_kind **recent = &scanner->recent[type / WORD % RECENT_KINDS];

	if (!*recent || (*recent)->type->address != type)
		*recent = object_kinds__get(scanner->scan->kinds, type, 0);
	return *recent;
}

/* Returns how far to move on. */
static uint64_t scan_object(struct scanner *scanner, uint64_t address)
{
	uint64_t left = scanner->range->end - address, word, length = 0, size;
	struct object_kind *kind;

	if (!load(scanner, address, &word))
		return PAGE - address % PAGE;
	/* Room that a thread has yet to fill is zeroes, up to the header of the next object. */
	if (!(uint32_t)word)
		return add_gap(scanner, WORD);
	kind = kind_of(scanner, word & OBJECT_TYPE_MASK);
	if (kind && kind->type->component_size &&
	    (left < 2 * WORD || !load(scanner, address + OBJECT_LENGTH, &length)))
		kind = NULL;
	size = kind ? clr_type__object_size(kind->type, length) : 0;
	if (!kind || size > left) {
		if (++scanner->strange_words % WORDS_PER_DEADLINE_CHECK == 0)
			check_limits(scanner);
		/* In gen0 it is room that is being cleared, or an object that is being made. */
		return scanner->range->space == GC_SPACE_GEN0 ? add_gap(scanner, WORD) : WORD;
	}
	if (kind->type == scanner->scan->kinds->runtime->types.free_space)
		return add_gap(scanner, size);
	add_object(scanner, kind, address, size);
	return size;
}

static void scan_range(struct scanner *scanner, const struct gc_range *range)
{
	scanner->range = range;
	scanner->piece.start = scanner->piece.end = 0;
	scanner->gap_bytes = 0;
	for (uint64_t at = range->start; at + WORD <= range->end && !scanner->err;)
		at += scan_object(scanner, at);
	scanner->done_bytes += range->end - range->start;
}

static int compare_handles(const void *a, const void *b)
{
	return COMPARE(((const struct gc_handle *)a)->object,
		       ((const struct gc_handle *)b)->object);
}

int heap_scan__run(struct heap_scan *scan)
{
	const struct heap_snapshot *snapshot = scan->snapshot;
	struct gc_handles *handles = &snapshot->roots->handles;
	struct scanner *scanner = xcalloc(1, sizeof(*scanner));
	int err = 0;

	scanner->scan = scan;
	scanner->refused_page = 1;
	vec__sort(&handles->all, compare_handles);
	if (handles->all.count) {
		scanner->handle = handles->all.items;
		scanner->handles_end = handles->all.items + handles->all.count;
	}
	vec_for_each(kind, &scan->kinds->all)
		(*kind)->count = (*kind)->bytes = 0;
	vec_for_each(range, &snapshot->ranges.all)
		scan->total_bytes += range->end - range->start;

	vec_for_each(range, &snapshot->ranges.all) {
		scan_range(scanner, range);
		err = scanner->err ?: err;
		/* Young objects that were not copied can have moved while the old ones have not. */
		if (scanner->err == -ESTALE && gc_space__is_young(range->space))
			scanner->err = 0;
	}
	scanner->err = 0;
	check_limits(scanner);
	if (scan->progress)
		scan->progress(scan->total_bytes, scan->total_bytes);
	free(scanner);
	return err;
}

uint64_t heap_scan__covered_bytes(const struct heap_scan *scan)
{
	uint64_t bytes = 0;

	for (int space = 0; space < GC_SPACE_COUNT; space++)
		bytes += scan->bytes[space] + scan->free_bytes[space];
	/* The copies have zeroes for those, which passed for free space. */
	return bytes - MIN(bytes, scan->snapshot->unread_bytes);
}
