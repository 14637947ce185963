/* The namespaces of pid 1, which are the host's when clrbpf is in a container that shares its pids.
 */
#pragma once

#include "base/util.h"

/*
 * Calls @act with this thread in pid 1's namespace of a @kind such as "uts", whose CLONE_ flag is
 * @flag. Returns 0, or a negative errno if it could not get there.
 */
int host_namespace__visit(const char *kind, int flag, void (*act)(void *context), void *context);

/* The host's name, and not that of clrbpf's pod. $CLRBPF_HOST overrides it. Free the result. */
char *host_namespace__hostname(void);
