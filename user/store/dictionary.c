#include "user/store/dictionary.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/set.h"
#include "base/text.h"
#include "base/vec.h"
#include "user/lines/recorded_lines.h"
#include "user/model/schema.h"

#define MEMORY_LIMIT (64 << 20)
#define INDEX_BYTES 64 /* about what it costs to list and find an entry */
#define RECENT_FRAMES 16384

struct entry {
	int64_t id;
	char *text;
	bool checked_json, is_json;
	const struct frame *frame;
	const struct location *location;
	const struct stack *stack;
};

struct table {
	sqlite3_stmt *query;
	VEC(struct entry *) cached;
	struct set by_id;
	/* Fills in @entry from the row that @query is on. */
	void (*read)(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query);
};

struct dictionary {
	struct table strings, frames, stacks;
	struct table locations; /* without a query if they are not wanted, or it has none */
	enum line_scope line_scope;
	struct recorded_lines lines;
	struct damage *damage;
	size_t memory_bytes;
	/* By the low bits of the id. Each new stack asks for dozens, and hashing them is slow. */
	struct recent_frame {
		int64_t id;
		const struct frame *frame;
	} recent[RECENT_FRAMES];
};

static struct entry *look_up(struct dictionary *dictionary, struct table *table, int64_t id)
{
	uint64_t hash = set__hash(&id, sizeof(id));
	struct entry *entry;

	set_for_each_match(entry, &table->by_id, hash)
		if (entry->id == id)
			return entry;

	entry = xcalloc(1, sizeof(*entry));
	entry->id = id;
	vec__push(&table->cached, entry);
	set__add(&table->by_id, hash, entry);
	dictionary->memory_bytes += sizeof(*entry) + INDEX_BYTES;

	sqlite3_bind_int64(table->query, 1, id);
	if (sqlite3_step(table->query) == SQLITE_ROW && !damage__is_in_texts(table->query))
		table->read(dictionary, entry, table->query);
	else
		damage__note(dictionary->damage, "a text or a stack is missing");
	sqlite3_reset(table->query);
	return entry;
}

static const char *column_text(struct dictionary *dictionary, sqlite3_stmt *query, int column)
{
	const char *text = (const char *)sqlite3_column_text(query, column);

	dictionary->memory_bytes += sqlite3_column_bytes(query, column);
	return text;
}

static void read_string(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query)
{
	entry->text = xstrdup(column_text(dictionary, query, 0));
}

static void read_frame(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query)
{
	int64_t kind = enum__value(frame_kind_names, column_text(dictionary, query, 0));
	const char *name = column_text(dictionary, query, 1);

	if (name)
		entry->frame = frame__intern(kind < 0 ? FRAME_NATIVE : (enum frame_kind)kind, name,
					     column_text(dictionary, query, 2));
}

static const struct frame *find_frame(struct dictionary *dictionary, int64_t id)
{
	struct recent_frame *recent = &dictionary->recent[(uint64_t)id % RECENT_FRAMES];

	if (!recent->frame || recent->id != id)
		*recent = (struct recent_frame){
			id, look_up(dictionary, &dictionary->frames, id)->frame
		};
	return recent->frame;
}

static void read_location(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query)
{
	const struct location facts = {
		.pdb = column_text(dictionary, query, 0),
		.pdb_id = column_text(dictionary, query, 1),
		.method_token = (uint32_t)sqlite3_column_int64(query, 2),
		.il_offset = (uint32_t)sqlite3_column_int64(query, 3),
		.line = (uint32_t)sqlite3_column_int64(query, 4),
		.file = column_text(dictionary, query, 5),
		.calls = column_text(dictionary, query, 6),
	};

	entry->location = recorded_lines__locate(&dictionary->lines, &facts);
	dictionary->memory_bytes += sizeof(facts) + strlen(entry->location->file);
}

/* Reads on in a list such as [3,1,2], whose id number @at is next. False at its end. */
static bool next_id(const char **list, size_t at, int64_t *id)
{
	const char *rest = *list;
	uint64_t value = 0;

	if (!rest || *rest != (at ? ',' : '['))
		return false;
	for (rest += 1 + (rest[1] == ' '); *rest >= '0' && *rest <= '9'; rest++)
		value = value * 10 + (*rest - '0');
	*list = rest;
	*id = (int64_t)value;
	return true;
}

