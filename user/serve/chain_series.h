/* What /metrics says of a process's last looks at its pending calls and at its requests. */
#pragma once

#include "user/analyze/chain_looks.h"
#include "user/serve/exposition.h"

/* Each is empty, or unknown, while there is no look or the last has failed. */
struct chain_series {
	struct chain_look awaits, requests; /* only while they arrive */
	struct tally waits, methods, routes;
	int64_t oldest_request_ns;
};

struct chain_series chain_series__make(void);
void chain_series__add(struct chain_series *series, const struct event *event);
void chain_series__free(struct chain_series *series);
