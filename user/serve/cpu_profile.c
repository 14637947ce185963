#include "user/serve/cpu_profile.h"

#include "user/export/format.h"
#include "user/serve/buffer_stream.h"

/* Keeps the time to encode one, which capture has to wait out, to tens of milliseconds. */
#define STACK_LIMIT 10000

struct profile *cpu_profile__new(int sample_hz)
{
	struct profile *profile = profile__new(
		(struct profile_options){ .kind = PROFILE_CPU, .stack_limit = STACK_LIMIT });
	struct event host = event__make(EVENT_HOST, 0, NULL);

	host.host.sample_hz = sample_hz;
	profile__handle(profile, &host);
	return profile;
}

void cpu_profile__encode(struct profile *profile, int64_t start, int64_t end,
			 struct evbuffer *buffer)
{
	FILE *out = buffer_stream__open(buffer);

	profile__set_span(profile, start, end);
	pprof__write(profile, out);
	fclose(out);
}
