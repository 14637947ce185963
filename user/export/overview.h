/* What a page says about a recording as a whole. Zeroes are empty. */
#pragma once

#include "base/json.h"
#include "user/analyze/losses.h"

struct overview {
	struct event *host; /* NULL before the first event */
	int64_t start, end;
	struct losses losses;
};

void overview__handle(struct overview *overview, const struct event *event);
void overview__free(struct overview *overview);

/* Whether @subject, an enum subject, was traced. */
bool overview__has(const struct overview *overview, uint32_t subject);
/* Writes the member @key: an Overview of web/overview.js. */
void overview__write(const struct overview *overview, const char *title, struct json *json,
		     const char *key);
