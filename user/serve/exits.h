/* Exits by reason. They are counted by app and not by pid, so that a restart shows as a rise. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

struct exits;

/* Notes that the app with @labels is alive at @now, which starts its counters at zero. */
void exits__touch(struct exits **all, const char *labels, int64_t now);
void exits__add(struct exits **all, const char *labels, const struct event *exit);
/* Forgets the apps last seen before @cutoff, and the longest gone while there are over @limit. */
void exits__expire(struct exits **all, int64_t cutoff, size_t limit);
void exits__write(const struct exits *all, FILE *out);
