/* Opens and closes the stretch of time in which pauses.bpf.c follows a process's threads. */
#pragma once

#include "bpf/record.h"

/* On the whole host. While it is 0, the scheduler's probes return at once. */
extern __u32 open_pauses;

/* Returns what was gathered; it began at 0 if nothing was. Also for a process that ends in a pause.
 */
static __always_inline struct wire_anatomy pause__close(struct wire_target *target)
{
	struct wire_anatomy anatomy = target->anatomy;

	if (__sync_lock_test_and_set(&target->anatomy.began, 0))
		count(open_pauses, -1);
	return anatomy;
}

static __always_inline void pause__open(struct wire_target *target, __u32 reason, __u64 now)
{
	if (!target__wants(target, STREAM_PAUSES) ||
	    (reason != SUSPEND_FOR_GC && reason != SUSPEND_FOR_GC_PREP))
		return;
	pause__close(target);
	target->anatomy = (struct wire_anatomy){ .suspender = (__u32)bpf_get_current_pid_tgid() };
	count(open_pauses, 1);
	target->anatomy.began = now;
}
