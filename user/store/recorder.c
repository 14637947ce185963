#include "user/store/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/output.h"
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
	char *path;
	int fd;
	int stream_fd; /* if @fd is a spool, where it goes at the end; else -1 */
	sqlite3 *db;
	struct rows *rows;
	enum recorder_state state;

	int64_t now;
	int64_t checkpoint_time, checkpoint_bytes;
	int64_t full_bytes;	 /* the size at which to stop; 0 for none */
	int64_t next_size_check; /* by rows__bytes() */
};

static void fail(struct recorder *recorder)
{
	int err = recorder->db ? database__write_error(recorder->db) : 0;

	if (err == -EFBIG && recorder->full_bytes) {
		recorder->state = RECORDER_FULL;
		return;
	}
	recorder->state = RECORDER_FAILED;
	log__error("cannot write '%s': %s.%s", recorder->path,
		   err ? strerror(-err) : sqlite3_errmsg(recorder->db),
		   recorder->checkpoint_time ? " It holds all but the last second." : "");
	if (err == -ENOSPC || err == -EDQUOT)
		log__info("free some space, record to another disk, or set --max-size.");
}

/* A commit is atomic only for each table, so a second one records the last complete row. */
static void checkpoint(struct recorder *recorder, const char *ending)
{
	char *sql = sqlite3_mprintf(
		"COMMIT; INSERT INTO checkpoints VALUES (NULL, %lld, %lld, %Q); BEGIN",
		(long long)rows__last_seq(recorder->rows), (long long)recorder->now, ending);

	if (!sql || sqlite3_exec(recorder->db, sql, NULL, NULL, NULL))
		fail(recorder);
	sqlite3_free(sql);
	recorder->checkpoint_time = recorder->now;
	recorder->checkpoint_bytes = rows__bytes(recorder->rows);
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

static bool open_file(struct recorder *recorder, const struct recorder_options *options)
{
	recorder->fd = output__create(options->path, options->force);
	if (recorder->fd < 0 || !output__is_stream(options->path))
		return recorder->fd >= 0;

	recorder->stream_fd = recorder->fd;
	recorder->fd = spool__create();
	if (recorder->fd < 0)
		log__error("cannot make a temporary file: %s. Set TMPDIR.",
			   strerror(-recorder->fd));
	return recorder->fd >= 0;
}

static void recorder__free(struct recorder *recorder)
{
	rows__free(recorder->rows);
	sqlite3_close(recorder->db);
	close_fd(&recorder->fd);
	close_fd(&recorder->stream_fd);
	free(recorder->path);
	free(recorder);
}

struct recorder *recorder__create(const struct recorder_options *options)
{
	struct recorder *recorder = xcalloc(1, sizeof(*recorder));

	recorder->path = xstrdup(options->path);
	recorder->stream_fd = -1;
	if (!open_file(recorder, options))
		goto failed;
	recorder->db = database__create(recorder->fd, options->max_bytes);
	if (recorder->db && !layout__create(recorder->db) &&
	    !sqlite3_exec(recorder->db, "BEGIN", NULL, NULL, NULL))
		recorder->rows = rows__new(recorder->db);
	if (!recorder->rows) {
		fail(recorder);
		goto failed;
	}
	recorder->full_bytes = options->max_bytes - MIN(options->max_bytes / 8, SIZE_RESERVE_LIMIT);
	return recorder;

failed:
	recorder__free(recorder);
	return NULL;
}

/* Drops what lies past the database, and gets the rest to where it belongs. */
static int deliver(const struct recorder *recorder)
{
	if (!database__write_error(recorder->db) && recorder->state != RECORDER_FAILED &&
	    ftruncate(recorder->fd, database_bytes(recorder->db)))
		return -errno;
	if (recorder->stream_fd >= 0)
		return spool__copy(recorder->fd, recorder->stream_fd);
	return fdatasync(recorder->fd) && errno != EINVAL ? -errno : 0;
}

enum recorder_state recorder__close(struct recorder *recorder, int64_t now,
				    struct recorder_totals *totals)
{
	enum recorder_state state;
	int err;

	if (recorder->state == RECORDER_OPEN) {
		recorder->now = MAX(recorder->now, now);
		checkpoint(recorder, ENDING_COMPLETE);
	}
	err = deliver(recorder);
	if (err)
		log__error("'%s' is incomplete: %s.", recorder->path, strerror(-err));
	if (totals)
		*totals = (struct recorder_totals){ rows__last_seq(recorder->rows),
						    lseek(recorder->fd, 0, SEEK_END) };
	state = err ? RECORDER_FAILED : recorder->state;
	recorder__free(recorder);
	return state;
}
