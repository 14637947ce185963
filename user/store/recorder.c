#include "user/store/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/output.h"
#include "base/units.h"
#include "user/store/database.h"
#include "user/store/layout.h"
#include "user/store/page_writer.h"
#include "user/store/rows.h"
#include "user/store/spool.h"

#define CHECKPOINT_NS (200 * NS_PER_MS)
/* Rows wait in memory until a checkpoint. */
#define CHECKPOINT_BYTES (8 << 20)
/* Kept free below a size limit, for the last event and the last commit's stand-in pages. */
#define SIZE_RESERVE_LIMIT (1 << 20)

struct recorder {
	struct output output;
	int spool_fd; /* where it waits if @output is a stream; else -1 */
	bool is_all_or_nothing;
	sqlite3 *db;
	struct rows *rows;
	enum recorder_state state;

	int64_t start, now;
	/* Of the last that was written whole. */
	int64_t checkpoint_time, checkpoint_bytes, checkpoint_events;
	int64_t full_bytes;	 /* the size at which to stop; 0 for none */
	int64_t next_size_check; /* by rows__bytes() */
};

static int database_fd(const struct recorder *recorder)
{
	return recorder->spool_fd >= 0 ? recorder->spool_fd : recorder->output.fd;
}

/* Its first event only says what it was to hold. */
static bool is_worth_keeping(const struct recorder *recorder)
{
	return !recorder->is_all_or_nothing && recorder->checkpoint_events > 1;
}

static void say_what_is_kept(const struct recorder *recorder)
{
	const struct output *output = &recorder->output;

	if (is_worth_keeping(recorder))
		log__error("'%s' holds only the first %s, up to %s.", output->draft ?: output->path,
			   units__duration(recorder->checkpoint_time - recorder->start).text,
			   units__time_of_day(recorder->checkpoint_time).text);
	else
		log__error("nothing was recorded.");
	if (output->draft)
		log__info("the earlier '%s' is as it was.", output->path);
}

static void fail(struct recorder *recorder)
{
	int err = recorder->db ? database__write_error(recorder->db) : 0;

	if (err == -EFBIG && recorder->full_bytes) {
		recorder->state = RECORDER_FULL;
		return;
	}
	recorder->state = RECORDER_FAILED;
	log__error("cannot write %s'%s': %s.",
		   recorder->spool_fd >= 0 ? "the temporary file for " : "", recorder->output.path,
		   err ? strerror(-err) : sqlite3_errmsg(recorder->db));
	say_what_is_kept(recorder);
	if (err == -ENOSPC || err == -EDQUOT)
		log__info("free some space, %s another disk, or set --max-size.",
			  recorder->spool_fd >= 0 ? "point TMPDIR at" : "record to");
}

/* A commit is atomic only for each table, so a second one records the last complete row. */
static void checkpoint(struct recorder *recorder, const char *ending)
{
	char *sql = sqlite3_mprintf(
		"COMMIT; INSERT INTO checkpoints VALUES (NULL, %lld, %lld, %Q); BEGIN",
		(long long)rows__last_seq(recorder->rows), (long long)recorder->now, ending);

	if (!sql || sqlite3_exec(recorder->db, sql, NULL, NULL, NULL)) {
		fail(recorder);
	} else {
		recorder->checkpoint_time = recorder->now;
		recorder->checkpoint_bytes = rows__bytes(recorder->rows);
		recorder->checkpoint_events = rows__last_seq(recorder->rows);
	}
	sqlite3_free(sql);
}

/* Rows that are not yet committed count too. */
static int64_t database_bytes(sqlite3 *db)
{
	sqlite3_stmt *query = NULL;
	int64_t pages = 0;

	if (!sqlite3_prepare_v2(db, "PRAGMA page_count", -1, &query, NULL) &&
	    sqlite3_step(query) == SQLITE_ROW)
		pages = sqlite3_column_int64(query, 0);
	sqlite3_finalize(query);
	return pages * DATABASE_PAGE_SIZE;
}

static void check_size(struct recorder *recorder)
{
	int64_t room = recorder->full_bytes - database_bytes(recorder->db);

	recorder->next_size_check = rows__bytes(recorder->rows) + room / 2;
	if (room > 0)
		return;
	recorder->state = RECORDER_FULL;
	checkpoint(recorder, ENDING_MAX_SIZE);
}

