/* The folder where the flight recorder keeps its recordings and its socket. */
#pragma once

#include "base/util.h"

#define SHELF_DEFAULT_PATH "/var/lib/clrbpf"
#define SHELF_EXTENSION ".clrbpf"
#define SHELF_DAY_EXTENSION ".day.clrbpf"
/* What a recording is called until it is whole. */
#define SHELF_DRAFT ".draft"

struct shelf {
	char *path;
	int fd;
	int lock_fd;
};

/*
 * Creates the folder if need be, and keeps any other serve out of it. Returns NULL, or the cause
 * and a remedy for the caller to free. Either way, close @shelf.
 */
char *shelf__open(struct shelf *shelf, const char *path);
void shelf__close(struct shelf *shelf);

/*
 * A name, without its extension, that is not taken: 20260131T093000Z-pause-Shop. @condition is as
 * it was typed, and @app may be NULL. Free the result.
 */
char *shelf__new_name(const struct shelf *shelf, int64_t time, const char *condition,
		      const char *app);

/*
 * Deletes the oldest recordings until the rest fit in @budget, but never those named @keep. A file
 * that shelf__new_name() could not have named is neither counted nor touched.
 */
void shelf__trim(const struct shelf *shelf, int64_t budget, const char *keep);
