#include "clr/walk/quick_search.h"

#include "clr/walk/snapshot.h"

#define STEP_BYTES (64u << 10)
#define CARDS_PER_READ 16384
/* An object can start this far before the card that one of its fields has set. */
#define BYTES_BEFORE_CARD 512

static bool has_grown(const struct quick_search *search, const struct gc_range *range)
{
	const struct gc_range *earlier = gc_ranges__find(&search->earlier, range->start);

	return !earlier || earlier->end != range->end;
}

static void add_card(struct quick_search *search, const struct gc_range *range, uint64_t card)
{
	struct search_span *last =
		search->spans.count ? &search->spans.items[search->spans.count - 1] : NULL;
	uint64_t start = MAX(card * CARD_SIZE - BYTES_BEFORE_CARD, range->start);
	uint64_t end = MIN((card + 1) * CARD_SIZE, range->end);

	if (last && last->start <= start && start <= last->end)
		last->end = end;
	else
		vec__push(&search->spans, (struct search_span){ start, end });
}

static void add_carded(struct quick_search *search)
{
	struct peek peek = { search->gc->memory };
	uint64_t table = peek__u64(&peek, search->gc->layout->gc_card_table);
	uint8_t cards[CARDS_PER_READ];

	vec_for_each(range, &search->ranges.all) {
		uint64_t end = range->space == GC_SPACE_GEN2 ? howmany(range->end, CARD_SIZE) : 0;

		for (uint64_t first = range->start / CARD_SIZE, count; first < end && !peek.failed;
		     first += count) {
			count = MIN(end - first, sizeof(cards));
			peek__bytes(&peek, table + first, cards, count);
			for (uint64_t i = 0; i < count; i++)
				if (cards[i])
					add_card(search, range, first + i);
		}
	}
}

bool quick_search__begin(struct quick_search *search, enum search_reach reach)
{
	search->spans.count = search->next = 0;
	if (!gc_heap__ranges(search->gc, &search->ranges))
		return false;
	vec_for_each(range, &search->ranges.all)
		if (reach == REACH_NEWEST
			    ? range->space == GC_SPACE_GEN0 && has_grown(search, range)
			    : gc_space__is_young(range->space))
			vec__push(&search->spans, (struct search_span){ range->start, range->end });
	if (reach == REACH_ACTIVE)
		add_carded(search);
	return true;
}

static void read_piece(struct quick_search *search, struct search_span *span)
{
	uint64_t words[STEP_BYTES / sizeof(uint64_t)], lowest = UINT64_MAX, highest = 0;
	size_t size = MIN(span->end - span->start, sizeof(words));

	vec_for_each(type, &search->types) {
		lowest = MIN(lowest, *type);
		highest = MAX(highest, *type);
	}
	span->end -= size;
	size = search->memory->read(search->memory, span->end, words, size);
	for (size_t i = 0; i < size / sizeof(*words); i++) {
		if (words[i] - lowest > highest - lowest)
			continue;
		vec_for_each(type, &search->types)
			if (words[i] == *type)
				vec__push(&search->found, span->end + i * sizeof(*words));
	}
}

/* The spans take turns. */
bool quick_search__step(struct quick_search *search)
{
	struct search_span *span;

	search->found.count = 0;
	if (!search->spans.count || !search->types.count)
		return false;
	span = &search->spans.items[search->next++ % search->spans.count];
	read_piece(search, span);
	if (span->start == span->end)
		*span = search->spans.items[--search->spans.count];
	return true;
}

void quick_search__end(struct quick_search *search)
{
	search->earlier.all.count = 0;
	vec_for_each(range, &search->ranges.all)
		vec__push(&search->earlier.all, *range);
}

void quick_search__free(struct quick_search *search)
{
	vec__free(&search->types);
	vec__free(&search->found);
	vec__free(&search->ranges.all);
	vec__free(&search->earlier.all);
	vec__free(&search->spans);
}
