#include "clr/code/debug_info.h"

#define NIBBLES_IN_NUMBER 11
#define HAS_ORIGINAL_MAP UINT32_MAX
#define CHUNKS_AFTER_ORIGINAL_MAP 3
#define NIBBLE_SOURCE_CALL 0x10
#define PACKED_SOURCE_CALL 1

/* Offsets are stored with so much added that these are not negative. */
enum {
	IL_EPILOGUE = -3,
	IL_PROLOGUE = -2,
	IL_NONE = -1,
};

/* Bits from the lowest of each byte up. */
struct bits {
	struct cursor bytes;
	uint64_t held;
	unsigned int held_count;
};

struct map_reader {
	struct bits bits;
	enum debug_encoding encoding;
	uint32_t left;
	unsigned int native_width, il_width;

	uint64_t native;
	int64_t il;
	bool is_call; /* it marks one instruction for a debugger, and starts no stretch */
};

/* @count is at most 32. */
static uint32_t read_bits(struct bits *bits, unsigned int count)
{
	uint32_t value;

	for (; bits->held_count < count; bits->held_count += 8)
		bits->held |= (uint64_t)cursor__u8(&bits->bytes) << bits->held_count;
	value = bits->held & ((1ULL << count) - 1);
	bits->held >>= count;
	bits->held_count -= count;
	return value;
}

/* Three bits in each nibble, highest first. The fourth says that another follows. */
static uint32_t read_number(struct bits *bits)
{
	uint32_t value = 0;

	for (int i = 0; i < NIBBLES_IN_NUMBER; i++) {
		uint32_t nibble = read_bits(bits, 4);

		value = value << 3 | (nibble & 7);
		if (!(nibble & 8))
			return value;
	}
	bits->bytes.failed = true;
	return 0;
}

/* Where a profiler has rewritten the IL, a second map leads to the original, as a PDB has it. */
struct debug_extent debug_info__find_map(struct cursor header, enum debug_encoding encoding)
{
	struct bits bits = { header };
	uint32_t size = read_number(&bits), original_size = 0;
	uint64_t before_original = 0;

	if (encoding == DEBUG_PACKED && size == HAS_ORIGINAL_MAP) {
		before_original = size = read_number(&bits);
		original_size = read_number(&bits);
		read_number(&bits);
	} else if (encoding == DEBUG_CHUNKED && !size) {
		size = read_number(&bits);
		before_original = (uint64_t)size + read_number(&bits);
		original_size = read_number(&bits);
		for (int i = 0; i < CHUNKS_AFTER_ORIGINAL_MAP; i++)
			read_number(&bits);
	} else {
		read_number(&bits); /* the size of the variables' places */
	}
	if (bits.bytes.failed)
		return (struct debug_extent){ 0 };
	if (original_size)
		return (struct debug_extent){ bits.bytes.at + before_original, original_size };
	return (struct debug_extent){ bits.bytes.at, size };
}

static struct map_reader map_reader__over(struct cursor map, enum debug_encoding encoding)
{
	struct map_reader reader = { .bits = { map }, .encoding = encoding };

	reader.left = read_number(&reader.bits);
	if (encoding != DEBUG_NIBBLES) {
		uint32_t native_width = read_number(&reader.bits);
		uint32_t il_width = read_number(&reader.bits);

		reader.bits = (struct bits){ reader.bits.bytes }; /* on to a whole byte */
		reader.bits.bytes.failed |= MAX(native_width, il_width) >= 32;
		reader.native_width = native_width + 1;
		reader.il_width = il_width + 1;
	}
	return reader;
}

static bool map_reader__next(struct map_reader *reader)
{
	struct bits *bits = &reader->bits;

	if (!reader->left || bits->bytes.failed)
		return false;
	reader->left--;
	if (reader->encoding == DEBUG_NIBBLES) {
		reader->native += read_number(bits);
		reader->il = (int64_t)read_number(bits) + IL_EPILOGUE;
		reader->is_call = read_number(bits) & NIBBLE_SOURCE_CALL;
	} else {
		reader->is_call = read_bits(bits, reader->encoding == DEBUG_PACKED ? 2 : 3) &
				  PACKED_SOURCE_CALL;
		reader->native += read_bits(bits, reader->native_width);
		reader->il = (int64_t)read_bits(bits, reader->il_width) + IL_EPILOGUE;
	}
	return !bits->bytes.failed;
}

bool debug_info__look_up(struct cursor map, enum debug_encoding encoding, uint64_t native_offset,
			 struct il_range *range)
{
	struct map_reader reader = map_reader__over(map, encoding);
	int64_t found = IL_NONE, before = IL_NONE, after = IL_NONE, last = 0;

	while (map_reader__next(&reader)) {
		last = MAX(last, reader.il);
		if (reader.is_call)
			continue;
		if (reader.native <= native_offset) {
			found = reader.il;
			before = reader.il == IL_NONE ? before : reader.il;
		} else if (after == IL_NONE) {
			after = reader.il;
		}
	}
	if (reader.bits.bytes.failed || (found == IL_NONE && before < 0))
		return false;
	/* Neither has IL of its own. */
	if (found == IL_PROLOGUE || found == IL_EPILOGUE) {
		range->offset = range->end = found == IL_EPILOGUE ? last : 0;
		return true;
	}
	*range = (struct il_range){ before, UINT32_MAX };
	for (reader = map_reader__over(map, encoding); map_reader__next(&reader);)
		if (!reader.is_call && reader.il > before)
			range->end = MIN(range->end, reader.il);
	/* The JIT maps no IL to much that it inlines. Code that is in order tells where that
	 * belongs. */
	return found != IL_NONE || after >= before;
}
