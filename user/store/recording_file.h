/* Opens a recording, and says plainly what is wrong with a file that is not a sound one. */
#pragma once

#include <sqlite3.h>

#include "base/util.h"

struct recording_file {
	int fd;
	sqlite3 *db;
};

/*
 * "-" is stdin. A file that is still growing reads as it is now. False after logging a cause and a
 * remedy. Either way, close @file.
 */
bool recording_file__open(struct recording_file *file, const char *path);
void recording_file__close(struct recording_file *file);

/*
 * Prepares "SELECT @columns FROM @table @rest". NULL if that fails, or if @table is anything but
 * stored columns: a file could otherwise have us run code of its own.
 */
sqlite3_stmt *recording_file__select(const struct recording_file *file, const char *columns,
				     const char *table, const char *rest);
/* Whether the file has anything called @table. */
bool recording_file__has(const struct recording_file *file, const char *table);
