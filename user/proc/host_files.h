/* The host's own files, which from inside a debug pod are not in our root but in that of pid 1. */
#pragma once

#include <jansson.h>

#include "base/util.h"

struct host_files {
	int roots[2]; /* folders, in the order in which they are tried */
	size_t count;
};

struct user_entry {
	char name[64];
	char home[256];
};

void host_files__open(struct host_files *host);
void host_files__close(struct host_files *host);

/* Visits the names in the folder @path of each root, until @visit returns false. */
void host_files__list(const struct host_files *host, const char *path,
		      bool (*visit)(void *context, const char *name), void *context);

/* The JSON file at a path, or NULL. */
PRINTF_LIKE(2, 3) json_t *host_files__json(const struct host_files *host, const char *format, ...);

/* Reads /etc/passwd itself: a static binary has no NSS. */
bool host_files__user(const struct host_files *host, int64_t uid, struct user_entry *user);
/* Looks in @passwd, the text of such a file, and changes it. */
bool user_entry__find(struct user_entry *user, char *passwd, int64_t uid);
