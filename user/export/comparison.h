/* What changed between two recordings. Processes are matched by the name of their app. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

struct comparison;

/* The titles are copied. With @plumbing, flame graphs have whole stacks. */
struct comparison *comparison__new(const char *before, const char *after, bool plumbing);
void comparison__free(struct comparison *comparison);

void comparison__handle(struct comparison *comparison, enum side side, const struct event *event);

/* A table for a terminal. */
void comparison__print(const struct comparison *comparison, FILE *out);
/* A page with that table and differential flame graphs. */
void comparison__write(const struct comparison *comparison, FILE *out);
