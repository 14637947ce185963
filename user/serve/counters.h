#pragma once

#include "user/model/event.h"

/*
 * Lengthens @total by the interval that follows it: amounts add up, and levels are the latest.
 * The neighbour, which may differ from one to the next, is left out.
 */
void counters__extend(struct counters_event *total, const struct counters_event *next);
