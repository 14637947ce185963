#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static enum log_level threshold = LOG_LEVEL_INFO;
static log_sink_fn current_sink;
static void *sink_context;

void log__set_level(enum log_level most_detailed)
{
	threshold = most_detailed;
}

void log__set_sink(log_sink_fn sink, void *context)
{
	current_sink = sink;
	sink_context = context;
}

void log__print(enum log_level level, const char *format, ...)
{
	int saved_errno = errno;
	char raw[1024], line[2048];
	va_list args;

	if (level > threshold)
		return;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text__printable(line, sizeof(line), raw);

	if (current_sink)
		current_sink(level, line, sink_context);
	else
		fprintf(stderr, "clrbpf: %s%s\n", level == LOG_LEVEL_WARN ? "warning: " : "", line);
	errno = saved_errno;
}
