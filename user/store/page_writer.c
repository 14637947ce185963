/*
 * New pages go past the end, where nothing refers to them. The danger is in pages that change in
 * place: when a b-tree node splits, rows move between it and its siblings, and no order of those
 * writes is safe. So the top page of each changed subtree is first pointed at stand-ins, which are
 * copies of the new contents past the end. That one write switches the whole subtree, and the real
 * pages can then be overwritten while nothing refers to them.
 */
#include "user/store/page_writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <uthash.h>

#include "user/store/btree_page.h"

#define HEADER_PAGE_COUNT_AT 28

/* Past this, the link that starts an overflow page could be taken for the type of a page. */
#define PAGE_COUNT_LIMIT (BTREE_INTERIOR_TABLE_PAGE << 24)

struct page {
	uint32_t number;
	bool has_pending_parent;
	uint8_t *detour; /* @bytes, but with children replaced by stand-ins; NULL if none is */
	uint8_t bytes[DATABASE_PAGE_SIZE];
	UT_hash_handle hh;
};

struct commit {
	struct page_writer *writer;
	uint32_t page_count; /* stand-ins included */
	int err;	     /* after the first, nothing more is written */
};

static struct page *find_pending(const struct page_writer *writer, uint32_t number)
{
	struct page *page;

	HASH_FIND(hh, writer->pending, &number, sizeof(number), page);
	return page;
}

void page_writer__add(struct page_writer *writer, uint32_t number, const void *bytes)
{
	struct page *page = find_pending(writer, number);

	if (!page) {
		page = xcalloc(1, sizeof(*page));
		page->number = number;
		HASH_ADD(hh, writer->pending, number, sizeof(number), page);
	}
	memcpy(page->bytes, bytes, DATABASE_PAGE_SIZE);
}

void page_writer__discard(struct page_writer *writer)
{
	struct page *page = writer->pending, *next;

	HASH_CLEAR(hh, writer->pending);
	for (; page; page = next) {
		next = page->hh.next;
		free(page->detour);
		free(page);
	}
}

static struct page *pending_child(const struct commit *commit, const struct page *page, size_t i)
{
	return find_pending(commit->writer, btree_page__child(page->bytes, i));
}

static bool is_new(const struct commit *commit, const struct page *page)
{
	return page->number > commit->writer->page_count;
}

static void write_at(struct commit *commit, int64_t offset, const void *bytes, size_t size)
{
	int64_t max_bytes = commit->writer->max_bytes ?: INT64_MAX;

	if (!commit->err && offset >= MIN(max_bytes - (int64_t)size + 1,
					  (int64_t)PAGE_COUNT_LIMIT * DATABASE_PAGE_SIZE))
		commit->err = -EFBIG;
	for (size_t done = 0; !commit->err && done < size;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(pwrite(commit->writer->fd, (const char *)bytes + done,
						  size - done, offset + (off_t)done));

		if (count <= 0)
			commit->err = count ? -errno : -ENOSPC;
		else
			done += count;
	}
}

static void write_page(struct commit *commit, uint32_t number, const uint8_t *bytes)
{
	uint8_t sealed[DATABASE_PAGE_SIZE];

	memcpy(sealed, bytes, sizeof(sealed));
	page_seal__set(sealed, number);
	write_at(commit, (number - 1LL) * DATABASE_PAGE_SIZE, sealed, sizeof(sealed));
}

static void write_page_count(struct commit *commit, uint32_t count)
{
	uint32_t encoded = htobe32(count);

	write_at(commit, HEADER_PAGE_COUNT_AT, &encoded, sizeof(encoded));
}

/* Writes stand-ins for all below @page that would change in place or leads to a page that would. */
static void write_stand_ins(struct commit *commit, struct page *page)
{
	for (size_t i = 0; i < btree_page__child_count(page->bytes); i++) {
		struct page *child = pending_child(commit, page, i);
		uint32_t encoded;

		if (!child)
			continue;
		write_stand_ins(commit, child);
		if (is_new(commit, child) && !child->detour)
			continue;
		write_page(commit, ++commit->page_count, child->detour ?: child->bytes);
		if (!page->detour)
			page->detour = memcpy(xcalloc(1, DATABASE_PAGE_SIZE), page->bytes,
					      DATABASE_PAGE_SIZE);
		encoded = htobe32(commit->page_count);
		memcpy(page->detour + btree_page__child_at(page->bytes, i), &encoded,
		       sizeof(encoded));
	}
}

static bool changes_in_place(const struct commit *commit, const struct page *page)
{
	return !is_new(commit, page) && page->number != HEADER_PAGE;
}

static bool is_top(const struct commit *commit, const struct page *page)
{
	return changes_in_place(commit, page) && !page->has_pending_parent;
}

static void write_new_pages(struct commit *commit)
{
	for (struct page *page = commit->writer->pending; page; page = page->hh.next) {
		commit->page_count = MAX(commit->page_count, page->number);
		if (is_new(commit, page) && page->number != HEADER_PAGE)
			write_page(commit, page->number, page->bytes);
		for (size_t i = 0; i < btree_page__child_count(page->bytes); i++) {
			struct page *child = pending_child(commit, page, i);

			if (child)
				child->has_pending_parent = true;
		}
	}
}

static void replace_old_pages(struct commit *commit)
{
	struct page *first = commit->writer->pending, *page;
	uint32_t real_count = commit->page_count;

	for (page = first; page; page = page->hh.next)
		if (is_top(commit, page))
			write_stand_ins(commit, page);
	write_page_count(commit, commit->page_count);

	for (page = first; page; page = page->hh.next)
		if (is_top(commit, page) && page->detour)
			write_page(commit, page->number, page->detour);
	for (page = first; page; page = page->hh.next)
		if (changes_in_place(commit, page) && page->has_pending_parent)
			write_page(commit, page->number, page->bytes);
	for (page = first; page; page = page->hh.next)
		if (is_top(commit, page))
			write_page(commit, page->number, page->bytes);

	commit->page_count = real_count;
	write_page_count(commit, real_count);
}

/* Nobody else takes this lock, which is outside SQLite's own: readers only test it. */
static struct flock commit_lock(short type)
{
	return (struct flock){ .l_type = type, .l_len = 1 };
}

static void set_commit_lock(int fd, short type)
{
	struct flock lock = commit_lock(type);

	fcntl(fd, F_SETLK, &lock);
}

bool page_writer__is_committing(int fd)
{
	struct flock lock = commit_lock(F_RDLCK);

	return !fcntl(fd, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

int page_writer__commit(struct page_writer *writer)
{
	struct commit commit = { .writer = writer, .page_count = writer->page_count };
	const struct page *header = find_pending(writer, HEADER_PAGE);

	set_commit_lock(writer->fd, F_WRLCK);
	write_new_pages(&commit);
	if (writer->page_count)
		replace_old_pages(&commit);
	if (header)
		write_page(&commit, HEADER_PAGE, header->bytes);
	set_commit_lock(writer->fd, F_UNLCK);
	if (!commit.err)
		writer->page_count = commit.page_count;
	page_writer__discard(writer);
	return commit.err;
}