static void read_stack(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query)
{
	const char *frames = (const char *)sqlite3_column_text(query, 0);
	const char *locations = (const char *)sqlite3_column_text(query, 1);
	struct stack_builder stack;
	int64_t id;

	for (stack.depth = 0;
	     stack.depth < STACK_DEPTH_LIMIT && next_id(&frames, stack.depth, &id);) {
		const struct frame *frame = find_frame(dictionary, id);
		const struct location *location = NULL;

		if (!frame)
			return;
		if (next_id(&locations, stack.depth, &id) && id &&
		    line_scope__covers(dictionary->line_scope, frame))
			location = look_up(dictionary, &dictionary->locations, id)->location;
		stack_builder__add(&stack, frame, location);
	}
	if (text__equal(frames, "]"))
		entry->stack = stack_builder__intern(&stack);
	else if (stack.depth || !text__equal(frames, ""))
		damage__note(dictionary->damage, "a stack makes no sense");
	dictionary->memory_bytes +=
		(sizeof(struct stack) + stack.depth * sizeof(void *)) * (locations ? 2 : 1);
}

static bool is_safe_json(const char *text)
{
	const char *rest = text, *at = text;
	uint32_t character;
	json_t *value;

	for (; (character = text__next(&rest)); at = rest)
		if (text__is_unsafe(character) || text__starts_with(at, "</") ||
		    text__starts_with(at, "<!"))
			return false;
	value = json_loads(text, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
	if (!value)
		return false;
	json_decref(value);
	return true;
}

const char *dictionary__text(struct dictionary *dictionary, int64_t id)
{
	return look_up(dictionary, &dictionary->strings, id)->text;
}

const char *dictionary__json(struct dictionary *dictionary, int64_t id)
{
	struct entry *entry = look_up(dictionary, &dictionary->strings, id);

	if (!entry->checked_json)
		entry->is_json = entry->text && is_safe_json(entry->text);
	entry->checked_json = true;
	return entry->is_json ? entry->text : NULL;
}

const struct stack *dictionary__stack(struct dictionary *dictionary, int64_t id)
{
	return look_up(dictionary, &dictionary->stacks, id)->stack;
}

static void empty_table(struct table *table)
{
	vec_for_each(entry, &table->cached) {
		free((*entry)->text);
		frame__unref((*entry)->frame);
		location__unref((*entry)->location);
		stack__unref((*entry)->stack);
		free(*entry);
	}
	vec__free(&table->cached);
	set__free(&table->by_id);
}

static void empty(struct dictionary *dictionary)
{
	empty_table(&dictionary->strings);
	empty_table(&dictionary->frames);
	empty_table(&dictionary->locations);
	empty_table(&dictionary->stacks);
	memset(dictionary->recent, 0, sizeof(dictionary->recent));
	dictionary->memory_bytes = 0;
}

void dictionary__trim(struct dictionary *dictionary)
{
	if (dictionary->memory_bytes > MEMORY_LIMIT)
		empty(dictionary);
}

struct dictionary *dictionary__open(const struct recording_file *file, struct line_options lines,
				    struct damage *damage)
{
	static const char by_id[] = "WHERE rowid = ?";
	struct dictionary *dictionary = xcalloc(1, sizeof(*dictionary));

	dictionary->damage = damage;
	dictionary->strings.query = recording_file__select(file, "text", "strings", by_id);
	dictionary->strings.read = read_string;
	dictionary->frames.query =
		recording_file__select(file, "kind, name, module", "frames", by_id);
	dictionary->frames.read = read_frame;
	if (lines.scope != LINES_NOWHERE)
		dictionary->locations.query = recording_file__select(
			file, "pdb, pdb_id, method_token, il_offset, line, file, calls",
			"locations", by_id);
	dictionary->locations.read = read_location;
	dictionary->line_scope = lines.scope;
	dictionary->lines.symbols = lines.symbols;
	dictionary->stacks.query = recording_file__select(
		file, dictionary->locations.query ? "frames, locations" : "frames, NULL", "stacks",
		by_id);
	dictionary->stacks.read = read_stack;
	if (dictionary->strings.query && dictionary->frames.query && dictionary->stacks.query)
		return dictionary;
	dictionary__free(dictionary);
	return NULL;
}

void dictionary__free(struct dictionary *dictionary)
{
	if (!dictionary)
		return;
	empty(dictionary);
	sqlite3_finalize(dictionary->strings.query);
	sqlite3_finalize(dictionary->frames.query);
	sqlite3_finalize(dictionary->locations.query);
	sqlite3_finalize(dictionary->stacks.query);
	recorded_lines__free(&dictionary->lines);
	free(dictionary);
}
