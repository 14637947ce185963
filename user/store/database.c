#include "user/store/database.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/store/page_writer.h"

#define VFS_NAME "clrbpf"
#define ROW_SIZE_LIMIT (1 << 20)
#define COLUMN_LIMIT 512

struct database_file {
	sqlite3_file base;
	struct page_writer pages;
	struct page_snapshot snapshot;
	bool read_only, is_sealed;
	int write_error;
};

static struct database_file *file_of(sqlite3_file *base)
{
	return container_of(base, struct database_file, base);
}

static int file_close(sqlite3_file *base)
{
	page_writer__discard(&file_of(base)->pages);
	page_snapshot__free(&file_of(base)->snapshot);
	return SQLITE_OK;
}

/* SQLite may ask for a part of a page. An I/O error in place of "corrupt" would end all queries. */
static int read_checked(const struct database_file *file, void *buffer, size_t size, int64_t offset)
{
	uint32_t number = offset / DATABASE_PAGE_SIZE + 1;
	size_t within = offset % DATABASE_PAGE_SIZE;
	uint8_t page[DATABASE_PAGE_SIZE];

	if (within + size > sizeof(page) ||
	    page_snapshot__read(&file->snapshot, file->pages.fd, number, page) ||
	    (file->is_sealed && !page_seal__holds(page, number)))
		return SQLITE_CORRUPT;
	memcpy(buffer, page + within, size);
	return SQLITE_OK;
}

