#include "user/store/reader.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/store/dictionary.h"
#include "user/store/layout.h"

/* With these bounds, a view can add a duration to a time, and divide a span into seconds. */
#define TIME_LIMIT (INT64_MAX / 2)
#define SPAN_LIMIT_NS (400LL * 24 * 3600 * NS_PER_SEC)
#define DURATION_LIMIT_NS (INT64_MAX / 16)
#define SEQ_LIMIT (INT64_MAX / 4)

/* The rows of one kind. */
struct table {
	sqlite3_stmt *query; /* NULL after the last row */
	int64_t seq;	     /* of the row that it is on */
	int *columns;	     /* for each field; -1 if the recording is older than the field */
};

/* A row of the process table, which events refer to. */
struct process_row {
	int64_t seq;
	struct process *process;
	UT_hash_handle hh;
};

struct reader {
	struct recording_file file;
	struct dictionary *dictionary;
	struct recording_facts facts;
	int64_t last_seq;
	struct table tables[EVENT_KIND_COUNT];
	struct process_row *processes;
	uint32_t process_count;
	struct damage damage;
};

static int64_t column_number(sqlite3_stmt *query, int column)
{
	sqlite3_value *value = column < 0 ? NULL : sqlite3_column_value(query, column);

	if (!value || sqlite3_value_type(value) != SQLITE_INTEGER)
		return UNKNOWN;
	return MAX(sqlite3_value_int64(value), UNKNOWN);
}

static void close_table(struct table *table)
{
	sqlite3_finalize(table->query);
	table->query = NULL;
}

/* Goes to the next row, or to the end. False if what is there is damaged. */
static bool step(struct table *table, int64_t after, int64_t *seq)
{
	int result = sqlite3_step(table->query);

	*seq = result == SQLITE_ROW ? column_number(table->query, COLUMN_SEQ) : INT64_MAX;
	return (result == SQLITE_ROW || result == SQLITE_DONE) && *seq > after;
}

static bool seek(struct table *table, int64_t first, int64_t *seq)
{
	sqlite3_reset(table->query);
	sqlite3_bind_int64(table->query, 1, first);
	return step(table, first - 1, seq);
}

/* A bad page hides a range of rows. This finds its end, and returns the next row or INT64_MAX. */
static int64_t skip_damage(struct table *table, int64_t last_seq)
{
	int64_t bad = table->seq, good, seq;

	for (int64_t stride = 1;; stride *= 2) {
		if (bad >= last_seq)
			return INT64_MAX;
		good = bad + MIN(stride, last_seq - bad);
		if (seek(table, good, &seq))
			break;
		bad = good;
	}
	while (good - bad > 1) {
		int64_t middle = bad + (good - bad) / 2;

		*(seek(table, middle, &seq) ? &good : &bad) = middle;
	}
	return seek(table, good, &seq) ? seq : INT64_MAX;
}

static void advance(struct reader *reader, struct table *table)
{
	int64_t seq;

	if (!step(table, table->seq, &seq)) {
		damage__note(&reader->damage, "a part of its table '%s' cannot be read",
			     layout__table(table - reader->tables).text);
		seq = skip_damage(table, reader->last_seq);
	}
	table->seq = seq;
	if (seq > reader->last_seq)
		close_table(table);
}

static int find_column(sqlite3_stmt *query, int first, const char *name)
{
	for (int i = first; i < sqlite3_column_count(query); i++)
		if (text__equal(sqlite3_column_name(query, i), name))
			return i;
	return -1;
}

static void open_table(struct reader *reader, enum event_kind kind)
{
	const struct schema *schema = event__schema(kind);
	struct table *table = &reader->tables[kind];
	const char *columns = kind == EVENT_PROCESS ? "rowid, time_ns, process_seq, pid, name, *"
						    : "rowid, time_ns, process_seq, *";

	if (!recording_file__has(&reader->file, layout__table(kind).text))
		return; /* the recording is older than this kind of event */
	table->query = recording_file__select(&reader->file, columns, layout__table(kind).text,
					      "WHERE rowid >= ?");
	if (!table->query) {
		damage__note(&reader->damage, "a table of events has the wrong form");
		return;
	}
	table->columns = xcalloc(schema->count, sizeof(*table->columns));
	for (size_t i = 0; i < schema->count; i++)
		table->columns[i] = find_column(table->query, layout__first_field(kind),
						layout__column(&schema->fields[i]).text);
	sqlite3_bind_int64(table->query, 1, 1);
	advance(reader, table);
}

/* The kind of the event that is next, or EVENT_KIND_COUNT. */
static enum event_kind next_kind(const struct reader *reader)
{
	enum event_kind next = EVENT_KIND_COUNT;

	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		if (reader->tables[kind].query &&
		    (next == EVENT_KIND_COUNT ||
		     reader->tables[kind].seq < reader->tables[next].seq))
			next = kind;
	return next;
}

