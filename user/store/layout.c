#include "user/store/layout.h"

#include <stdio.h>

#include "base/text.h"

static const char shared_tables[] =
	"CREATE TABLE checkpoints(id INTEGER PRIMARY KEY, last_seq INT, time_ns INT, ending TEXT);"
	"CREATE TABLE strings(id INTEGER PRIMARY KEY, text TEXT);"
	"CREATE TABLE frames(id INTEGER PRIMARY KEY, kind TEXT, name TEXT, module TEXT);"
	"CREATE TABLE stacks(id INTEGER PRIMARY KEY, frames TEXT, locations TEXT);"
	"CREATE TABLE locations(id INTEGER PRIMARY KEY, pdb TEXT, pdb_id TEXT, method_token INT,"
	" il_offset INT, line INT, file TEXT, calls TEXT);"
	"CREATE VIEW stack_frames AS\n"
	"SELECT s.id AS stack_id, j.key AS depth, f.name, f.module, f.kind,\n"
	"  l.file, l.line, l.il_offset, l.calls\n"
	"FROM stacks s CROSS JOIN json_each(s.frames) j CROSS JOIN frames f ON f.id = j.value\n"
	"LEFT JOIN locations l ON l.id = json_extract(s.locations, '$[' || j.key || ']');";

struct sql_name layout__table(enum event_kind kind)
{
	struct sql_name name;

	snprintf(name.text, sizeof(name.text), "raw_%s", event__schema(kind)->name);
	return name;
}

/* A table holds nanoseconds, whatever unit the field is shown in. */
struct sql_name layout__column(const struct field *field)
{
	bool renamed = (field->type == FIELD_MS && text__ends_with(field->name, "_ms")) ||
		       (field->type == FIELD_US && text__ends_with(field->name, "_us"));
	int length = (int)(strlen(field->name) - (renamed ? strlen("ms") : 0));
	struct sql_name name;

	snprintf(name.text, sizeof(name.text), "%.*s%s", length, field->name, renamed ? "ns" : "");
	return name;
}

int layout__first_field(enum event_kind kind)
{
	return (kind == EVENT_PROCESS ? COLUMN_NAME : COLUMN_PROCESS_SEQ) + 1;
}

static void append_table(sqlite3_str *sql, enum event_kind kind)
{
	sqlite3_str_appendf(sql,
			    "CREATE TABLE %s(\n  seq INTEGER PRIMARY KEY,\n  time_ns INT,\n"
			    "  process_seq INT REFERENCES raw_process",
			    layout__table(kind).text);
	if (kind == EVENT_PROCESS)
		sqlite3_str_appendall(sql, ",\n  pid INT,\n  name TEXT");
	schema_for_each(field, event__schema(kind)) {
		sqlite3_str_appendf(sql, ",\n  \"%w\" INT", layout__column(field).text);
		if (!field__is_number(field))
			sqlite3_str_appendf(sql, " REFERENCES %s",
					    field->type == FIELD_STACK ? "stacks" : "strings");
	}
	sqlite3_str_appendall(sql, ");");
}

static void append_time(sqlite3_str *sql, const char *column)
{
	sqlite3_str_appendf(
		sql,
		"strftime('%%Y-%%m-%%dT%%H:%%M:%%S', e.\"%w\" / 1000000000, 'unixepoch')"
		" || printf('.%%06dZ', e.\"%w\" / 1000 %% 1000000)",
		column, column);
}

/* The value of @field as --json shows it. */
static void append_readable(sqlite3_str *sql, const struct field *field)
{
	struct sql_name column = layout__column(field);

	switch (field->type) {
	case FIELD_INT:
	case FIELD_BOOL:
		sqlite3_str_appendf(sql, "e.\"%w\"", column.text);
		break;
	case FIELD_MS:
	case FIELD_US:
		sqlite3_str_appendf(sql, "e.\"%w\" / %s", column.text,
				    field->type == FIELD_MS ? "1e6" : "1e3");
		break;
	case FIELD_TIME:
		append_time(sql, column.text);
		break;
	case FIELD_ENUM:
		sqlite3_str_appendf(sql, "CASE e.\"%w\"", column.text);
		for (int i = 0; field->names[i]; i++)
			sqlite3_str_appendf(sql, " WHEN %d THEN %Q", i, field->names[i]);
		sqlite3_str_appendall(sql, " END");
		break;
	case FIELD_TEXT:
	case FIELD_JSON:
		sqlite3_str_appendf(sql, "(SELECT text FROM strings WHERE id = e.\"%w\")",
				    column.text);
		break;
	case FIELD_STACK:
		sqlite3_str_appendf(sql,
				    "e.\"%w\" AS \"%w_id\",\n  (SELECT group_concat(name, char(10))"
				    " FROM stack_frames WHERE stack_id = e.\"%w\")",
				    column.text, field->name, column.text);
		break;
	}
}

static void append_view(sqlite3_str *sql, enum event_kind kind)
{
	const struct schema *schema = event__schema(kind);

	sqlite3_str_appendf(sql, "CREATE VIEW \"%w\" AS SELECT e.seq,\n  ", schema->name);
	append_time(sql, "time_ns");
	sqlite3_str_appendall(sql, " AS time,\n  e.time_ns, p.pid, p.name AS process,"
				   " p.process_seq AS process_id");
	schema_for_each(field, schema) {
		sqlite3_str_appendall(sql, ",\n  ");
		append_readable(sql, field);
		sqlite3_str_appendf(sql, " AS \"%w\"", field->name);
	}
	sqlite3_str_appendf(sql, "\nFROM %s e LEFT JOIN raw_process p ON p.seq = e.%s",
			    layout__table(kind).text,
			    kind == EVENT_PROCESS ? "seq" : "process_seq");
	/* One row for each process, with the last that was learnt, so that it can be joined. */
	if (kind == EVENT_PROCESS)
		sqlite3_str_appendall(
			sql,
			"\nWHERE e.seq IN (SELECT max(seq) FROM raw_process GROUP BY process_seq)");
	sqlite3_str_appendall(sql, ";");
}

int layout__create(sqlite3 *db)
{
	sqlite3_str *sql = sqlite3_str_new(db);
	char *text;
	int result;

	sqlite3_str_appendf(sql, "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s",
			    RECORDING_APPLICATION_ID, RECORDING_VERSION, shared_tables);
	for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		append_table(sql, kind);
		append_view(sql, kind);
	}
	sqlite3_str_appendall(sql, "COMMIT");
	text = sqlite3_str_finish(sql);
	result = text ? sqlite3_exec(db, text, NULL, NULL, NULL) : SQLITE_NOMEM;
	sqlite3_free(text);
	return result;
}
