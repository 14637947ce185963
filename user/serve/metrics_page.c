#include "user/serve/metrics_page.h"

#include "base/clock.h"
#include "user/serve/buffer_stream.h"
#include "user/serve/exposition.h"

/* However fast clients ask, capture loses no more than the time to write two pages a second. */
#define FRESH_NS (500 * NS_PER_MS)

void metrics_page__release(struct metrics_page *page)
{
	if (page->latest)
		evbuffer_free(page->latest);
	page->latest = NULL;
}

void metrics_page__tick(struct metrics_page *page)
{
	if (clock__monotonic() - page->written >= FRESH_NS)
		metrics_page__release(page);
}

static void serve(struct evhttp_request *request, void *context)
{
	struct metrics_page *page = context;

	if (!page->latest) {
		FILE *out;

		page->latest = must(evbuffer_new());
		out = buffer_stream__open(page->latest);
		page->write(page->context, out);
		fclose(out);
		page->written = clock__monotonic();
	}
	evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request), page->latest);
	http__reply(request, HTTP_OK, EXPOSITION_CONTENT_TYPE);
}

void metrics_page__route(struct metrics_page *page, struct http *http)
{
	http__route(http, "/metrics", "metrics of every process, for Prometheus", serve, page);
}
