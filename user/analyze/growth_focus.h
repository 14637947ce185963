/*
 * Has SUBJECT_UNMANAGED traced in just those processes whose native memory is rising, since it
 * costs every page fault on the host a little for as long as it is on in any.
 */
#pragma once

#include "user/model/source.h"

struct growth_focus;

/* @bytes_per_second is the growth that would be a finding. */
struct growth_focus *growth_focus__new(int64_t bytes_per_second);
void growth_focus__free(struct growth_focus *focus);

/* Takes every event. */
void growth_focus__add(struct growth_focus *focus, const struct event *event);
/* Between polls. It does nothing to a recording. */
void growth_focus__apply(struct growth_focus *focus, struct source *source);
