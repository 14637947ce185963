#include "clr/code/native_format.h"

/* The low bits of the first byte count, in unary, the bytes that follow it. */
static uint32_t read_bits(struct cursor *cursor, int *width)
{
	uint32_t first = cursor__u8(cursor);
	int more = __builtin_ctz(~first);

	*width = more < 4 ? 7 * (more + 1) : 32;
	if (more >= 4)
		return cursor__u32(cursor);
	return (first | (uint32_t)cursor__uint(cursor, more) << 8) >> (more + 1);
}

uint32_t native_format__unsigned(struct cursor *cursor)
{
	int width;

	return read_bits(cursor, &width);
}

int32_t native_format__signed(struct cursor *cursor)
{
	int width;
	uint32_t bits = read_bits(cursor, &width);

	return (int32_t)(bits << (32 - width)) >> (32 - width);
}

bool native_format__seek_element(struct cursor *array, uint32_t index)
{
	uint32_t header = native_format__unsigned(array);
	size_t blocks_at = array->at, width = 1 << (header & 3);

	if (index >= header >> 2)
		return false;
	cursor__seek(array, blocks_at + index / NATIVE_ARRAY_BLOCK * width);
	cursor__seek(array, blocks_at + (uint32_t)cursor__uint(array, width));
	for (uint32_t bit = NATIVE_ARRAY_BLOCK / 2; bit; bit >>= 1) {
		size_t node_at = array->at;
		uint32_t node = native_format__unsigned(array);

		if (!(node & 3)) /* the only element below here */
			return !array->failed && node >> 2 == index % NATIVE_ARRAY_BLOCK;
		if (!(node & (index & bit ? 2 : 1)))
			return false;
		if (index & bit)
			cursor__seek(array, node_at + (node >> 2));
	}
	return !array->failed;
}

/* The buckets follow each other, so their index is needed only for the first and the last. */
void native_format__each_entry(struct cursor table, void (*visit)(void *, struct cursor entry),
			       void *context)
{
	uint8_t header = cursor__u8(&table);
	uint64_t index_at = table.at, width = 1 << (header & 3), start, end;

	start = index_at + cursor__uint(&table, width);
	cursor__seek(&table, index_at + (width << (header >> 2)));
	end = index_at + cursor__uint(&table, width);
	for (cursor__seek(&table, start); !table.failed && table.at < end;) {
		struct cursor entry;

		cursor__u8(&table); /* part of its hash */
		entry = table;
		cursor__seek(&entry, entry.at + native_format__signed(&table));
		if (!table.failed)
			visit(context, entry);
	}
}
