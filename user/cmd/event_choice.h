/* Choosing among the runtime's events, in dotnet-trace's words or by name. */
#pragma once

#include "usdt/payloads.h"

/*
 * Each sets entries of @chosen, which has one for each of payloads[]. They return NULL, or what
 * is wrong with @text, to be freed.
 */

/* By the bits of their keywords. */
char *event_choice__mask(bool *chosen, uint64_t bits, int level);
/* "gc+loader". */
char *event_choice__keywords(bool *chosen, const char *text, int level);
/* "GCStart", "GC/Start", "GCStart_V2" or "Tiered*", or several with commas. */
char *event_choice__names(bool *chosen, const char *text);

/* "4" or "informational". Returns 1 to 5, or 0 if it is neither. */
int event_choice__level(const char *text);
uint64_t event_choice__allowed_keywords(void);
