/* GET /debug/pprof/profile?seconds=N */
#pragma once

#include "user/model/event.h"
#include "user/serve/http.h"

#define PULL_LIMIT 16
#define PULL_SECONDS_LIMIT 600

struct pulls;

/* With a @sample_hz of 0, the endpoint says that sampling is off. */
struct pulls *pulls__new(struct http *http, int sample_hz);
void pulls__free(struct pulls *pulls);

void pulls__handle(struct pulls *pulls, const struct event *event);
/* Answers those whose time is up. */
void pulls__tick(struct pulls *pulls);
