/* GET /metrics */
#pragma once

#include <stdio.h>

#include "user/serve/http.h"

struct metrics_page {
	void (*write)(void *context, FILE *out);
	void *context;

	struct evbuffer *latest;
	int64_t written;
};

void metrics_page__route(struct metrics_page *page, struct http *http);
/* Lets go of the latest page once it is too old to be served again. */
void metrics_page__tick(struct metrics_page *page);
void metrics_page__release(struct metrics_page *page);
