#include "user/store/dictionary.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/set.h"
#include "base/text.h"
#include "base/vec.h"
#include "user/model/schema.h"

#define MEMORY_LIMIT (64 << 20)
#define INDEX_BYTES 64 /* about what it costs to list and find an entry */
#define RECENT_FRAMES 16384

struct entry {
	int64_t id;
	char *text;
	bool checked_json, is_json;
	const struct frame *frame;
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
	if (sqlite3_step(table->query) == SQLITE_ROW)
		table->read(dictionary, entry, table->query);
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

/* Its text is a list of frame ids: [3,1,2]. */
static void read_stack(struct dictionary *dictionary, struct entry *entry, sqlite3_stmt *query)
{
	const char *rest = (const char *)sqlite3_column_text(query, 0);
	const struct frame *frames[STACK_DEPTH_LIMIT];
	size_t depth = 0;

	while (rest && *rest == (depth ? ',' : '[') && depth < ARRAY_SIZE(frames)) {
		uint64_t id = 0;

		for (rest += 1 + (rest[1] == ' '); *rest >= '0' && *rest <= '9'; rest++)
			id = id * 10 + (*rest - '0');
		frames[depth] = find_frame(dictionary, (int64_t)id);
		if (!frames[depth++])
			return;
	}
	if (text__equal(rest, "]"))
		entry->stack = stack__intern(frames, depth);
	dictionary->memory_bytes += sizeof(struct stack) + depth * sizeof(void *);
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
	empty_table(&dictionary->stacks);
	memset(dictionary->recent, 0, sizeof(dictionary->recent));
	dictionary->memory_bytes = 0;
}

void dictionary__trim(struct dictionary *dictionary)
{
	if (dictionary->memory_bytes > MEMORY_LIMIT)
		empty(dictionary);
}

struct dictionary *dictionary__open(const struct recording_file *file)
{
	static const char by_id[] = "WHERE rowid = ?";
	struct dictionary *dictionary = xcalloc(1, sizeof(*dictionary));

	dictionary->strings.query = recording_file__select(file, "text", "strings", by_id);
	dictionary->strings.read = read_string;
	dictionary->frames.query =
		recording_file__select(file, "kind, name, module", "frames", by_id);
	dictionary->frames.read = read_frame;
	dictionary->stacks.query = recording_file__select(file, "frames", "stacks", by_id);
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
	sqlite3_finalize(dictionary->stacks.query);
	free(dictionary);
}
