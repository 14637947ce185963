/* From the runtime's record of a module to its metadata. */
#pragma once

#include "base/page_cache.h"
#include "base/vec.h"
#include "clr/layout.h"
#include "clr/metadata/metadata.h"

struct clr_modules {
	const struct memory *memory;
	const struct clr_layout *layout; /* with LAYOUT_TYPES */

	VEC(struct known_module {
		uint64_t address;
		uint64_t identity; /* changes when another module takes the same address */
		uint64_t root;
		uint32_t emitted_size;	   /* 0 unless it was made with Reflection.Emit */
		struct metadata *metadata; /* may be NULL */
	})
	known;
	size_t evictions;
};

/* Lent until the next call; NULL if the module at @address has none that can be read. */
struct metadata *clr_modules__metadata(struct clr_modules *modules, uint64_t address);
/* Where the process has the metadata that was last lent for a module; 0 if that has no image. */
uint64_t clr_modules__root(const struct clr_modules *modules, uint64_t address);

/*
 * For a pass over thousands of types, each of which takes dozens of small reads. In between, ask
 * only about types that were loaded before it began.
 */
void clr_modules__begin_caching(struct clr_modules *modules, struct page_cache *cache);
void clr_modules__end_caching(struct clr_modules *modules, struct page_cache *cache);

void clr_modules__free(struct clr_modules *modules);
