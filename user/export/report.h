/* A whole recording as one page. Memory and the size of the page are bounded. */
#pragma once

#include <stdio.h>

#include "user/model/event.h"

struct report;

/* @title is copied. With @plumbing, flame graphs have whole stacks; with @lines, a frame for each
 * line. */
struct report *report__new(const char *title, bool plumbing, bool lines);
void report__free(struct report *report);

void report__handle(struct report *report, const struct event *event);
/* A failure to write is left in ferror(@out). */
void report__write(struct report *report, FILE *out);
