/* How far evenly spaced samples of allocation can be trusted. */
#pragma once

#include "user/model/event.h"

struct alloc_bias {
	int64_t corrected_bytes, uncorrected_bytes;
};

/* Takes any event. */
void alloc_bias__add(struct alloc_bias *bias, const struct event *event);
/* Sentences for the user, to be freed. NULL if no sample was of that kind. */
char *alloc_bias__note(const struct alloc_bias *bias);
