/* Whether one process is a client of another, as a load generator is of the service it tests. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* True if a TCP connection joins them. It reads their tables of sockets, so ask seldom. */
bool processes__are_connected(pid_t one, pid_t other);
