#include "user/capture/tracer.h"

extern const struct tracer gc_tracer;
extern const struct tracer pause_tracer;
extern const struct tracer jit_tracer;
extern const struct tracer exception_tracer;
extern const struct tracer lock_tracer;
extern const struct tracer alloc_tracer, unmanaged_tracer;
extern const struct tracer calls_tracer;
extern const struct tracer runtime_event_tracer;
extern const struct tracer sample_tracer, collector_tracer;
extern const struct tracer thread_tracer, wait_tracer;
extern const struct tracer peer_tracer, route_tracer, tls_tracer;
extern const struct tracer resource_tracer, assembly_tracer;

/* clang-format off */
const struct tracer *const tracers[STREAM_COUNT] = {
	[STREAM_GC] = &gc_tracer,
	[STREAM_PAUSES] = &pause_tracer,
	[STREAM_JIT] = &jit_tracer,
	[STREAM_EXCEPTIONS] = &exception_tracer,
	[STREAM_LOCKS] = &lock_tracer,
	[STREAM_ALLOC] = &alloc_tracer,
	[STREAM_UNMANAGED] = &unmanaged_tracer,
	[STREAM_RESOURCES] = &resource_tracer,
	[STREAM_ASSEMBLIES] = &assembly_tracer,
	[STREAM_PEERS] = &peer_tracer,
	[STREAM_ROUTES] = &route_tracer,
	[STREAM_TLS] = &tls_tracer,
	[STREAM_CALLS] = &calls_tracer,
	[STREAM_RUNTIME] = &runtime_event_tracer,
	[STREAM_SAMPLES] = &sample_tracer,
	[STREAM_WAITS] = &wait_tracer,
	[STREAM_THREADS] = &thread_tracer,
	[STREAM_COLLECTOR] = &collector_tracer,
};
/* clang-format on */
