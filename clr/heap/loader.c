#include "clr/heap/loader.h"

#define ASSEMBLY_LIMIT (1u << 20)
#define TYPE_LIMIT (1u << 22)
#define BLOCK_LIMIT 64
#define BUCKET_LENGTH_LIMIT 1024
#define END_OF_BUCKET 1
#define HANDLE_IS_NO_TABLE 2

/* The runtime's ArrayList is a count, and then the first of a chain of these. */
struct list_block {
	uint64_t next;
	uint32_t capacity, padding;
};

struct hash_entry {
	uint64_t type, next;
};

/* NULL if they cannot be read. Free the result. */
static uint64_t *read_words(struct peek *peek, uint64_t address, uint64_t count)
{
	uint64_t *words;

	peek->failed |= count > TYPE_LIMIT;
	if (peek->failed)
		return NULL;
	words = xcalloc(count + 1, sizeof(*words));
	if (peek__bytes(peek, address, words, count * sizeof(*words)))
		return words;
	free(words);
	return NULL;
}

/* Up to .NET 10 the list is of DomainAssemblies, which start with their Assembly. */
static uint64_t module_of(const struct clr_layout *layout, const struct memory *memory,
			  uint64_t entry)
{
	struct peek peek = { memory };

	if (layout->domain_module)
		return peek__u64(&peek, entry + layout->domain_module);
	if (layout->domain_assemblies)
		entry = peek__u64(&peek, entry);
	return peek__u64(&peek, entry + layout->assembly_module);
}

/* Adds the entries of the list of assemblies. One that was unloaded leaves a null, and no entry. */
static bool read_assemblies(const struct clr_types *types, struct loaded *assemblies)
{
	const struct clr_layout *layout = types->modules->layout;
	struct peek peek = { types->modules->memory };
	uint64_t list = peek__u64(&peek, layout->app_domain) +
			(layout->assemblies ?: layout->domain_assemblies);
	uint32_t left = peek__u32(&peek, list);
	struct list_block block;

	peek.failed |= left > ASSEMBLY_LIMIT;
	for (uint64_t at = list + 8; left && peek__bytes(&peek, at, &block, sizeof(block));
	     at = block.next) {
		uint32_t count = MIN(left, block.capacity);
		uint64_t *entries = read_words(&peek, at + sizeof(block), count);

		for (uint32_t i = 0; entries && i < count; i++)
			if (entries[i])
				vec__push(&assemblies->all, entries[i]);
		free(entries);
		peek.failed |= !count;
		left -= count;
	}
	return !peek.failed;
}

size_t loader__count(const struct clr_types *types)
{
	struct loaded assemblies = { 0 };
	size_t count = read_assemblies(types, &assemblies) ? assemblies.all.count : 0;

	vec__free(&assemblies.all);
	return count;
}

bool loader__modules(const struct clr_types *types, struct loaded *modules)
{
	struct loaded assemblies = { 0 };
	bool is_whole = read_assemblies(types, &assemblies), has_core_library = false;

	vec_for_each(entry, &assemblies.all) {
		uint64_t module = module_of(types->modules->layout, types->modules->memory, *entry);

		has_core_library |= module == types->core_library.module;
		if (module) /* one that is loading has none yet */
			vec__push(&modules->all, module);
	}
	vec__free(&assemblies.all);
	return is_whole && has_core_library;
}

static void add_definitions(const struct clr_layout *layout, struct peek *peek, uint64_t module,
			    struct loaded *tables)
{
	uint64_t block = module + layout->module_types;

	for (int seen = 0; block && seen < BLOCK_LIMIT && tables->all.count < TYPE_LIMIT; seen++) {
		uint32_t count = peek__u32(peek, block + layout->map_count);
		uint64_t *map = read_words(peek, peek__u64(peek, block + layout->map_table), count);

		for (uint32_t row = 0; map && row < count; row++)
			if (map[row])
				vec__push(&tables->all, map[row] & OBJECT_TYPE_MASK);
		free(map);
		block = peek__u64(peek, block + layout->map_next);
	}
}

/* From .NET 7 on the array of buckets starts with its length, and one or two more words. */
static uint64_t *read_buckets(const struct clr_layout *layout, struct peek *peek, uint64_t hash,
			      uint64_t *count)
{
	uint64_t buckets = peek__u64(peek, hash + layout->hash_buckets);

	if (layout->hash_bucket_count) {
		*count = peek__u32(peek, hash + layout->hash_bucket_count);
		return read_words(peek, buckets, *count);
	}
	*count = peek__u64(peek, buckets);
	return read_words(peek, buckets + (layout->version == 7 ? 16 : 24), *count);
}

static void add_instances(const struct clr_layout *layout, struct peek *peek, uint64_t module,
			  struct loaded *tables)
{
	uint64_t count;
	uint64_t *buckets = read_buckets(
		layout, peek, peek__u64(peek, module + layout->module_instances), &count);
	struct hash_entry entry;
	size_t entries = 0;

	for (uint64_t i = 0; buckets && i < count; i++) {
		for (uint64_t at = buckets[i], length = 1;
		     at && !(at & END_OF_BUCKET) && peek__bytes(peek, at, &entry, sizeof(entry));
		     at = entry.next) {
			if (!(entry.type & HANDLE_IS_NO_TABLE) && tables->all.count < TYPE_LIMIT)
				vec__push(&tables->all, entry.type & OBJECT_TYPE_MASK);
			peek->failed |= length++ == BUCKET_LENGTH_LIMIT || ++entries == TYPE_LIMIT;
		}
	}
	free(buckets);
}

void loader__types(const struct clr_types *types, uint64_t module, struct loaded *tables)
{
	const struct clr_modules *modules = types->modules;

	add_definitions(modules->layout, &(struct peek){ modules->memory }, module, tables);
	add_instances(modules->layout, &(struct peek){ modules->memory }, module, tables);
}
