#include "user/model/source.h"

const char *const subject_names[] = {
	"gc",	  "jit",      "exceptions",	 "locks",      "alloc",
	"cpu",	  "off-cpu",  "threads",	 "pauses",     "usage",
	"events", "calls",    "induced-gc",	 "unmanaged",  "heap",
	"awaits", "requests", "request-samples", "endpoints",  "peers",
	"routes", "tls",      "resources",	 "assemblies", NULL,
};

uint32_t event_kind__subjects(enum event_kind kind)
{
	static const uint32_t subjects[EVENT_KIND_COUNT] = {
		[EVENT_GC] = SUBJECT_GC,
		[EVENT_PAUSE] = SUBJECT_PAUSES,
		[EVENT_JIT] = SUBJECT_JIT,
		[EVENT_EXCEPTION] = SUBJECT_EXCEPTIONS,
		[EVENT_THROWS] = SUBJECT_EXCEPTIONS,
		[EVENT_LOCK] = SUBJECT_LOCKS,
		[EVENT_BLOCKED] = SUBJECT_LOCKS | SUBJECT_THREADS,
		[EVENT_ALLOC] = SUBJECT_ALLOC,
		[EVENT_SAMPLE] = SUBJECT_CPU | SUBJECT_OFF_CPU,
		[EVENT_THREAD] = SUBJECT_THREADS,
		[EVENT_RUNTIME] = SUBJECT_RUNTIME,
		[EVENT_CALLS] = SUBJECT_CALLS,
		[EVENT_UNMANAGED] = SUBJECT_UNMANAGED,
		[EVENT_MEMORY] = SUBJECT_UNMANAGED | SUBJECT_HEAP,
		[EVENT_RESOURCE] = SUBJECT_RESOURCES | SUBJECT_ASSEMBLIES,
		[EVENT_AWAIT] = SUBJECT_AWAITS,
		[EVENT_AWAITS] = SUBJECT_AWAITS,
		[EVENT_REQUEST] = SUBJECT_REQUESTS,
		[EVENT_REQUESTS] = SUBJECT_REQUESTS,
		[EVENT_REQUEST_SAMPLE] = SUBJECT_REQUEST_SAMPLES,
		[EVENT_ENDPOINT] = SUBJECT_ENDPOINTS,
		[EVENT_PEER] = SUBJECT_PEERS,
		[EVENT_ROUTE] = SUBJECT_ROUTES,
	};

	return event_kind__is_of_heap(kind) ? SUBJECT_HEAP : subjects[kind];
}
