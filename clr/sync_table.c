#include "clr/sync_table.h"

#define ENTRY_LIMIT (1u << 19)
#define ENTRY_IS_FREE 1

struct sync_entry sync_table__entry(const struct clr_layout *layout, struct peek *peek,
				    uint32_t index)
{
	struct sync_entry entry;

	peek__bytes(peek, peek__u64(peek, layout->sync_table) + index * sizeof(entry), &entry,
		    sizeof(entry));
	return entry.object & ENTRY_IS_FREE ? (struct sync_entry){ 0 } : entry;
}

uint64_t sync_table__object_of_lock(const struct clr_layout *layout, struct peek *peek,
				    uint64_t lock)
{
	uint32_t count;

	if (!layout->sync_cache)
		return 0;
	count = peek__u32(peek, peek__u64(peek, layout->sync_cache) + layout->sync_count);
	for (uint32_t index = 1; index < count && !peek->failed; index++) {
		struct sync_entry entry = sync_table__entry(layout, peek, index);
		uint64_t handle =
			entry.block ? peek__u64(peek, entry.block + layout->sync_lock) : 0;

		if (handle && peek__u64(peek, handle) == lock)
			return entry.object;
		peek->failed |= index == ENTRY_LIMIT;
	}
	return 0;
}
