/*
 * Creating the file that a user named, safely for root: mode 0600, owned by whoever ran sudo, and
 * reached through no link that another user planted. "-" is stdout, and so is /dev/stdout; those,
 * /dev/null and /dev/fd/N are written as they are. Each function logs why it failed.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/util.h"

/* A file that is being written. One that it replaces stays as it is until output__commit(). */
struct output {
	int fd;
	FILE *stream; /* on @fd, once output__stream() has been called */
	char *path;
	char *draft;   /* where it is written meanwhile; NULL if it replaces nothing */
	int folder_fd; /* -1 for one of the names above */
};

/* Whether output__open() is likely to work. Changes nothing: call it before long work. */
bool output__check(const char *path, bool force);

/* An existing file is replaced only with @force. After true, call one of the three below. */
bool output__open(struct output *output, const char *path, bool force);
FILE *output__stream(struct output *output);

/* Puts it in its place. If any of it was lost, as on a full disk, discards it and is false. */
bool output__commit(struct output *output);
/* Removes what was written. */
void output__discard(struct output *output);
/* Leaves what was written where it is, which is beside a file that it was to replace. */
void output__abandon(struct output *output);

/* Whether @path is one of the names above, which need not be a file that can seek. */
bool output__is_stream(const char *path);

/* Whether @owner is root, this user or whoever ran sudo. */
bool output__trusts(uid_t owner);
/* An O_PATH descriptor, or a negative errno: -ELOOP for a link not to be trusted. Logs nothing. */
int output__open_folder(const char *path);
