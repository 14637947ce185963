#include "user/proc/pagemap.h"

#include <unistd.h>

#include "base/file.h"
#include "user/model/schema.h"

#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61) /* or of shared memory */
#define PAGE_EXCLUSIVE (1ULL << 56)

static bool read_entries(int fd, uint64_t address, uint64_t *entries, size_t count)
{
	return !file__read_at(fd, address / getpagesize() * sizeof(*entries), entries,
			      count * sizeof(*entries));
}

/* Memory that was only read is present too: it is the kernel's one page of zeroes. */
static bool is_resident(uint64_t entry)
{
	return (entry & (PAGE_PRESENT | PAGE_OF_FILE | PAGE_EXCLUSIVE)) ==
	       (PAGE_PRESENT | PAGE_EXCLUSIVE);
}

int pagemap__is_held(int fd, uint64_t address)
{
	uint64_t entry;

	if (!read_entries(fd, address, &entry, 1))
		return UNKNOWN;
	/* Not is_resident(): a fork shares every page for a moment, and gives none back. */
	return (entry & (PAGE_PRESENT | PAGE_SWAPPED)) && !(entry & PAGE_OF_FILE);
}

int64_t pagemap__resident_bytes(int fd, uint64_t start, uint64_t end)
{
	const uint64_t page = getpagesize();
	uint64_t entries[2048];
	int64_t pages = 0;

	for (uint64_t at = start; at < end; at += ARRAY_SIZE(entries) * page) {
		size_t count = MIN((end - at) / page, ARRAY_SIZE(entries));

		if (!read_entries(fd, at, entries, count))
			return UNKNOWN;
		for (size_t i = 0; i < count; i++)
			pages += is_resident(entries[i]);
	}
	return pages * (int64_t)page;
}

size_t pagemap__before_swap(int fd, uint64_t address, size_t size)
{
	const uint64_t page = getpagesize(), end = address + size;
	uint64_t entries[512], at = address - address % page;

	while (at < end) {
		size_t count = MIN(howmany(end - at, page), ARRAY_SIZE(entries)), i = 0;

		if (!read_entries(fd, at, entries, count))
			return 0;
		while (i < count && !(entries[i] & PAGE_SWAPPED))
			i++;
		at += i * page;
		if (i < count)
			break;
	}
	return MIN(MAX(at, address), end) - address;
}
