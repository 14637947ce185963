#include "user/store/recording_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "user/store/database.h"
#include "user/store/layout.h"
#include "user/store/spool.h"

#define SQLITE_MAGIC "SQLite format 3"
/* Steps of SQLite's virtual machine to read the schema in: about 100,000 tables' worth. */
#define SCHEMA_STEP_LIMIT 1000000

/* The start of a SQLite file. Numbers are big-endian. */
struct header {
	char magic[16];
	uint16_t page_size;
	uint8_t unused_1[10];
	uint32_t page_count;
	uint8_t unused_2[28];
	uint32_t user_version;
	uint32_t unused_3;
	uint32_t application_id;
	uint8_t unused_4[28];
};

/* Reads as much of the header as there is. Returns its length or a negative errno. */
static ssize_t read_header(int fd, struct header *header)
{
	size_t length = 0;
	ssize_t count = 1;

	while (count > 0 && length < sizeof(*header)) {
		count = TEMP_FAILURE_RETRY(
			read(fd, (char *)header + length, sizeof(*header) - length));
		length += MAX(count, 0);
	}
	return count < 0 ? -errno : (ssize_t)length;
}

static bool check_header(const struct header *header, size_t length, const char *path)
{
	uint32_t version = be32toh(header->user_version);

	if (!length)
		log__error("'%s' is empty. 'clrbpf record -o FILE' makes a recording.", path);
	else if (memcmp(header->magic, "\x1f\x8b", 2) == 0)
		log__error("'%s' is compressed. Unpack it with gunzip first.", path);
	else if (memcmp(header->magic, "Nettrace", 8) == 0 ||
		 memmem(header, length, "!FastSerialization", 18) ||
		 memcmp(header->magic, "MDMP", 4) == 0)
		log__error("'%s' is not a clrbpf recording, but a file of Microsoft's tools, which "
			   "only they read. 'clrbpf record -o FILE' makes one.",
			   path);
	else if (memcmp(header->magic, SQLITE_MAGIC, MIN(length, sizeof(header->magic))) != 0)
		log__error("'%s' is not a clrbpf recording. 'clrbpf record -o FILE' makes one.",
			   path);
	else if (length < sizeof(*header))
		log__error("'%s' is truncated: it has only %zu bytes. Copy it again.", path,
			   length);
	else if (be32toh(header->application_id) != RECORDING_APPLICATION_ID || !version)
		log__error("'%s' is a SQLite database, but not a clrbpf recording.", path);
	else if (version > RECORDING_VERSION)
		log__error("'%s' is from a newer clrbpf: its schema is version %u, and this one "
			   "reads up to %d. Upgrade clrbpf.",
			   path, version, RECORDING_VERSION);
	else
		return true;
	return false;
}

/* Swaps a pipe, whose header has been read, for a file with all that came through it. */
static int drain_pipe(struct recording_file *file, const struct header *header)
{
	int spool = spool__create(), err;

	if (spool < 0)
		return spool;
	err = write(spool, header, sizeof(*header)) == sizeof(*header) ? 0 : -ENOSPC;
	err = err ?: spool__copy(file->fd, spool);
	close(file->fd);
	file->fd = spool;
	return err;
}

static bool check_size(const struct header *header, int64_t size, const char *path)
{
	int64_t page_size = be16toh(header->page_size) == 1 ? 65536 : be16toh(header->page_size);
	int64_t expected = page_size * be32toh(header->page_count);

	if (size < expected)
		log__error("'%s' is truncated: %s of its %s bytes are here. Copy it again.", path,
			   units__count(size).text, units__count(expected).text);
	return size >= expected;
}

static bool open_checked(struct recording_file *file, const char *path)
{
	struct header header = { 0 };
	struct stat info;
	ssize_t result;

	file->fd = text__equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					  : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (file->fd >= 0 && isatty(file->fd)) {
		log__error("'%s' is a terminal. Name a recording, or pipe one in.", path);
		return false;
	}
	result = file->fd < 0 ? -errno : read_header(file->fd, &header);
	if (result >= 0 && !check_header(&header, result, path))
		return false;
	if (result >= 0 && lseek(file->fd, 0, SEEK_CUR) < 0)
		result = drain_pipe(file, &header);
	if (result >= 0 && fstat(file->fd, &info) == 0)
		return check_size(&header, info.st_size, path);

	log__error("cannot read '%s': %s.%s", path, strerror(result < 0 ? (int)-result : errno),
		   result == -EACCES ? " A recording is private to the user who made it." : "");
	return false;
}

