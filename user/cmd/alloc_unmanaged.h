/* alloc --unmanaged: the stacks that make native memory grow. */
#pragma once

#include "user/cmd/destination.h"
#include "user/cmd/session.h"

/* Returns the exit status. */
int alloc_unmanaged__run(struct session_options *session, struct destination *destination,
			 const struct profile_format *format, bool plumbing);
