/* One HTTP POST at a time, with no step that blocks and none that can take for ever. */
#pragma once

#include "user/serve/libevent.h"
#include "user/serve/push_target.h"

/* @status is 0 if no answer came. @detail is why not, or else how the answer began. */
typedef void (*client_done_fn)(void *context, int status, const char *detail);

struct client;

struct client *client__new(struct event_base *loop, const struct push_target *target,
			   client_done_fn done, void *context);
void client__free(struct client *client);

/* @done follows, always from the loop. @uri and @body must last until then. */
void client__post(struct client *client, const char *uri, const void *body, size_t size);
/* Between posts: closes the connection, so that the next one looks the name up afresh. */
void client__hang_up(struct client *client);
