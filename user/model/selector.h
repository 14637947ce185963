/* Which processes a command is about. All zeroes selects every one. */
#pragma once

#include "base/vec.h"
#include "user/model/process.h"

enum selector_key {
	SELECT_PID,
	SELECT_NAME,
	SELECT_POD,
	SELECT_CONTAINER,
	SELECT_UNIT,
	SELECT_CGROUP,
	SELECTOR_KEY_COUNT,
};

struct selector_term {
	enum selector_key key;
	int64_t pid;
	char *pattern;
};

/* A process must match one term of each key that is used. */
struct selector {
	VEC(struct selector_term) terms;
};

/* Adds what the user typed. Returns NULL, or what is wrong with it. */
const char *selector__add(struct selector *selector, enum selector_key key, const char *text);
void selector__free(struct selector *selector);

bool selector__uses(const struct selector *selector, enum selector_key key);
/* False if the pid alone rules a process out, which saves looking at it. */
bool selector__admits_pid(const struct selector *selector, int64_t pid);
bool selector__matches(const struct selector *selector, const struct process *process);

/* Whether a glob, or NULL, matches the name of an exception's type with or without its namespace.
 */
bool exception_type__matches(const char *glob, const char *type);
