/* Profiles on their way to the push server: kept within a bound, and retried while it is down. */
#pragma once

#include <stdio.h>

#include "user/serve/libevent.h"
#include "user/serve/push_target.h"

struct outbox;

struct outbox *outbox__new(struct event_base *loop, const struct push_target *target,
			   size_t byte_limit);
/* Says how many were never sent. */
void outbox__free(struct outbox *outbox);

/* Copies @uri, and empties @body. Past the limit the oldest go. */
void outbox__add(struct outbox *outbox, const char *uri, struct evbuffer *body);
/* Tries at once, whatever the back-off. */
void outbox__hurry(struct outbox *outbox);
bool outbox__is_sending(const struct outbox *outbox);

void outbox__write_metrics(const struct outbox *outbox, FILE *out);