static bool is_plausible(const struct field *field, int64_t number)
{
	switch (field->type) {
	case FIELD_MS:
	case FIELD_US:
		return number <= DURATION_LIMIT_NS;
	case FIELD_TIME:
		return number <= TIME_LIMIT;
	case FIELD_BOOL:
		return number <= 1;
	case FIELD_ENUM:
		return enum__name(field->names, number);
	default:
		return true;
	}
}

static void read_fields(struct reader *reader, enum event_kind kind, void *record)
{
	const struct table *table = &reader->tables[kind];
	struct dictionary *dictionary = reader->dictionary;
	const int *column = table->columns;

	schema__clear(event__schema(kind), record);
	schema_for_each(field, event__schema(kind)) {
		int64_t number = column_number(table->query, *column++);

		if (number < 0 || !is_plausible(field, number))
			continue;
		if (field__is_number(field))
			*field__number(field, record) = number;
		else if (field->type == FIELD_STACK)
			*field__stack(field, record) = dictionary__stack(dictionary, number);
		else if (field->type == FIELD_JSON)
			*field__text(field, record) = dictionary__json(dictionary, number);
		else
			*field__text(field, record) = dictionary__text(dictionary, number);
	}
}

static struct process *find_process(const struct reader *reader, int64_t seq)
{
	struct process_row *row;

	HASH_FIND(hh, reader->processes, &seq, sizeof(seq), row);
	return row ? row->process : NULL;
}

/* Rows share their texts, and processes own theirs: a long one must not be copied without end. */
static void own_short_texts(struct process *process)
{
	enum {
		LENGTH_LIMIT = 4096
	};

	schema_for_each(field, &process_schema) {
		if (field->type == FIELD_STACK)
			stack__ref(*field__stack(field, process));
		else if (!field__is_number(field) && *field__text(field, process))
			*field__text(field, process) =
				strnlen(*field__text(field, process), LENGTH_LIMIT) < LENGTH_LIMIT
					? xstrdup(*field__text(field, process))
					: NULL;
	}
}

static struct process *add_process_row(struct reader *reader, int64_t seq, struct process *known)
{
	struct process_row *row = xcalloc(1, sizeof(*row));

	process__ref(known);
	*row = (struct process_row){ seq, known ?: process__new(++reader->process_count, 0, NULL) };
	HASH_ADD(hh, reader->processes, seq, sizeof(row->seq), row);
	return row->process;
}

/* As in a live capture, a process stays the same object when more is learnt about it. */
static struct process *read_process(struct reader *reader, struct process *known)
{
	const struct table *table = &reader->tables[EVENT_PROCESS];
	struct process *process = add_process_row(reader, table->seq, known);

	process->pid = MAX(column_number(table->query, COLUMN_PID), 0);
	process__set_text(&process->name,
			  (const char *)sqlite3_column_text(table->query, COLUMN_NAME) ?: "?");
	schema__release(&process_schema, process);
	read_fields(reader, EVENT_PROCESS, process);
	own_short_texts(process);
	return process;
}

static bool is_near_start(const struct reader *reader, int64_t time)
{
	return time >= 0 && time <= TIME_LIMIT &&
	       llabs(time - reader->facts.start) <= SPAN_LIMIT_NS;
}

/* False if the row makes no sense. */
static bool read_event(struct reader *reader, enum event_kind kind, struct event *event)
{
	sqlite3_stmt *query = reader->tables[kind].query;
	struct process *process = find_process(reader, column_number(query, COLUMN_PROCESS_SEQ));
	int64_t time = column_number(query, COLUMN_TIME);

	if (!is_near_start(reader, time)) {
		damage__note(&reader->damage, "the time of an event is far from the others");
		return false;
	}
	if (kind == EVENT_PROCESS)
		process = read_process(reader, process);
	if (!process && kind != EVENT_HOST && kind != EVENT_LOST) {
		damage__note(&reader->damage, "an event belongs to no process");
		return false;
	}
	*event = event__make(kind, time, process);
	if (kind != EVENT_PROCESS)
		read_fields(reader, kind, event);
	if (kind == EVENT_GC && event->gc.generation > OLDEST_GENERATION)
		event->gc.generation = UNKNOWN; /* views use it as an index */
	return true;
}

/* If the row about the next event's process is lost, announces a nameless one in its place. */
static bool replace_lost_process(struct reader *reader, enum event_kind kind, struct event *event)
{
	const struct table *table = &reader->tables[kind];
	int64_t seq = column_number(table->query, COLUMN_PROCESS_SEQ);
	int64_t time = column_number(table->query, COLUMN_TIME);

	if (kind == EVENT_PROCESS || kind == EVENT_HOST || seq <= 0 || seq >= table->seq ||
	    find_process(reader, seq) || !is_near_start(reader, time))
		return false;
	damage__note(&reader->damage, "an event belongs to no process");
	*event = event__make(EVENT_PROCESS, time, add_process_row(reader, seq, NULL));
	return true;
}

