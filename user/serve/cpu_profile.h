/* The profiles that are pulled and pushed. */
#pragma once

#include "user/analyze/profile.h"
#include "user/serve/libevent.h"

struct profile *cpu_profile__new(int sample_hz);
/* Appends it to @buffer as gzipped pprof. */
void cpu_profile__encode(struct profile *profile, int64_t start, int64_t end,
			 struct evbuffer *buffer);
