/* Which process on this host, in any network namespace, is behind an address. */
#pragma once

#include "user/capture/state.h"

struct server_query {
	uint32_t network;		    /* the namespace of the socket that connects */
	struct wire_endpoint local, remote; /* its ends */
	void *context;

	pid_t pid; /* the answer; 0 for none */
	uint32_t server_network;
	int certainty;
};

/* Looks at every open file on the host, so ask seldom, and for many at once. */
void local_servers__find(const struct capture *capture, struct server_query *queries, size_t count);
