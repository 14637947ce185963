/* The folder where the flight recorder keeps its recordings and its socket. */
#pragma once

#include "base/util.h"

#define SAVE_FOLDER_DEFAULT_PATH "/var/lib/clrbpf"
#define SAVE_FOLDER_EXTENSION ".clrbpf"
#define SAVE_FOLDER_DAY_EXTENSION ".day.clrbpf"
/* What a recording is called until it is whole. */
#define SAVE_FOLDER_DRAFT ".draft"

struct save_folder {
	char *path;
	int fd;
	int lock_fd;
};

/*
 * Creates the folder if need be, and keeps any other serve out of it. Returns NULL, or the cause
 * and a remedy for the caller to free. Either way, close @folder.
 */
char *save_folder__open(struct save_folder *folder, const char *path);
void save_folder__close(struct save_folder *folder);

/*
 * A name, without its extension, that is not taken: 20260131T093000Z-pause-Shop. @condition is as
 * it was typed, and @app may be NULL. Free the result.
 */
char *save_folder__new_name(const struct save_folder *folder, int64_t time, const char *condition,
			    const char *app);

/*
 * Deletes the oldest recordings until the rest fit in @budget, but never those named @keep. A file
 * that save_folder__new_name() could not have named is neither counted nor touched.
 */
void save_folder__trim(const struct save_folder *folder, int64_t budget, const char *keep);
