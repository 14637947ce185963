/* Looking at the .NET processes that are running, without tracing them. */
#pragma once

#include "user/capture/runtimes.h"
#include "user/model/selector.h"

/* @runtime has no image unless the process runs CoreCLR. Both are only lent. */
typedef void (*survey_fn)(void *context, const struct process *process, struct runtime *runtime);

/* Visits those that @selector matches, by pid. False after logging why that cannot be done. */
bool survey__each(const struct selector *selector, survey_fn visit, void *context);

/* False after logging a cause and a remedy if a pid in @selector is not a .NET process. */
bool survey__check_pids(struct scanner *scanner, const struct selector *selector);

/* As scanner__find_runtime(), but -ENOENT until the runtime has started a thread. */
int survey__find_runtime(struct scanner *scanner, pid_t pid, struct runtime_mapping *mapping);

/* As scanner__describe(), with a warning if a pod that @selector may want has no name. */
struct process *survey__describe(struct scanner *scanner, const struct selector *selector,
				 uint32_t id, pid_t pid, const struct runtime_mapping *mapping);
