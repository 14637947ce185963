/* The JSON that a NativeAOT runtime writes into a buffer of its own before it aborts. */
#pragma once

#include "base/vec.h"

struct aot_crash_report {
	bool failed_fast;
	char *message;	     /* of the call to FailFast, or NULL */
	char *unhandled;     /* "TYPE: MESSAGE", or NULL */
	VEC(uint64_t) calls; /* the return addresses in that exception's own trace, leaf first */
};

/* Leaves @report empty if the buffer holds none. */
void aot_crash_report__parse(struct aot_crash_report *report, const char *buffer, size_t size);
void aot_crash_report__free(struct aot_crash_report *report);