static void handle(void *context, const struct event *event)
{
	struct recorder *recorder = context;

	if (recorder->state != RECORDER_OPEN)
		return;
	if (event->kind == EVENT_HOST)
		recorder->start = event->time;
	recorder->now = MAX(recorder->now, event->time);
	if (!rows__add(recorder->rows, event))
		fail(recorder);
	else if (recorder->full_bytes && rows__bytes(recorder->rows) >= recorder->next_size_check)
		check_size(recorder);
	else if (event->kind == EVENT_HOST ||
		 rows__bytes(recorder->rows) - recorder->checkpoint_bytes > CHECKPOINT_BYTES)
		checkpoint(recorder, NULL);
}

struct event_sink recorder__sink(struct recorder *recorder)
{
	return (struct event_sink){ handle, recorder };
}

enum recorder_state recorder__tick(struct recorder *recorder, int64_t now)
{
	if (recorder->state != RECORDER_OPEN)
		return recorder->state;
	recorder->now = MAX(recorder->now, now);
	if (recorder->now - recorder->checkpoint_time >= CHECKPOINT_NS)
		checkpoint(recorder, NULL);
	if (recorder->state == RECORDER_OPEN && recorder->full_bytes)
		check_size(recorder);
	return recorder->state;
}

static void recorder__free(struct recorder *recorder)
{
	rows__free(recorder->rows);
	sqlite3_close(recorder->db);
	close_fd(&recorder->spool_fd);
	free(recorder);
}

static bool open_database(struct recorder *recorder, const struct recorder_options *options)
{
	if (output__is_stream(options->path) && (recorder->spool_fd = spool__create()) < 0) {
		log__error("cannot make a temporary file: %s. Set TMPDIR.",
			   strerror(-recorder->spool_fd));
		return false;
	}
	flock(database_fd(recorder), LOCK_EX | LOCK_NB); /* tells readers that it grows */
	recorder->db = database__create(database_fd(recorder), options->max_bytes);
	if (recorder->db && !layout__create(recorder->db) &&
	    !sqlite3_exec(recorder->db, "BEGIN", NULL, NULL, NULL))
		recorder->rows = rows__new(recorder->db);
	if (!recorder->rows)
		fail(recorder);
	return recorder->rows;
}

struct recorder *recorder__create(const struct recorder_options *options)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->spool_fd = -1;
	recorder->is_all_or_nothing = options->is_all_or_nothing;
	if (!output__open(&recorder->output, options->path, options->force))
		goto failed;
	if (!open_database(recorder, options)) {
		output__discard(&recorder->output);
		goto failed;
	}
	if (recorder->output.draft)
		log__info("writing %s, which replaces %s at the end", recorder->output.draft,
			  options->path);
	recorder->full_bytes = options->max_bytes - MIN(options->max_bytes / 8, SIZE_RESERVE_LIMIT);
	return recorder;

failed:
	recorder__free(recorder);
	return NULL;
}

/* Drops what lies past the database, and gets the rest onto the disk or into the stream. */
static int flush(const struct recorder *recorder)
{
	if (!database__write_error(recorder->db) && recorder->state != RECORDER_FAILED &&
	    ftruncate(database_fd(recorder), database_bytes(recorder->db)))
		return -errno;
	if (recorder->spool_fd >= 0)
		return spool__copy(recorder->spool_fd, recorder->output.fd);
	return fdatasync(recorder->output.fd) && errno != EINVAL ? -errno : 0;
}

/* False unless all of it is in its place. */
static bool deliver(struct recorder *recorder, int64_t *bytes)
{
	struct output *output = &recorder->output;
	int err;

	if (recorder->state == RECORDER_FAILED && !is_worth_keeping(recorder)) {
		output__discard(output);
		return false;
	}
	err = flush(recorder);
	*bytes = lseek(database_fd(recorder), 0, SEEK_END);
	if (!err && recorder->state != RECORDER_FAILED)
		return output__commit(output);
	if (err)
		log__error("'%s' is incomplete: %s.", output->draft ?: output->path,
			   strerror(-err));
	output__abandon(output);
	return false;
}

enum recorder_state recorder__close(struct recorder *recorder, int64_t now,
				    struct recorder_totals *totals)
{
	enum recorder_state state;
	int64_t bytes = 0;

	if (recorder->state == RECORDER_OPEN) {
		recorder->now = MAX(recorder->now, now);
		checkpoint(recorder, ENDING_COMPLETE);
	}
	state = deliver(recorder, &bytes) ? recorder->state : RECORDER_FAILED;
	if (totals)
		*totals = (struct recorder_totals){ recorder->checkpoint_events, bytes };
	recorder__free(recorder);
	return state;
}
