/* Globs as people type them: case is ignored, and a name always matches itself. */
#pragma once

#include "base/util.h"

#define GLOB_SIZE 1024

/* False if @text is NULL. */
bool glob__matches(const char *glob, const char *text);

/*
 * Takes the next of a list whose items are parted by ',', ';' or '|' outside of brackets, which
 * keeps Map<K, V> whole. False at the end.
 */
bool globs__next(const char **list, char glob[GLOB_SIZE]);
/* Whether the list as a whole, or one of its items, matches. */
bool globs__match(const char *list, const char *text);
