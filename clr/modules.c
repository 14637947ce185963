#include "clr/modules.h"

#include "clr/metadata/pe_image.h"

#define MODULE_LIMIT 2048
#define ROOT_DISTANCE_LIMIT (32u << 20)
#define LONG_DISTANCE (256u << 10)
#define DISTANCES_KEPT 16
#define PAGE 4096

/* A module's name points into its metadata, so the root is the nearest one before it. */
static uint64_t search_root(const struct clr_modules *modules, uint64_t name)
{
	uint8_t bytes[PAGE + METADATA_MAGIC_SIZE];

	for (uint64_t page = name - name % PAGE; page && name - page < ROOT_DISTANCE_LIMIT;
	     page -= PAGE) {
		size_t size = modules->memory->read(modules->memory, page, bytes, sizeof(bytes));
		const uint8_t *root = memmem(bytes, size, METADATA_MAGIC, METADATA_MAGIC_SIZE);

		if (!size)
			break;
		if (root && page + (root - bytes) < name)
			return page + (root - bytes);
	}
	return 0;
}

static bool try_root(const struct clr_modules *modules, struct known_module *module, uint64_t root)
{
	module->root = root;
	module->metadata = metadata__read(modules->memory, root);
	if (module->metadata && module->identity - root >= metadata__size(module->metadata)) {
		metadata__unref(module->metadata);
		module->metadata = NULL;
	}
	return module->metadata;
}

/* In a large assembly that search covers megabytes, and many processes have the same ones. */
static void read_metadata_around_name(const struct clr_modules *modules,
				      struct known_module *module)
{
	static uint32_t distances[DISTANCES_KEPT];
	static size_t count;

	for (size_t i = 0; i < MIN(count, DISTANCES_KEPT); i++)
		if (memory__holds(modules->memory, module->identity - distances[i], METADATA_MAGIC,
				  METADATA_MAGIC_SIZE) &&
		    try_root(modules, module, module->identity - distances[i]))
			return;
	if (try_root(modules, module, search_root(modules, module->identity)) &&
	    module->identity - module->root > LONG_DISTANCE)
		distances[count++ % DISTANCES_KEPT] = module->identity - module->root;
}

static void read_metadata(const struct clr_modules *modules, struct known_module *module)
{
	struct pe_image image;

	if (!modules->layout->module_base) {
		read_metadata_around_name(modules, module);
		return;
	}
	if (pe_image__read(&image, modules->memory, module->identity))
		module->root = pe_image__metadata(&image);
	module->metadata = metadata__read(modules->memory, module->root);
}

/* For debuggers, the runtime writes out an emitted module's metadata anew as each type loads. */
static void read_emitted(const struct clr_modules *modules, struct known_module *module)
{
	const struct clr_layout *layout = modules->layout;
	struct peek peek = { page_cache__bypass(modules->memory) };
	uint64_t copy = peek__u64(&peek, module->address + layout->module_emitted);
	uint64_t root = layout->emitted_buffer ? peek__u64(&peek, copy + layout->emitted_buffer)
					       : copy + layout->emitted_data;
	uint32_t size = peek__u32(&peek, copy);

	if (peek.failed || !size || (root == module->root && size == module->emitted_size))
		return;
	metadata__unref(module->metadata);
	module->metadata = metadata__read(peek.memory, root);
	module->root = root;
	module->emitted_size = size;
	if (peek__u64(&peek, module->address + layout->module_emitted) != copy ||
	    peek__u32(&peek, copy) != size) {
		metadata__unref(module->metadata);
		module->metadata = NULL;
	}
}

static struct known_module *find_module(struct clr_modules *modules, uint64_t address)
{
	vec_for_each(module, &modules->known) {
		if (module->address == address)
			return module;
	}
	if (modules->known.count == MODULE_LIMIT)
		return &modules->known.items[modules->evictions++ % MODULE_LIMIT];
	vec__push(&modules->known, (struct known_module){ 0 });
	return &modules->known.items[modules->known.count - 1];
}

struct metadata *clr_modules__metadata(struct clr_modules *modules, uint64_t address)
{
	const struct clr_layout *layout = modules->layout;
	struct peek peek = { modules->memory };
	uint64_t identity =
		peek__u64(&peek, address + (layout->module_base ?: layout->module_name));
	struct known_module *module;

	if (peek.failed)
		return NULL;
	module = find_module(modules, address);
	if (module->address != address || module->identity != identity ||
	    (module->metadata &&
	     !metadata__is_at(module->metadata, modules->memory, module->root))) {
		metadata__unref(module->metadata);
		*module = (struct known_module){ .address = address, .identity = identity };
		if (identity)
			read_metadata(modules, module);
	}
	if ((!module->metadata || module->emitted_size) && layout->parts & LAYOUT_EMITTED)
		read_emitted(modules, module);
	return module->metadata;
}

uint64_t clr_modules__root(const struct clr_modules *modules, uint64_t address)
{
	vec_for_each(module, &modules->known) {
		if (module->address == address)
			return module->emitted_size ? 0 : module->root;
	}
	return 0;
}

void clr_modules__begin_caching(struct clr_modules *modules, struct page_cache *cache)
{
	*cache = page_cache__over(modules->memory);
	modules->memory = &cache->memory;
}

void clr_modules__end_caching(struct clr_modules *modules, struct page_cache *cache)
{
	modules->memory = cache->source;
	page_cache__free(cache);
}

void clr_modules__free(struct clr_modules *modules)
{
	vec_for_each(module, &modules->known)
		metadata__unref(module->metadata);
	vec__free(&modules->known);
}
