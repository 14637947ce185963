#include "user/store/page_snapshot.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "user/store/btree_page.h"
#include "user/store/page_writer.h"

/* When a page splits, SQLite shares its cells with two siblings (NB in its btree.c). */
#define CHANGING_CHILDREN 3
/* A recording has some dozens of tables, each a few levels deep. */
#define PAGE_LIMIT 4096
#define COMMIT_WAIT_NS (5 * NS_PER_SEC)
#define POLL_US 1000

static int read_page(int fd, uint32_t number, uint8_t page[DATABASE_PAGE_SIZE])
{
	return file__read_at(fd, (number - 1ULL) * DATABASE_PAGE_SIZE, page, DATABASE_PAGE_SIZE);
}

/* A page that cannot be read is left for SQLite to find. */
static bool keep(struct page_snapshot *snapshot, int fd, uint32_t number, struct kept_page *page)
{
	page->number = number;
	if (!number || snapshot->pages.count == PAGE_LIMIT || read_page(fd, number, page->bytes))
		return false;
	vec__push(&snapshot->pages, *page);
	return true;
}

static void keep_right_edge(struct page_snapshot *snapshot, int fd, uint32_t number)
{
	struct kept_page page, sibling;
	size_t count;

	while (keep(snapshot, fd, number, &page) && (count = btree_page__child_count(page.bytes))) {
		for (size_t i = count - MIN(count, CHANGING_CHILDREN); i + 1 < count; i++)
			keep(snapshot, fd, btree_page__child(page.bytes, i), &sibling);
		number = btree_page__child(page.bytes, count - 1);
	}
}

/* A commit that began meanwhile is still under way, or else has changed the header. */
static bool take_between_commits(struct page_snapshot *snapshot, int fd, const page_numbers *roots)
{
	uint8_t header_after[DATABASE_PAGE_SIZE];
	struct kept_page header;

	snapshot->pages.count = 0;
	if (!keep(snapshot, fd, HEADER_PAGE, &header))
		return true;
	vec_for_each(root, roots)
		keep_right_edge(snapshot, fd, *root);
	return !page_writer__is_committing(fd) && !read_page(fd, HEADER_PAGE, header_after) &&
	       !memcmp(header.bytes, header_after, sizeof(header_after));
}

bool page_snapshot__take(struct page_snapshot *snapshot, int fd, const page_numbers *roots)
{
	int64_t deadline = clock__monotonic() + COMMIT_WAIT_NS;

	while (!take_between_commits(snapshot, fd, roots)) {
		if (clock__monotonic() > deadline)
			return false;
		usleep(POLL_US);
	}
	return true;
}

void page_snapshot__free(struct page_snapshot *snapshot)
{
	vec__free(&snapshot->pages);
}

int page_snapshot__read(const struct page_snapshot *snapshot, int fd, uint32_t number,
			uint8_t page[DATABASE_PAGE_SIZE])
{
	vec_for_each(kept, &snapshot->pages) {
		if (kept->number != number)
			continue;
		memcpy(page, kept->bytes, DATABASE_PAGE_SIZE);
		return 0;
	}
	return read_page(fd, number, page);
}
