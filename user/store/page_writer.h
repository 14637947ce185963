/*
 * Writes the pages of a SQLite commit so that the file alone is a valid database after each single
 * write.
 *
 * docs/recordings.md promises that the one file opens after a kill, with all up to the last
 * checkpoint. No mode of SQLite's own keeps that promise. Its writer (3.40) was killed 100 times in
 * each, as a commit to four tables grew the file, and the file was then copied without its journal:
 * with journal_mode DELETE or OFF, 23 copies failed integrity_check. With WAL, killed in one of the
 * first eight commits, all 100 lacked committed rows.
 *
 * It holds for rowid tables that are only appended to, with no index.
 */
#pragma once

#include "user/store/page_seal.h"

struct page;

struct page_writer {
	int fd;
	int64_t max_bytes;   /* 0 for no limit */
	uint32_t page_count; /* as last committed */
	struct page *pending;
};

/* Keeps a copy of page @number, which counts from 1, for the next commit. */
void page_writer__add(struct page_writer *writer, uint32_t number, const void *bytes);
/* Returns 0 or a negative errno: -EFBIG past @max_bytes. Either way, nothing is pending after. */
int page_writer__commit(struct page_writer *writer);
void page_writer__discard(struct page_writer *writer);

/* Whether another process is in the middle of a commit to the file. */
bool page_writer__is_committing(int fd);
