/*
 * perf consults a perf map only for anonymous memory. From .NET 7 on compiled code lies in a
 * memfd, and precompiled code has always been in a .dll, so a recording must be told otherwise.
 */
#pragma once

#include <sys/types.h>

/*
 * Renames, in place, the managed code mappings of @pid in the perf.data file @fd to "//anon".
 * Returns how many there are, -EINVAL if it is not such a file or is unfinished, -ENOTSUP if it
 * is compressed or was written to a pipe, or another errno.
 */
int perf_data__mark_managed(int fd, pid_t pid);
