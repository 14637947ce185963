#include "clr/code/jitted_il.h"

#include "clr/code/method_desc.h"

#define MAP_SIZE_LIMIT (1u << 20)

enum {
	HAS_PATCHPOINTS = 1,
	HAS_INLINING_TREE = 2,
};

static enum debug_encoding encoding_of(const struct clr_layout *layout)
{
	if (layout->version < 10)
		return DEBUG_NIBBLES;
	return layout->version == 10 ? DEBUG_PACKED : DEBUG_CHUNKED;
}

/* Before .NET 11, a byte of flags says which optional parts come before the header. */
static uint64_t skip_extras(const struct clr_layout *layout, struct peek *peek, uint64_t at)
{
	uint8_t flags = peek__uint(peek, at++, 1);

	if (flags & HAS_PATCHPOINTS)
		at += layout->patchpoints_size +
		      sizeof(uint32_t) * peek__u32(peek, at + layout->patchpoints_local_count);
	if (flags & HAS_INLINING_TREE)
		at += sizeof(uint32_t) + peek__u32(peek, at);
	peek->failed |= flags > (HAS_PATCHPOINTS | HAS_INLINING_TREE);
	return at;
}

static bool look_up(const struct clr_modules *modules, uint64_t code_header, uint64_t native_offset,
		    struct il_range *range)
{
	const struct memory *memory = modules->memory;
	enum debug_encoding encoding = encoding_of(modules->layout);
	struct peek peek = { memory };
	uint64_t at = peek__u64(&peek, code_header + modules->layout->header_debug_info);
	uint8_t header[DEBUG_HEADER_SIZE], *map;
	struct debug_extent extent;
	bool found;

	if (encoding != DEBUG_CHUNKED)
		at = skip_extras(modules->layout, &peek, at);
	extent = debug_info__find_map(
		cursor__over(header, memory->read(memory, at, header, sizeof(header))), encoding);
	if (peek.failed || !extent.size || extent.size > MAP_SIZE_LIMIT)
		return false;
	map = xcalloc(1, extent.size);
	found = memory__read(memory, at + extent.at, map, extent.size) &&
		debug_info__look_up(cursor__over(map, extent.size), encoding, native_offset, range);
	free(map);
	return found;
}

bool jitted_il__find(struct clr_modules *modules, const struct found_code *found, uint64_t address,
		     struct il_position *position)
{
	struct method_definition method;

	if (!method_desc__definition(modules, found->code.method_id, &method))
		return false;
	*position =
		(struct il_position){ method.owner.metadata,
				      clr_modules__root(modules, method.owner.module), method.row };
	return position->root &&
	       look_up(modules, found->header, address - found->body, &position->range);
}
