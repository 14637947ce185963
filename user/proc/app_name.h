/* What an operator calls a process: Shop.Api, never dotnet. */
#pragma once

#include "base/util.h"

/*
 * @executable is where /proc/PID/exe points, or "". @arguments is /proc/PID/cmdline, with a NUL
 * after its @length bytes. Returns NULL if they name nothing. Free the result.
 */
char *app_name__find(const char *executable, const char *arguments, size_t length);

bool app_name__is_emulator(const char *executable);
