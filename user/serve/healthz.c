#include "user/serve/healthz.h"

/* Capture runs in this same loop and ends it if it fails, so any answer means healthy. */
static void serve(struct evhttp_request *request, void *context UNUSED)
{
	http__reply_text(request, HTTP_OK, "ok\n");
}

void healthz__route(struct http *http)
{
	http__route(http, "/healthz", "ok while capture runs", serve, NULL);
}
