#include "user/store/rows.h"

#include <stdlib.h>
#include <uthash.h>

#include "user/store/layout.h"

/* Past this, the cache of written texts and stacks is emptied, and they may be written twice. */
#define MEMORY_LIMIT (32 << 20)
#define BYTES_PER_COLUMN 10

/* The row that holds a text, a frame, a location, a stack or a process. */
struct written {
	int64_t row;
	int64_t first_row; /* of a process */
	/* A reference: a stack that was freed and interned again would get a new id. */
	const struct stack *stack;
	UT_hash_handle hh;
	char key[];
};

struct rows {
	sqlite3_stmt *insert_event[EVENT_KIND_COUNT];
	sqlite3_stmt *insert_string, *insert_frame, *insert_location, *insert_stack;
	struct written *strings, *frames, *locations, *stacks, *processes;
	size_t memory_bytes;
	int64_t last_seq, bytes;
	bool failed;
};

static struct written *find(struct written *table, const void *key, size_t size)
{
	struct written *entry;

	HASH_FIND(hh, table, key, size, entry);
	return entry;
}

static struct written *remember(struct rows *rows, struct written **table, const void *key,
				size_t size, int64_t row)
{
	struct written *entry = xcalloc(1, sizeof(*entry) + size);

	entry->row = entry->first_row = row;
	memcpy(entry->key, key, size);
	HASH_ADD_KEYPTR(hh, *table, entry->key, size, entry);
	rows->memory_bytes += sizeof(*entry) + size;
	return entry;
}

static void forget(struct written **table)
{
	struct written *entry = *table, *next;

	HASH_CLEAR(hh, *table);
	for (; entry; entry = next) {
		next = entry->hh.next;
		stack__unref(entry->stack);
		free(entry);
	}
}

static void forget_contents(struct rows *rows)
{
	forget(&rows->strings);
	forget(&rows->frames);
	forget(&rows->locations);
	forget(&rows->stacks);
	rows->memory_bytes = 0;
}

static void bind_text(struct rows *rows, sqlite3_stmt *insert, int column, const char *text)
{
	size_t length = strnlen(text, RECORDED_TEXT_LIMIT);

	sqlite3_bind_text(insert, column + 1, text, (int)length, SQLITE_STATIC);
	rows->bytes += (int64_t)length * 2; /* a page may stay half empty */
}

static void bind_number(sqlite3_stmt *insert, int column, int64_t number)
{
	if (number < 0)
		sqlite3_bind_null(insert, column + 1);
	else
		sqlite3_bind_int64(insert, column + 1, number);
}

/* Returns the id of the new row. */
static int64_t run(struct rows *rows, sqlite3_stmt *insert)
{
	rows->failed |= sqlite3_step(insert) != SQLITE_DONE;
	rows->bytes += (sqlite3_bind_parameter_count(insert) + 1LL) * BYTES_PER_COLUMN;
	sqlite3_reset(insert);
	return sqlite3_last_insert_rowid(sqlite3_db_handle(insert));
}

static int64_t string_row(struct rows *rows, const char *text)
{
	size_t length = strnlen(text, RECORDED_TEXT_LIMIT);
	const struct written *entry = find(rows->strings, text, length);

	if (entry)
		return entry->row;
	bind_text(rows, rows->insert_string, 0, text);
	return remember(rows, &rows->strings, text, length, run(rows, rows->insert_string))->row;
}

static int64_t frame_row(struct rows *rows, const struct frame *frame)
{
	const struct written *entry = find(rows->frames, &frame->id, sizeof(frame->id));

	if (entry)
		return entry->row;
	bind_text(rows, rows->insert_frame, 0, frame_kind_names[frame->kind]);
	bind_text(rows, rows->insert_frame, 1, frame->name);
	bind_text(rows, rows->insert_frame, 2, frame->module);
	rows->memory_bytes += sizeof(*frame) + strlen(frame->name);
	entry = remember(rows, &rows->frames, &frame->id, sizeof(frame->id),
			 run(rows, rows->insert_frame));
	return entry->row;
}

/* 0 for NULL. */
static int64_t location_row(struct rows *rows, const struct location *location)
{
	sqlite3_stmt *insert = rows->insert_location;
	const struct written *entry;

	if (!location)
		return 0;
	entry = find(rows->locations, &location->id, sizeof(location->id));
	if (entry)
		return entry->row;
	bind_text(rows, insert, 0, location->pdb);
	bind_text(rows, insert, 1, location->pdb_id);
	bind_number(insert, 2, location->method_token);
	bind_number(insert, 3, location->il_offset);
	bind_number(insert, 4, location->line);
	bind_text(rows, insert, 5, location->file);
	bind_text(rows, insert, 6, location->calls);
	rows->memory_bytes += sizeof(*location) + strlen(location->file) + strlen(location->calls);
	entry = remember(rows, &rows->locations, &location->id, sizeof(location->id),
			 run(rows, insert));
	return entry->row;
}

static void append_id(sqlite3_str *list, size_t at, size_t count, int64_t id)
{
	sqlite3_str_appendf(list, "%c%lld%s", at ? ',' : '[', (long long)id,
			    at + 1 == count ? "]" : "");
}

