/* The links between the pages of a table, as in https://www.sqlite.org/fileformat.html. */
#pragma once

#include "user/store/page_seal.h"

#define BTREE_INTERIOR_TABLE_PAGE 5
#define BTREE_CELL_COUNT_AT 3
#define BTREE_LAST_CHILD_AT 8
#define BTREE_CELL_OFFSETS_AT 12

/* Whatever a page holds, nothing outside it is read. */
static inline size_t btree_page__u16(const uint8_t page[DATABASE_PAGE_SIZE], size_t at)
{
	return at + 1 < DATABASE_PAGE_SIZE ? page[at] << 8 | page[at + 1] : 0;
}

static inline size_t btree_page__child_count(const uint8_t page[DATABASE_PAGE_SIZE])
{
	return page[0] == BTREE_INTERIOR_TABLE_PAGE ? btree_page__u16(page, BTREE_CELL_COUNT_AT) + 1
						    : 0;
}

/* Where the number of child @i is, counting from the left. */
static inline size_t btree_page__child_at(const uint8_t page[DATABASE_PAGE_SIZE], size_t i)
{
	return i + 1 == btree_page__child_count(page)
		       ? BTREE_LAST_CHILD_AT
		       : btree_page__u16(page, BTREE_CELL_OFFSETS_AT + 2 * i);
}

static inline uint32_t btree_page__child(const uint8_t page[DATABASE_PAGE_SIZE], size_t i)
{
	size_t at = btree_page__child_at(page, i);

	return (uint32_t)btree_page__u16(page, at) << 16 | btree_page__u16(page, at + 2);
}
