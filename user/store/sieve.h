/* Makes of a recording's events those that a live capture with the same options would have sent. */
#pragma once

#include "user/store/replay.h"

struct sieve;

/* Passes what began from @from on, and before @to. INT64_MIN and INT64_MAX are no bounds. */
struct sieve *sieve__new(const struct replay_options *options, int64_t from, int64_t to,
			 struct event_sink sink);
void sieve__free(struct sieve *sieve);

/* False if no event of @kind can pass. */
bool sieve__admits_kind(const struct sieve *sieve, enum event_kind kind);
/* May change @event. */
void sieve__send(struct sieve *sieve, struct event *event);
void sieve__send_as_is(const struct sieve *sieve, const struct event *event);
/* Sends what is held back. */
void sieve__finish(struct sieve *sieve);

/* False if there is a selector, and no process has matched it. */
bool sieve__selected_any(const struct sieve *sieve);