static int64_t stack_row(struct rows *rows, const struct stack *stack)
{
	struct written *entry = find(rows->stacks, &stack->id, sizeof(stack->id));
	size_t depth = MIN(stack->depth, STACK_DEPTH_LIMIT), located = depth;
	sqlite3_str *frames, *locations;

	if (entry)
		return entry->row;
	frames = sqlite3_str_new(NULL);
	locations = sqlite3_str_new(NULL);
	for (size_t i = 0; i < depth; i++)
		append_id(frames, i, depth, frame_row(rows, stack->frames[i]));
	while (located && !stack__location(stack, located - 1))
		located--;
	for (size_t i = 0; i < located; i++)
		append_id(locations, i, located, location_row(rows, stack__location(stack, i)));
	rows->failed |= sqlite3_str_errcode(frames) || sqlite3_str_errcode(locations);
	bind_text(rows, rows->insert_stack, 0, sqlite3_str_value(frames) ?: "");
	bind_text(rows, rows->insert_stack, 1, sqlite3_str_value(locations) ?: "");
	entry = remember(rows, &rows->stacks, &stack->id, sizeof(stack->id),
			 run(rows, rows->insert_stack));
	sqlite3_free(sqlite3_str_finish(frames));
	sqlite3_free(sqlite3_str_finish(locations));

	entry->stack = stack__ref(stack);
	rows->memory_bytes += (sizeof(*stack) + stack->depth * sizeof(void *)) * (located ? 2 : 1);
	return entry->row;
}

static int64_t column_value(struct rows *rows, const struct field *field, const void *record)
{
	const struct stack *stack;
	const char *text;

	if (field__is_number(field))
		return *field__number(field, record);
	if (field->type == FIELD_STACK) {
		stack = *field__stack(field, record);
		return stack ? stack_row(rows, stack) : UNKNOWN;
	}
	text = *field__text(field, record);
	return text ? string_row(rows, text) : UNKNOWN;
}

static void insert_event(struct rows *rows, const struct event *event, int64_t process_seq)
{
	sqlite3_stmt *insert = rows->insert_event[event->kind];
	int column = layout__first_field(event->kind);

	bind_number(insert, COLUMN_SEQ, ++rows->last_seq);
	bind_number(insert, COLUMN_TIME, MAX(event->time, 0));
	bind_number(insert, COLUMN_PROCESS_SEQ, process_seq);
	schema_for_each(field, event__schema(event->kind))
		bind_number(insert, column++, column_value(rows, field, event__record(event)));
	run(rows, insert);
}

/* An event refers to the latest row about its process, and each such row to the first. */
static struct written *insert_process(struct rows *rows, struct written *entry,
				      const struct process *process, int64_t time)
{
	struct event event = event__make(EVENT_PROCESS, time, process);
	int64_t seq = rows->last_seq + 1;

	if (!entry)
		entry = remember(rows, &rows->processes, &process->id, sizeof(process->id), seq);
	entry->row = seq;
	bind_number(rows->insert_event[EVENT_PROCESS], COLUMN_PID, process->pid);
	bind_text(rows, rows->insert_event[EVENT_PROCESS], COLUMN_NAME, process->name);
	insert_event(rows, &event, entry->first_row);
	return entry;
}

bool rows__add(struct rows *rows, const struct event *event)
{
	const struct process *process = event->process;
	struct written *about = NULL;

	if (rows->memory_bytes > MEMORY_LIMIT)
		forget_contents(rows);
	if (process) {
		about = find(rows->processes, &process->id, sizeof(process->id));
		if (!about || event->kind == EVENT_PROCESS)
			about = insert_process(rows, about, process, event->time);
	}
	if (event->kind != EVENT_PROCESS)
		insert_event(rows, event, about ? about->row : UNKNOWN);
	if (about && event->kind == EVENT_EXIT) {
		HASH_DEL(rows->processes, about);
		free(about);
	}
	return !rows->failed;
}

static sqlite3_stmt *prepare(struct rows *rows, sqlite3 *db, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	rows->failed |= !sql || sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
	return statement;
}

static sqlite3_stmt *prepare_event(struct rows *rows, sqlite3 *db, enum event_kind kind)
{
	size_t columns = layout__first_field(kind) + event__schema(kind)->count;
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_stmt *statement;

	sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (", layout__table(kind).text);
	for (size_t i = 1; i <= columns; i++)
		sqlite3_str_appendall(sql, i < columns ? "?, " : "?)");
	statement = prepare(rows, db, sqlite3_str_value(sql));
	sqlite3_free(sqlite3_str_finish(sql));
	return statement;
}

struct rows *rows__new(sqlite3 *db)
{
	struct rows *rows = xcalloc(1, sizeof(*rows));

	rows->insert_string = prepare(rows, db, "INSERT INTO strings VALUES (NULL, ?)");
	rows->insert_frame = prepare(rows, db, "INSERT INTO frames VALUES (NULL, ?, ?, ?)");
	rows->insert_location = prepare(rows, db,
					"INSERT INTO locations VALUES (NULL, ?, ?, ?, ?, nullif(?, "
					"0), nullif(?, ''), nullif(?, ''))");
	rows->insert_stack =
		prepare(rows, db, "INSERT INTO stacks VALUES (NULL, ?, nullif(?, ''))");
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		rows->insert_event[kind] = prepare_event(rows, db, kind);
	if (rows->failed) {
		rows__free(rows);
		return NULL;
	}
	return rows;
}

void rows__free(struct rows *rows)
{
	if (!rows)
		return;
	forget_contents(rows);
	forget(&rows->processes);
	sqlite3_finalize(rows->insert_string);
	sqlite3_finalize(rows->insert_frame);
	sqlite3_finalize(rows->insert_location);
	sqlite3_finalize(rows->insert_stack);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		sqlite3_finalize(rows->insert_event[kind]);
	free(rows);
}

int64_t rows__last_seq(const struct rows *rows)
{
	return rows->last_seq;
}

int64_t rows__bytes(const struct rows *rows)
{
	return rows->bytes;
}
