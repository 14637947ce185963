/* Status lines on stderr. Each starts "clrbpf: " and is made safe for a terminal. */
#pragma once

#include "base/util.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARN,
	LOG_LEVEL_INFO,
	LOG_LEVEL_DEBUG,
};

PRINTF_LIKE(2, 3) void log__print(enum log_level level, const char *format, ...);

#define log__error(...) log__print(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log__warn(...) log__print(LOG_LEVEL_WARN, __VA_ARGS__)
#define log__info(...) log__print(LOG_LEVEL_INFO, __VA_ARGS__)
#define log__debug(...) log__print(LOG_LEVEL_DEBUG, __VA_ARGS__)

void log__set_level(enum log_level most_detailed);

/* Hands lines to @sink while something else owns the terminal. NULL goes back to stderr. */
typedef void (*log_sink_fn)(enum log_level level, const char *line, void *context);
void log__set_sink(log_sink_fn sink, void *context);
