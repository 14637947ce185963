#include "clr/heap/handles.h"

#define BUCKET_COUNT 10
#define SEGMENT_SIZE 65536
#define SEGMENT_LIMIT 8192
#define BLOCKS_PER_SEGMENT 120
#define HANDLES_PER_BLOCK 64
#define TABLE_WORDS_SEARCHED 32

/* Offsets in a segment. The arrays by handle kind before its link grew in .NET 10. */
enum {
	SEGMENT_BLOCK_KINDS = 1560,
	SEGMENT_EXTRA_BLOCKS = 1680,
	SEGMENT_EARLIEST_LINK = 1984,
	SEGMENT_HEADER_SIZE = 2048,
	SEGMENT_HANDLES = 4096,
	LINK_TO_TABLE = 8,
	LINK_TO_BLOCKS_IN_USE = 18,
};

struct table {
	uint64_t first_segment;
	size_t link; /* the offset in a segment of the pointer to the next */
};

/* A segment is aligned, and points back to its table, which tells it from all else. */
static bool find_segments(const struct memory *memory, uint64_t address, struct table *table)
{
	uint8_t header[SEGMENT_HEADER_SIZE - SEGMENT_EARLIEST_LINK];
	uint64_t words[TABLE_WORDS_SEARCHED];

	if (!memory__read(memory, address, words, sizeof(words)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		const uint8_t *back;

		if (!words[i] || words[i] % SEGMENT_SIZE ||
		    !memory__read(memory, words[i] + SEGMENT_EARLIEST_LINK, header, sizeof(header)))
			continue;
		back = memmem(header, sizeof(header), &address, sizeof(address));
		if (back) {
			*table = (struct table){ words[i], SEGMENT_EARLIEST_LINK + (back - header) -
								   LINK_TO_TABLE };
			return true;
		}
	}
	return false;
}

static bool is_wanted(const struct gc_handles *handles, uint8_t kind)
{
	if (handles->are_weak)
		return kind == HANDLE_WEAK_SHORT;
	return kind == HANDLE_STRONG || kind == HANDLE_PINNED ||
	       (kind >= HANDLE_REF_COUNTED && kind <= HANDLE_SIZED);
}

static void add_segment(struct gc_handles *handles, struct peek *peek, uint64_t segment,
			size_t link)
{
	size_t blocks = peek__uint(peek, segment + link + LINK_TO_BLOCKS_IN_USE, 1);
	uint8_t kinds[BLOCKS_PER_SEGMENT], extra[BLOCKS_PER_SEGMENT];
	uint64_t values[BLOCKS_PER_SEGMENT][HANDLES_PER_BLOCK];

	peek->failed |= blocks > BLOCKS_PER_SEGMENT;
	peek__bytes(peek, segment + SEGMENT_BLOCK_KINDS, kinds, sizeof(kinds));
	peek__bytes(peek, segment + SEGMENT_EXTRA_BLOCKS, extra, sizeof(extra));
	if (peek->failed ||
	    !peek__bytes(peek, segment + SEGMENT_HANDLES, values, blocks * sizeof(*values)))
		return;
	for (size_t block = 0; block < blocks; block++) {
		bool has_dependents = kinds[block] == HANDLE_DEPENDENT && extra[block] < blocks;

		for (size_t i = 0; is_wanted(handles, kinds[block]) && i < HANDLES_PER_BLOCK; i++)
			if (values[block][i])
				vec__push(&handles->all,
					  (struct gc_handle){
						  values[block][i],
						  has_dependents ? values[extra[block]][i] : 0,
						  kinds[block] });
	}
}

bool gc_handles__read(struct gc_handles *handles, const struct gc_heap *gc)
{
	struct peek peek = { gc->memory };
	uint64_t buckets[BUCKET_COUNT], address;
	size_t segments = 0;
	struct table table;

	handles->all.count = 0;
	peek__bytes(&peek, peek__u64(&peek, gc->handle_map), buckets, sizeof(buckets));
	for (size_t bucket = 0; bucket < BUCKET_COUNT && buckets[bucket]; bucket++) {
		uint64_t tables = peek__u64(&peek, buckets[bucket]);

		/* The server GC has one for each processor, and does not say how many that is. */
		for (size_t i = 0;
		     i < (gc->is_server ? GC_HEAP_LIMIT : 1) &&
		     memory__read(gc->memory, tables + 8 * i, &address, sizeof(address)) &&
		     find_segments(gc->memory, address, &table);
		     i++) {
			for (uint64_t segment = table.first_segment; segment;
			     segment = peek__u64(&peek, segment + table.link)) {
				peek.failed |=
					++segments > SEGMENT_LIMIT ||
					(handles->limit && handles->all.count > handles->limit);
				add_segment(handles, &peek, segment, table.link);
			}
		}
	}
	/* The runtime itself always holds some. */
	return !peek.failed && handles->all.count;
}
