/*
 * Keeps one process's totals true to a range. The kernel's counts come for a second at a time, so
 * for a second that lies partly outside, the events within the range are counted instead.
 */
#pragma once

#include "user/model/event.h"

struct recount;

/* @subjects are those whose events it will see. */
struct recount *recount__new(int64_t from, int64_t to, uint32_t subjects, struct event_sink sink);
void recount__free(struct recount *recount);

/*
 * Sees each event of the process; @inside says whether it began within the range. True for
 * EVENT_THROWS and EVENT_COUNTERS, which it sends or replaces itself.
 */
bool recount__take(struct recount *recount, const struct event *event, bool inside);
