#pragma once

#include "user/serve/libevent.h"

/* Knows /etc/hosts and /etc/resolv.conf as they are now, and never blocks. Free with evdns's own.
 */
struct evdns_base *resolver__new(struct event_base *loop);
