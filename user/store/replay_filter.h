/* Filters a recording down to what a live capture with the same options would have sent. */
#pragma once

#include "user/store/replay.h"

struct replay_filter;

/* Passes what began from @from on, and before @to. INT64_MIN and INT64_MAX are no bounds. */
struct replay_filter *replay_filter__new(const struct replay_options *options, int64_t from,
					 int64_t to, struct event_sink sink);
void replay_filter__free(struct replay_filter *filter);

/* False if no event of @kind can pass. */
bool replay_filter__admits_kind(const struct replay_filter *filter, enum event_kind kind);
/* May change @event. */
void replay_filter__send(struct replay_filter *filter, struct event *event);
void replay_filter__send_as_is(const struct replay_filter *filter, const struct event *event);
/* Announces the processes that were found before the range and have not exited. */
void replay_filter__finish(struct replay_filter *filter);

/* False if there is a selector, and no process has matched it. */
bool replay_filter__selected_any(const struct replay_filter *filter);
