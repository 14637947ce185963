/*
 * Holds a growing recording still for a reader, without holding its writer up. Rows are only
 * appended, so only the right edge of each table changes in place. Copies of those few pages, and
 * the file for all others, are the database as it was after one commit.
 */
#pragma once

#include "base/vec.h"
#include "user/store/page_seal.h"

struct kept_page {
	uint32_t number;
	uint8_t bytes[DATABASE_PAGE_SIZE];
};

/* All zeroes is one that keeps no page. */
struct page_snapshot {
	VEC(struct kept_page) pages;
};

typedef VEC(uint32_t) page_numbers;

/* @roots are those of the tables in @fd. False if the writer stays in the middle of a commit. */
bool page_snapshot__take(struct page_snapshot *snapshot, int fd, const page_numbers *roots);
void page_snapshot__free(struct page_snapshot *snapshot);
/* Page @number as it was. Returns 0 or a negative errno. */
int page_snapshot__read(const struct page_snapshot *snapshot, int fd, uint32_t number,
			uint8_t page[DATABASE_PAGE_SIZE]);
