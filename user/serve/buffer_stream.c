#include "user/serve/buffer_stream.h"

static ssize_t append(void *buffer, const char *data, size_t size)
{
	return evbuffer_add(buffer, data, size) ? 0 : (ssize_t)size;
}

FILE *buffer_stream__open(struct evbuffer *buffer)
{
	return must(fopencookie(buffer, "w", (cookie_io_functions_t){ .write = append }));
}
