/*
 * Creating the file that a user named, safely for root: mode 0600, owned by whoever ran sudo, and
 * reached through no link that another user planted. "-" is stdout, and so is /dev/stdout; those,
 * /dev/null and /dev/fd/N are written as they are. Each function logs why it failed.
 */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/util.h"

/* Whether output__create() is likely to work. Changes nothing: call it before long work. */
bool output__check(const char *path, bool force);

/* A descriptor of the caller's own, or -1. An existing file is replaced only with @force. */
int output__create(const char *path, bool force);

/* The same as a stream, or NULL. */
FILE *output__open(const char *path, bool force);
/* Closes @out. False if anything written to it was lost, as on a full disk. */
bool output__close(FILE *out, const char *path);

/* Whether @path is one of the names above, which need not be a file that can seek. */
bool output__is_stream(const char *path);

/* Whether @owner is root, this user or whoever ran sudo. */
bool output__trusts(uid_t owner);
/* An O_PATH descriptor, or a negative errno: -ELOOP for a link not to be trusted. Logs nothing. */
int output__open_folder(const char *path);
