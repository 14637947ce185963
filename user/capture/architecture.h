/* What is particular to the kernel of the architecture that this is built for. */
#pragma once

#include "base/util.h"

/* Why the tracer of @subject cannot work, or NULL. */
const char *architecture__problem(uint32_t subject);

/* Of a kernel function's aliases, the one for a native process. It is within @name, changed. */
const char *architecture__native_alias(char *name);

/* Whether the kernel has tracepoints for page faults. */
extern const bool architecture_traces_faults;