bool reader__next(struct reader *reader, struct event *event)
{
	enum event_kind kind;
	bool is_read = false;

	while (!is_read && (kind = next_kind(reader)) != EVENT_KIND_COUNT) {
		dictionary__trim(reader->dictionary);
		if (*reader->damage.text && replace_lost_process(reader, kind, event))
			return true;
		is_read = read_event(reader, kind, event);
		if (kind == EVENT_HOST)
			close_table(&reader->tables[kind]); /* a stream has only one */
		else
			advance(reader, &reader->tables[kind]);
	}
	return is_read;
}

const char *reader__damage(const struct reader *reader)
{
	return *reader->damage.text ? reader->damage.text : NULL;
}

bool reader__peek(const struct reader *reader, int64_t *time)
{
	enum event_kind kind = next_kind(reader);

	if (kind != EVENT_KIND_COUNT)
		*time = column_number(reader->tables[kind].query, COLUMN_TIME);
	return kind != EVENT_KIND_COUNT;
}

void reader__skip_kind(struct reader *reader, enum event_kind kind)
{
	close_table(&reader->tables[kind]);
}

/* Without checkpoints, all rows count, and the recording ends with the last of them. */
static void find_last_event(struct reader *reader)
{
	reader->last_seq = SEQ_LIMIT;
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		sqlite3_stmt *query =
			recording_file__select(&reader->file, "time_ns", layout__table(kind).text,
					       "ORDER BY rowid DESC LIMIT 1");

		if (query && sqlite3_step(query) == SQLITE_ROW)
			reader->facts.end = MAX(reader->facts.end, column_number(query, 0));
		sqlite3_finalize(query);
	}
}

static void read_last_checkpoint(struct reader *reader)
{
	sqlite3_stmt *query = recording_file__select(&reader->file, "last_seq, time_ns, ending",
						     "checkpoints", "ORDER BY rowid DESC LIMIT 1");
	int result = query ? sqlite3_step(query) : SQLITE_CORRUPT;
	const char *ending;

	if (result == SQLITE_ROW && column_number(query, 1) >= 0) {
		reader->last_seq = MIN(column_number(query, 0), SEQ_LIMIT);
		reader->facts.end = column_number(query, 1);
		ending = (const char *)sqlite3_column_text(query, 2);
		reader->facts.ending = text__equal(ending, ENDING_COMPLETE)   ? RECORDING_COMPLETE
				       : text__equal(ending, ENDING_MAX_SIZE) ? RECORDING_FULL
									      : RECORDING_CUT;
	} else if (result != SQLITE_DONE) {
		damage__note(&reader->damage, "its checkpoints cannot be read");
		find_last_event(reader);
	}
	sqlite3_finalize(query);
}

/* Returns NULL, or the damage that leaves nothing to show. */
static const char *open_tables(struct reader *reader, struct line_options lines)
{
	struct recording_facts *facts = &reader->facts;

	reader->dictionary = dictionary__open(&reader->file, lines, &reader->damage);
	if (!reader->dictionary)
		return "its texts and stacks cannot be read";
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
		open_table(reader, kind);
	damage__search(&reader->damage, &reader->file, reader->last_seq);
	if (next_kind(reader) != EVENT_HOST || !reader__peek(reader, &facts->start))
		return "it does not start with a host event";
	if (facts->start < 0 || facts->end < facts->start || !is_near_start(reader, facts->end))
		return "its start and end make no sense";
	return NULL;
}

struct reader *reader__open(const char *path, struct line_options lines)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	const char *problem;

	if (!recording_file__open(&reader->file, path))
		goto failed;
	read_last_checkpoint(reader);
	if (reader->last_seq <= 0) {
		log__error("'%s' holds no events: the run that made it ended before tracing began.",
			   path);
		goto failed;
	}
	problem = open_tables(reader, lines);
	if (!problem)
		return reader;
	log__error("'%s' is damaged: %s. Copy it again, once it is no longer being written.", path,
		   problem);
failed:
	reader__free(reader);
	return NULL;
}

const struct recording_facts *reader__facts(const struct reader *reader)
{
	return &reader->facts;
}

void reader__free(struct reader *reader)
{
	struct process_row *row, *next;

	if (!reader)
		return;
	row = reader->processes;
	HASH_CLEAR(hh, reader->processes);
	for (; row; row = next) {
		next = row->hh.next;
		process__unref(row->process);
		free(row);
	}
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		close_table(&reader->tables[kind]);
		free(reader->tables[kind].columns);
	}
	dictionary__free(reader->dictionary);
	recording_file__close(&reader->file);
	free(reader);
}
