/* The thread pool's own figures. Each is good only if its query has not failed. */
#pragma once

#include "clr/heap/object.h"

/* ThreadPool.PendingWorkItemCount */
int64_t thread_pool__pending(struct clr_query *query);
/* ThreadPool.CompletedWorkItemCount */
int64_t thread_pool__completed(struct clr_query *query);
