#include "user/store/damage.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "user/store/layout.h"

void damage__note(struct damage *damage, const char *format, ...)
{
	va_list args;

	if (*damage->text)
		return;
	va_start(args, format);
	vsnprintf(damage->text, sizeof(damage->text), format, args);
	va_end(args);
}

/* Without seals, that is the only sign that the last page of a long text has been zeroed. */
bool damage__is_in_texts(sqlite3_stmt *query)
{
	for (int i = 0; i < sqlite3_column_count(query); i++) {
		const char *text = sqlite3_column_type(query, i) == SQLITE_TEXT
					   ? (const char *)sqlite3_column_text(query, i)
					   : NULL;

		if (text && strlen(text) != (size_t)sqlite3_column_bytes(query, i))
			return true;
	}
	return false;
}

static void search_table(struct damage *damage, const struct recording_file *file,
			 const char *table, bool has_texts, int64_t last_id)
{
	sqlite3_stmt *query =
		recording_file__select(file, has_texts ? "rowid, *" : "rowid", table, "");
	int64_t previous = 0;
	int result;

	if (!query)
		return;
	while ((result = sqlite3_step(query)) == SQLITE_ROW) {
		int64_t id = sqlite3_column_int64(query, 0);

		if (id <= previous || (has_texts && damage__is_in_texts(query)))
			break;
		if (id >= last_id) {
			result = SQLITE_DONE;
			break;
		}
		previous = id;
	}
	if (result != SQLITE_DONE)
		damage__note(damage, "a part of its table '%s' cannot be read", table);
	sqlite3_finalize(query);
}

void damage__search(struct damage *damage, const struct recording_file *file, int64_t last_seq)
{
	static const char *const shared[] = { "checkpoints", "strings", "frames", "locations",
					      "stacks" };

	for (size_t i = 0; i < ARRAY_SIZE(shared); i++)
		search_table(damage, file, shared[i], true, INT64_MAX);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		search_table(damage, file, layout__table(kind).text, kind == EVENT_PROCESS,
			     last_seq);
}
