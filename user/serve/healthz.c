#include "user/serve/healthz.h"

/* Capture runs in the loop that answers, and its failure ends that loop: an answer is the proof. */
static void serve(struct evhttp_request *request, void *context UNUSED)
{
	http__reply_text(request, HTTP_OK, "ok\n");
}

void healthz__route(struct http *http)
{
	http__route(http, "/healthz", "ok while capture runs", serve, NULL);
}
