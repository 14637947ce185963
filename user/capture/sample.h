/* What CPU samples, thread snapshots and waits have in common. */
#pragma once

#include "user/capture/state.h"

enum sample_state {
	SAMPLE_ON_CPU,
	SAMPLE_PREEMPTED,
	SAMPLE_BLOCKED,
};

/* Opens what unwinding will need, while the process is still there. */
void target__prepare_to_unwind(struct target *target);

/* A reference to the kernel and user frames of @record, or NULL if it has no stack. */
const struct stack *sample__stack(struct target *target, const struct wire_sample *record,
				  enum sample_state state);
