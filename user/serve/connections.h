/* A limit on clients, which libevent 2.1 lacks. */
#pragma once

#include "user/serve/libevent.h"

#define READERS_LIMIT 64
/* Clients that are being sent a reply. Each holds one that may be megabytes long. */
#define WRITERS_LIMIT 8

/*
 * Of the clients of @listener_fd, hangs up on those silent for longest until both limits hold.
 * Refusing the newest instead would let a few idle connections lock Prometheus out.
 */
void connections__prune(struct event_base *loop, int listener_fd);
