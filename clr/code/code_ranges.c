#include "clr/code/code_ranges.h"

#include "base/clock.h"

#define LIST_LIMIT 16384
#define FRAGMENT_LIMIT 64
#define FIRST_VERSION_WITH_MAP 8

enum {
	FLAG_COLLECTIBLE = 1,
	FLAG_CODE_HEAP = 2,
	FLAG_STUBS = 4,
};

static bool read_section(const struct code_ranges *ranges, uint64_t at,
			 struct range_section *section)
{
	const struct clr_layout *layout = ranges->layout;
	struct peek peek = { ranges->memory };
	uint32_t flags = peek__u32(&peek, at + layout->section_flags);

	*section = (struct range_section){
		.kind = RANGE_IMAGE,
		.begin = peek__u64(&peek, at + layout->section_begin),
		.end = peek__u64(&peek, at + layout->section_end),
		.collectible = flags & FLAG_COLLECTIBLE,
	};
	if (flags & FLAG_CODE_HEAP) {
		section->kind = RANGE_CODE_HEAP;
		section->heap = peek__u64(&peek, at + layout->section_heap);
	} else if (flags & FLAG_STUBS && layout->version >= FIRST_VERSION_WITH_MAP) {
		section->kind = RANGE_STUBS;
	}
	return !peek.failed && section->begin < section->end;
}

static bool holds(const struct range_section *section, uint64_t address)
{
	return section->begin <= address && address < section->end;
}

/* Five levels of 256 pointers lead to the fragments of one 128 KiB chunk. Bit 0 is a flag. */
static bool find_in_map(struct code_ranges *ranges, uint64_t address, struct range_section *section)
{
	const struct clr_layout *layout = ranges->layout;
	struct peek peek = { ranges->memory };
	uint64_t at = layout->code_ranges;

	if (address >> 57)
		return false;
	for (int shift = 49; shift >= 17 && at; shift -= 8)
		at = peek__u64(&peek, at + 8 * (address >> shift & 0xff)) & ~1ULL;
	for (int seen = 0; at && seen < FRAGMENT_LIMIT; seen++) {
		if (peek__u64(&peek, at + layout->fragment_begin) <= address &&
		    address < peek__u64(&peek, at + layout->fragment_end))
			return read_section(ranges, peek__u64(&peek, at + layout->fragment_section),
					    section) &&
			       holds(section, address);
		at = peek__u64(&peek, at + layout->fragment_next) & ~1ULL;
	}
	ranges->has_cycle |= at != 0;
	return false;
}

static bool find_in_list(const struct code_ranges *ranges, uint64_t address,
			 struct range_section *section)
{
	vec_for_each(item, &ranges->list) {
		if (holds(item, address)) {
			*section = *item;
			return true;
		}
	}
	return false;
}

/* The list is sorted, highest first, so a step that does not descend is a cycle or a lie. */
static void copy_list(struct code_ranges *ranges)
{
	struct peek peek = { ranges->memory };
	uint64_t at = peek__u64(&peek, ranges->layout->code_ranges);
	uint64_t previous = UINT64_MAX;
	struct range_section section;

	ranges->list.count = 0;
	ranges->list_read_ns = clock__monotonic();
	while (at && ranges->list.count < LIST_LIMIT && read_section(ranges, at, &section)) {
		if (section.begin >= previous) {
			ranges->has_cycle |= find_in_list(ranges, section.begin, &section);
			return;
		}
		vec__push(&ranges->list, section);
		previous = section.begin;
		at = peek__u64(&peek, at + ranges->layout->section_next);
	}
}

bool code_ranges__find(struct code_ranges *ranges, uint64_t address, int64_t ns,
		       struct range_section *section)
{
	if (ranges->layout->version >= FIRST_VERSION_WITH_MAP)
		return find_in_map(ranges, address, section);
	if (find_in_list(ranges, address, section) && !section->collectible)
		return true;
	if (ns > ranges->list_read_ns)
		copy_list(ranges);
	return find_in_list(ranges, address, section);
}

void code_ranges__free(struct code_ranges *ranges)
{
	vec__free(&ranges->list);
}