static int file_read(sqlite3_file *base, void *buffer, int size, sqlite3_int64 offset)
{
	const struct database_file *file = file_of(base);
	ssize_t count;

	/* The header alone is read while opening, when a failure would have no message. */
	if ((file->is_sealed || file->snapshot.pages.count) &&
	    (offset >= DATABASE_PAGE_SIZE || size == DATABASE_PAGE_SIZE))
		return read_checked(file, buffer, size, offset);
	count = TEMP_FAILURE_RETRY(pread(file->pages.fd, buffer, size, offset));
	if (count < 0)
		return SQLITE_IOERR_READ;
	memset((char *)buffer + count, 0, size - count);
	return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int file_write(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset)
{
	if (size != DATABASE_PAGE_SIZE || file_of(base)->write_error)
		return SQLITE_IOERR_WRITE;
	page_writer__add(&file_of(base)->pages, offset / DATABASE_PAGE_SIZE + 1, bytes);
	return SQLITE_OK;
}

/* SQLite syncs once it has handed over all the pages of a commit. */
static int file_sync(sqlite3_file *base, int flags UNUSED)
{
	struct database_file *file = file_of(base);

	if (!file->write_error)
		file->write_error = page_writer__commit(&file->pages);
	return file->write_error ? SQLITE_IOERR_WRITE : SQLITE_OK;
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size)
{
	struct database_file *file = file_of(base);
	struct stat info;

	*size = (sqlite3_int64)file->pages.page_count * DATABASE_PAGE_SIZE;
	if (!file->read_only)
		return SQLITE_OK;
	if (fstat(file->pages.fd, &info))
		return SQLITE_IOERR_FSTAT;
	*size = info.st_size;
	return SQLITE_OK;
}

static int file_truncate(sqlite3_file *base UNUSED, sqlite3_int64 size UNUSED)
{
	return SQLITE_IOERR_TRUNCATE;
}

static int file_ignore_lock(sqlite3_file *base UNUSED, int level UNUSED)
{
	return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *base UNUSED, int *reserved)
{
	*reserved = false;
	return SQLITE_OK;
}

static int file_control(sqlite3_file *base UNUSED, int operation UNUSED, void *argument UNUSED)
{
	return SQLITE_NOTFOUND;
}

static int file_sector_size(sqlite3_file *base UNUSED)
{
	return DATABASE_PAGE_SIZE;
}

static int file_characteristics(sqlite3_file *base)
{
	return file_of(base)->read_only ? SQLITE_IOCAP_IMMUTABLE : SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static const sqlite3_io_methods file_methods = {
	.iVersion = 1,
	.xClose = file_close,
	.xRead = file_read,
	.xWrite = file_write,
	.xTruncate = file_truncate,
	.xSync = file_sync,
	.xFileSize = file_size,
	.xLock = file_ignore_lock,
	.xUnlock = file_ignore_lock,
	.xCheckReservedLock = file_is_reserved,
	.xFileControl = file_control,
	.xSectorSize = file_sector_size,
	.xDeviceCharacteristics = file_characteristics,
};

static int vfs_open(sqlite3_vfs *vfs UNUSED, const char *name, sqlite3_file *base, int flags,
		    int *flags_granted)
{
	*file_of(base) = (struct database_file){ .read_only = flags & SQLITE_OPEN_READONLY };
	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	base->pMethods = &file_methods;
	file_of(base)->pages.fd = (int)sqlite3_uri_int64(name, "fd", -1);
	file_of(base)->pages.max_bytes = sqlite3_uri_int64(name, "max_bytes", 0);
	if (flags_granted)
		*flags_granted = flags;
	return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs UNUSED, const char *name UNUSED, int sync UNUSED)
{
	return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs UNUSED, const char *name UNUSED, int flags UNUSED,
		      int *exists)
{
	*exists = false;
	return SQLITE_OK;
}

static int vfs_full_name(sqlite3_vfs *vfs UNUSED, const char *name, int size, char *full_name)
{
	snprintf(full_name, size, "%s", name);
	return SQLITE_OK;
}

static sqlite3 *connect_to(int fd, int64_t max_bytes, int flags)
{
	static sqlite3_vfs vfs;
	char uri[96];
	sqlite3 *db;

	if (!vfs.zName) {
		vfs = *sqlite3_vfs_find(NULL); /* for its clock and random numbers */
		vfs.zName = VFS_NAME;
		vfs.szOsFile = sizeof(struct database_file);
		vfs.xOpen = vfs_open;
		vfs.xDelete = vfs_delete;
		vfs.xAccess = vfs_access;
		vfs.xFullPathname = vfs_full_name;
		sqlite3_vfs_register(&vfs, false);
	}
	snprintf(uri, sizeof(uri), "file:recording?fd=%d&max_bytes=%lld", fd, (long long)max_bytes);
	if (sqlite3_open_v2(uri, &db, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, VFS_NAME)) {
		sqlite3_close(db);
		return NULL;
	}
	return db;
}

sqlite3 *database__create(int fd, int64_t max_bytes)
{
	sqlite3 *db = connect_to(fd, max_bytes, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	int reserved = PAGE_SEAL_SIZE;

	/* Without spilling, pages reach the file in a commit and at no other time. */
	if (db && (sqlite3_exec(db,
				"PRAGMA page_size = 4096; PRAGMA auto_vacuum = NONE;"
				"PRAGMA journal_mode = OFF; PRAGMA synchronous = NORMAL;"
				"PRAGMA cache_spill = OFF; PRAGMA temp_store = MEMORY",
				NULL, NULL, NULL) ||
		   sqlite3_file_control(db, "main", SQLITE_FCNTL_RESERVE_BYTES, &reserved))) {
		sqlite3_close(db);
		return NULL;
	}
	return db;
}

static struct database_file *main_file(sqlite3 *db)
{
	sqlite3_file *base = NULL;

	sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&base);
	return base ? file_of(base) : NULL;
}

sqlite3 *database__open(int fd, struct page_snapshot snapshot)
{
	sqlite3 *db = connect_to(fd, 0, SQLITE_OPEN_READONLY);
	struct database_file *file = db ? main_file(db) : NULL;
	uint8_t header[DATABASE_PAGE_SIZE];

	if (!file) {
		page_snapshot__free(&snapshot);
		return NULL;
	}
	file->snapshot = snapshot;
	file->is_sealed = !page_snapshot__read(&snapshot, fd, HEADER_PAGE, header) &&
			  page_seal__applies(header);
	/* Nothing that the file defines may run: only plain tables are read. */
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, true, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, false, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, false, NULL);
	sqlite3_drop_modules(db, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, ROW_SIZE_LIMIT);
	sqlite3_limit(db, SQLITE_LIMIT_SQL_LENGTH, ROW_SIZE_LIMIT);
	sqlite3_limit(db, SQLITE_LIMIT_COLUMN, COLUMN_LIMIT);
	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_exec(db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
	return db;
}

int database__write_error(sqlite3 *db)
{
	const struct database_file *file = main_file(db);

	return file ? file->write_error : 0;
}
