#include "base/util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

const char clrbpf_version[] = CLRBPF_VERSION;

static void *or_exit(void *memory)
{
	if (!memory) {
		log__error("out of memory");
		_exit(1);
	}
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return or_exit(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
	return text ? or_exit(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t max)
{
	return or_exit(strndup(text, max));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return or_exit(text);
}

void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size)
{
	const uint8_t *bytes = data;

	for (size_t i = 0; i < size; i++)
		seed = (seed ^ bytes[i]) * 0x100000001b3ULL; /* FNV-1a */
	return seed;
}

/* Nothing else in a stripped, static binary tells tools/check-binary. */
#if __USE_FORTIFY_LEVEL > 0
static const char fortified[] __attribute__((used)) = "built with _FORTIFY_SOURCE";
#endif
