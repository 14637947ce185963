/* What cannot be traced on the architecture that this is built for. */
#pragma once

#include "base/util.h"

/* Why the tracer of @subject cannot work, or NULL. */
const char *architecture__problem(uint32_t subject);

/* Whether the kernel has tracepoints for page faults. */
extern const bool architecture_traces_faults;
