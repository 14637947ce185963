#include "clr/code/code_heap.h"

#include <string.h>

#include "clr/code/runtime_function.h"

/*
 * The "nibble map" has 4 bits for each 32 bytes of code, highest first in 32-bit words. A nibble
 * n from 1 to 8 says that code starts (n - 1) * 4 bytes into its bucket.
 */
#define BUCKET_BYTES 32
#define WORD_BYTES 256
#define WORDS_PER_READ 64
#define METHOD_SIZE_LIMIT (8u << 20)
#define GAP_LIMIT (64u << 10)
#define FUNCLET_LIMIT 16384
/* In place of the pointer to its header, a stub has a small number for its kind. */
#define LAST_STUB_KIND 0xff

struct heap {
	const struct memory *memory;
	uint64_t start, end, map_base, map;
	uint32_t words[WORDS_PER_READ];
	uint64_t first_word;
	size_t word_count;
};

static uint32_t read_word(struct heap *heap, uint64_t index)
{
	if (index - heap->first_word >= heap->word_count) {
		heap->first_word = index - index % WORDS_PER_READ;
		memset(heap->words, 0, sizeof(heap->words));
		heap->memory->read(heap->memory, heap->map + 4 * heap->first_word, heap->words,
				   sizeof(heap->words));
		heap->word_count = WORDS_PER_READ;
	}
	return heap->words[index - heap->first_word];
}

/* From .NET 10, a word that one method covers whole holds the method's offset instead. */
static bool is_offset(uint32_t word)
{
	return (word & 15) > 8;
}

/* Where code starts in one of a word's 8 buckets, or 0. */
static uint64_t start_in(const struct heap *heap, uint64_t index, uint32_t word, uint64_t bucket)
{
	uint64_t nibble = word >> (28 - 4 * bucket) & 15;

	if (!nibble || is_offset(word))
		return 0;
	return heap->map_base + index * WORD_BYTES + bucket * BUCKET_BYTES + (nibble - 1) * 4;
}

static uint64_t start_before(struct heap *heap, uint64_t address)
{
	uint64_t last = (address - heap->map_base) / WORD_BYTES;

	for (uint64_t back = 0; back <= MIN(last, METHOD_SIZE_LIMIT / WORD_BYTES); back++) {
		uint32_t word = read_word(heap, last - back);

		if (is_offset(word))
			return heap->map_base + (word & ~15u) + ((word & 15) - 9) * 4ULL;
		for (int bucket = 7; word && bucket >= 0; bucket--) {
			uint64_t start = start_in(heap, last - back, word, bucket);

			if (start && start <= address)
				return start;
		}
	}
	return 0;
}

/* Where the next code starts, or as far as it was worth looking. */
static uint64_t start_after(struct heap *heap, uint64_t address)
{
	uint64_t first = (address - heap->map_base) / WORD_BYTES, index;

	for (index = first; index < first + GAP_LIMIT / WORD_BYTES &&
			    heap->map_base + index * WORD_BYTES <= heap->end;
	     index++) {
		uint32_t word = read_word(heap, index);

		for (int bucket = 0; word && bucket < 8; bucket++) {
			uint64_t start = start_in(heap, index, word, bucket);

			if (start > address)
				return start;
		}
	}
	return heap->map_base + index * WORD_BYTES;
}

/* The header lists the method's body, then its funclets. */
static bool find_function(const struct code_ranges *ranges, uint64_t header, uint64_t start,
			  uint64_t address, struct found_code *found)
{
	const struct clr_layout *layout = ranges->layout;
	struct peek peek = { ranges->memory };
	uint32_t count = peek__u32(&peek, header + layout->header_function_count);
	struct runtime_function *functions;
	bool inside = false;

	if (!count || count > FUNCLET_LIMIT)
		return false;
	functions = xcalloc(count, sizeof(*functions));
	if (memory__read(ranges->memory, header + layout->header_functions, functions,
			 count * sizeof(*functions))) {
		uint64_t base = start - functions[0].begin;
		size_t next = runtime_functions__after(functions, count, address - base);
		uint64_t end =
			next ? runtime_function__end(&functions[next - 1], ranges->memory, base)
			     : 0;

		inside = address - base < end;
		if (inside) {
			found_code__set(found, MANAGED_JITTED, base + functions[next - 1].begin,
					base + end);
			found->header = header;
			found->body = start;
			found->code.funclet = next > 1;
			found->code.inherited_frame = unwind_info__inherited_frame(
				ranges->memory, base + functions[0].unwind_info);
			if (found->code.inherited_frame)
				found->code.tier = "tier1_osr";
			found->code.method_id = peek__u64(&peek, header + layout->header_method);
		}
	}
	free(functions);
	return inside && !peek.failed;
}

bool code_heap__find(const struct code_ranges *ranges, const struct range_section *section,
		     uint64_t address, struct found_code *found)
{
	const struct clr_layout *layout = ranges->layout;
	struct peek peek = { ranges->memory };
	struct heap heap = {
		.memory = ranges->memory,
		.start = peek__u64(&peek, section->heap + layout->heap_start),
		.end = peek__u64(&peek, section->heap + layout->heap_end),
		.map_base = peek__u64(&peek, section->heap + layout->heap_map_base),
		.map = peek__u64(&peek, section->heap + layout->heap_map),
	};
	uint64_t start = 0, header = 0;

	if (peek.failed || !heap.map || address < heap.map_base)
		return false;
	if (heap.start <= address && address <= heap.end)
		start = start_before(&heap, address);
	if (start)
		header = peek__u64(&peek, start - sizeof(header));
	if (peek.failed)
		return false;
	if (header > LAST_STUB_KIND && find_function(ranges, header, start, address, found)) {
		found->may_change = section->collectible;
		return true;
	}
	/* A stub, or room that a method may yet take. */
	found_code__set(found, MANAGED_STUB, start && header <= LAST_STUB_KIND ? start : address,
			address > heap.end ? section->end : start_after(&heap, address));
	found->may_change = true;
	return true;
}
