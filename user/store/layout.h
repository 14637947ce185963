/* A recording's tables and views, from the event schemas: docs/internals/recording-format.md. */
#pragma once

#include <sqlite3.h>

#include "user/model/event.h"

#define RECORDING_APPLICATION_ID 0x434c5242 /* "CLRB" */
/* Raised only when a release that reads the last version would misread the new one. */
#define RECORDING_VERSION 1

/* Why a recording ends: the last checkpoint's "ending". It has none if its writer was killed. */
#define ENDING_COMPLETE "complete"
#define ENDING_MAX_SIZE "max_size"

/* The first columns of every event table. Then, for a process only, its pid and name. */
enum event_column {
	COLUMN_SEQ,
	COLUMN_TIME,
	COLUMN_PROCESS_SEQ,
	COLUMN_PID,
	COLUMN_NAME,
};

struct sql_name {
	char text[64];
};

struct sql_name layout__table(enum event_kind kind);
struct sql_name layout__column(const struct field *field);
/* The column at which the fields of @kind start. */
int layout__first_field(enum event_kind kind);

/* Returns a SQLite result code. */
int layout__create(sqlite3 *db);
