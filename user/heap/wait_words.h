/* What a chain waits for, as an event has it. */
#pragma once

#include "clr/library/async/waits.h"
#include "user/model/event.h"
#include "user/proc/socket_table.h"

struct wait_words {
	struct await_target target; /* its text can be in the other members */
	char text[640], address[128];
};

/* @sockets is NULL to leave a socket's peer unnamed. */
void wait_words__set(struct wait_words *words, const struct async_wait *wait,
		     struct socket_table *sockets);
