/* When a rule may have a look at a heap. */
#pragma once

#include "user/analyze/rules/rule.h"

/* Cheap signs that more may be alive than was, which only looks can tell from garbage. */
bool heap__may_grow(const struct observation *seen, const struct thresholds *limit);

/* SUBJECT_HEAP if the next of a series is due, else 0. They come further and further apart. */
uint32_t heap__want_series(const struct observation *seen, const struct thresholds *limit);
/* SUBJECT_HEAP unless there is a recent look. */
uint32_t heap__want_one(const struct observation *seen);
