/*
 * SQLite on a descriptor that is already open. It touches that one file and no other: no journal,
 * no lock, no second look-up of a name that someone could have swapped.
 */
#pragma once

#include <sqlite3.h>

#include "user/store/page_snapshot.h"

/* Each borrows @fd until sqlite3_close(), and returns NULL on failure. */

/* For an empty file. Tables must only be appended to: see page_writer.h. 0 is no limit. */
sqlite3 *database__create(int fd, int64_t max_bytes);
/* Read-only, and set up for contents that cannot be trusted. It takes over @snapshot. */
sqlite3 *database__open(int fd, struct page_snapshot snapshot);

/* The negative errno of the write that failed, or 0. */
int database__write_error(sqlite3 *db);
