#pragma once

#include <stdio.h>

#include "user/serve/libevent.h"

/* A stream that appends to @buffer. All of it is there once the stream is closed. */
FILE *buffer_stream__open(struct evbuffer *buffer);
