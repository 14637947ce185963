/* For many small reads that lie close together. Each page is as it was when first read. */
#pragma once

#include "base/memory.h"

struct page_cache {
	struct memory memory;
	const struct memory *source;
	struct cached_page *pages;
};

struct page_cache page_cache__over(const struct memory *source);
/* What @memory caches, or else @memory itself. */
const struct memory *page_cache__bypass(const struct memory *memory);
void page_cache__flush(struct page_cache *cache);
void page_cache__free(struct page_cache *cache);
