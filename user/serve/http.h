/* A read-only HTTP server on which no client, however slow or broken, can use up much. */
#pragma once

#include "user/serve/address.h"
#include "user/serve/libevent.h"

#define HTTP_TOO_MANY_REQUESTS 429

struct http;
typedef void (*http_handler_fn)(struct evhttp_request *request, void *context);

/* Returns NULL after logging why not. Port 0 in @address becomes the port that was picked. */
struct http *http__open(struct event_base *loop, union address *address);
void http__close(struct http *http);

/* Serves GET and HEAD of @path, and lists it, with @summary, on the front page. */
void http__route(struct http *http, const char *path, const char *summary, http_handler_fn handler,
		 void *context);
/* Closes surplus connections, and lets more in. */
void http__tick(struct http *http);

/* Sends what is in the request's output buffer. */
void http__reply(struct evhttp_request *request, int status, const char *content_type);
PRINTF_LIKE(3, 4)
void http__reply_text(struct evhttp_request *request, int status, const char *format, ...);
