/*
 * Keeps a trigger from firing again too soon. It goes by condition and app, so that neither a
 * pause nor another app's crash loop can cost the recording of a crash.
 */
#pragma once

#include "base/util.h"

struct cooldown;

/* True if it may fire at @now, which starts a wait of @period_ns. */
bool cooldown__admit(struct cooldown **all, const char *condition, const char *app, int64_t now,
		     int64_t period_ns);
void cooldown__free(struct cooldown **all);
