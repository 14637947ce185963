#include "user/heap/chain_events.h"
#include "user/heap/chain_readers.h"
#include "user/heap/endpoints.h"
#include "user/heap/whole_heap.h"

const struct look_kind look_kinds[LOOK_KIND_COUNT] = {
	[LOOK_HEAP] = { HEAP_LOST, SUBJECT_HEAP, whole_heap__read, whole_heap__deliver },
	[LOOK_AWAITS] = { "awaits", SUBJECT_AWAITS, awaits__read, awaits__deliver },
	[LOOK_REQUESTS] = { "requests", SUBJECT_REQUESTS, requests__read, requests__deliver },
	[LOOK_REQUEST_SAMPLES] = { "request-samples", SUBJECT_REQUEST_SAMPLES,
				   request_samples__read, request_samples__deliver,
				   .is_endless = true },
	[LOOK_ENDPOINTS] = { "endpoints", SUBJECT_ENDPOINTS, endpoints__read, endpoints__deliver },
};
