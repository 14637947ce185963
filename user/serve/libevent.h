/* libevent, with its `struct event` renamed to `struct watch` so that it cannot pass for ours. */
#pragma once

#define event watch
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#undef event

#include <stdlib.h>

#include "base/log.h"

/* For what libevent fails to make only when memory or descriptors have run out. */
static inline NEVER_NULL void *must(void *made)
{
	if (made)
		return made;
	log__error("out of memory or file descriptors");
	exit(EXIT_FAILURE);
}
