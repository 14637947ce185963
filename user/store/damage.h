/* What is wrong inside a recording that opens. Reading goes on around it. */
#pragma once

#include "user/store/recording_file.h"

/* The first fault that was met. All zeroes is none. */
struct damage {
	char text[128];
};

PRINTF_LIKE(2, 3) void damage__note(struct damage *damage, const char *format, ...);

/* Reads every page of every table, whatever a view will ask for, and events up to @last_seq. */
void damage__search(struct damage *damage, const struct recording_file *file, int64_t last_seq);

/* Whether the row that @query is on has a text with a NUL, which clrbpf never writes. */
bool damage__is_in_texts(sqlite3_stmt *query);
