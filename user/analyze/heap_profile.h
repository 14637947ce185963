/* A look at a heap as a profile, whose stacks are the paths from the roots. */
#pragma once

#include "user/analyze/heap_summary.h"
#include "user/analyze/profile.h"

/*
 * Adds retained bytes to a PROFILE_HEAP, or their growth to a PROFILE_HEAP_GROWTH, with the
 * warnings of @summary as notes.
 */
void heap_profile__add(struct profile *profile, const struct heap_summary *summary);