static int give_up(void *context UNUSED)
{
	return true;
}

/* Whether its recorder is still at work. */
static bool is_growing(const struct recording_file *file)
{
	if (flock(file->fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(file->fd, LOCK_UN);
	return false;
}

/* With @roots, those tables stay as they are now. */
static bool open_database(struct recording_file *file, const char *path, const page_numbers *roots)
{
	struct page_snapshot snapshot = { 0 };
	int result;

	if (roots && !page_snapshot__take(&snapshot, file->fd, roots)) {
		log__error(
			"the run that records '%s' is stopped or stuck in the middle of a write. "
			"Try again once it goes on, or has ended.",
			path);
		page_snapshot__free(&snapshot);
		return false;
	}
	sqlite3_close(file->db);
	file->db = database__open(file->fd, snapshot);
	if (!file->db) {
		log__error("'%s' is damaged: SQLite cannot open it. Copy it again.", path);
		return false;
	}
	sqlite3_progress_handler(file->db, SCHEMA_STEP_LIMIT, give_up, NULL);
	result = sqlite3_exec(file->db, "SELECT 1 FROM sqlite_schema LIMIT 1", NULL, NULL, NULL);
	sqlite3_progress_handler(file->db, 0, NULL, NULL);
	if (result)
		log__error("'%s' is damaged: %s. Copy it again.", path, sqlite3_errmsg(file->db));
	return result == SQLITE_OK;
}

/* The schema never changes, so it can be read first, to learn which tables there are. */
static bool open_growing(struct recording_file *file, const char *path)
{
	page_numbers roots = { 0 };
	sqlite3_stmt *query = NULL;
	bool is_open;

	if (!open_database(file, path, &roots))
		return false;
	sqlite3_prepare_v2(file->db, "SELECT rootpage FROM sqlite_schema WHERE type = 'table'", -1,
			   &query, NULL);
	while (sqlite3_step(query) == SQLITE_ROW)
		vec__push(&roots, sqlite3_column_int64(query, 0));
	sqlite3_finalize(query);
	is_open = open_database(file, path, &roots);
	vec__free(&roots);
	return is_open;
}

bool recording_file__open(struct recording_file *file, const char *path)
{
	file->db = NULL;
	if (!open_checked(file, path))
		return false;
	return is_growing(file) ? open_growing(file, path) : open_database(file, path, NULL);
}

void recording_file__close(struct recording_file *file)
{
	sqlite3_close(file->db);
	file->db = NULL;
	close_fd(&file->fd);
}

/* The number of columns of @table, or -1 if one is computed or the first is not the key. */
static int count_stored_columns(const struct recording_file *file, const char *table)
{
	enum {
		NAME = 1,
		KEY = 5,
		HIDDEN = 6
	};
	char *sql = sqlite3_mprintf("PRAGMA table_xinfo(%Q)", table);
	sqlite3_stmt *query = NULL;
	int count = sql && !sqlite3_prepare_v2(file->db, sql, -1, &query, NULL) ? 0 : -1;

	while (count >= 0 && sqlite3_step(query) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(query, NAME);
		/* A column called rowid would hide the key, and turn look-ups into scans. */
		bool plain = !sqlite3_column_int(query, HIDDEN) && sqlite3_stricmp(name, "rowid") &&
			     sqlite3_column_int(query, KEY) == (count == 0);

		count = plain ? count + 1 : -1;
	}
	sqlite3_finalize(query);
	sqlite3_free(sql);
	return count;
}

bool recording_file__has(const struct recording_file *file, const char *table)
{
	return count_stored_columns(file, table) != 0;
}

sqlite3_stmt *recording_file__select(const struct recording_file *file, const char *columns,
				     const char *table, const char *rest)
{
	char *sql = sqlite3_mprintf("SELECT %s FROM \"%w\" NOT INDEXED %s", columns, table, rest);
	sqlite3_stmt *query = NULL;

	if (sql && count_stored_columns(file, table) > 0)
		sqlite3_prepare_v2(file->db, sql, -1, &query, NULL);
	sqlite3_free(sql);
	return query;
}
