#include "base/page_cache.h"

#include <stdlib.h>

#define PAGE 4096
#define PAGE_COUNT 61

struct cached_page {
	uint64_t address; /* 0 while it holds none */
	uint8_t bytes[PAGE];
};

static size_t read_cached(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	const struct page_cache *cache = container_of(memory, struct page_cache, memory);
	struct cached_page *page = &cache->pages[address / PAGE % PAGE_COUNT];
	uint64_t start = address - address % PAGE;

	if (start && size <= PAGE - address % PAGE && page->address != start)
		page->address = memory__read(cache->source, start, page->bytes, PAGE) ? start : 0;
	if (!start || size > PAGE - address % PAGE || page->address != start)
		return cache->source->read(cache->source, address, buffer, size);
	memcpy(buffer, page->bytes + address % PAGE, size);
	return size;
}

struct page_cache page_cache__over(const struct memory *source)
{
	struct page_cache cache = { { read_cached },
				    source,
				    xreallocarray(NULL, PAGE_COUNT, sizeof(*cache.pages)) };

	page_cache__flush(&cache);
	return cache;
}

const struct memory *page_cache__bypass(const struct memory *memory)
{
	return memory->read == read_cached ? container_of(memory, struct page_cache, memory)->source
					   : memory;
}

void page_cache__flush(struct page_cache *cache)
{
	for (size_t i = 0; i < PAGE_COUNT; i++)
		cache->pages[i].address = 0;
}

void page_cache__free(struct page_cache *cache)
{
	free(cache->pages);
}
