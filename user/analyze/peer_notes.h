/* What the figures of a peer mean, in words. */
#pragma once

#include "user/model/event.h"

/* Calls @note for each thing that stands out, the gravest first. */
void peer_notes__each(const struct peer_event *peer, void (*note)(void *context, const char *text),
		      void *context);
