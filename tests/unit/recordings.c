#include "tests/unit/recordings.h"

#include <sqlite3.h>
#include <unistd.h>

#include "base/log.h"
#include "tests/unit/unit.h"
#include "user/model/event_json.h"

static char folder[] = "/tmp/clrbpf-unit-XXXXXX";
static char path[64], logged[4096], last_value[64 << 10];

static void remove_folder(void)
{
	unlink(path);
	rmdir(folder);
}

const char *recordings__path(void)
{
	if (!*path) {
		assert_non_null(mkdtemp(folder));
		snprintf(path, sizeof(path), "%s/a?b#c%%41.clrbpf", folder);
		atexit(remove_folder);
	}
	unlink(path);
	return path;
}

void recordings__add(struct recorder *recorder, const struct event *event)
{
	struct event_sink sink = recorder__sink(recorder);

	event_sink__send(&sink, event);
}

struct recorder *recordings__begin(const struct recorder_options *options, struct interest held)
{
	struct recorder *recorder = recorder__create(options);
	struct event host = event__make(EVENT_HOST, RECORDING_START, NULL);

	assert_non_null(recorder);
	host.host.subjects = held.subjects;
	host.host.stacks = held.stacks;
	recordings__add(recorder, &host);
	return recorder;
}

static void print(void *out, const struct event *event)
{
	event_json__print(out, event);
}

static void keep_line(enum log_level level UNUSED, const char *line, void *context UNUSED)
{
	size_t length = strlen(logged);

	snprintf(logged + length, sizeof(logged) - length, "%s\n", line);
}

const char *recordings__replay(const struct replay_options *options)
{
	static char *text;
	size_t size;
	FILE *out;
	bool done;

	free(text);
	out = open_memstream(&text, &size);
	*logged = '\0';
	log__set_sink(keep_line, NULL);
	done = replay__all(options, (struct event_sink){ print, out });
	log__set_sink(NULL, NULL);
	fclose(out);
	return done ? text : NULL;
}

const char *recordings__log(void)
{
	return logged;
}

static int keep_value(void *context UNUSED, int count, char **values, char **names UNUSED)
{
	snprintf(last_value, sizeof(last_value), "%s", values[count - 1] ?: "null");
	return 0;
}

const char *recordings__sql(const char *file, const char *sql)
{
	sqlite3 *db;

	*last_value = '\0';
	assert_int_equal(sqlite3_open(file, &db), SQLITE_OK);
	sqlite3_exec(db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
	if (sqlite3_exec(db, sql, keep_value, NULL, NULL))
		fail_msg("%s: %s", sql, sqlite3_errmsg(db));
	sqlite3_close(db);
	return last_value;
}

size_t recordings__count(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}
