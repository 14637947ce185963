/* Kestrel, the web server of ASP.NET Core: its connections, and the requests in flight on them. */
#pragma once

#include "clr/heap/gc_heap.h"
#include "clr/heap/object_reader.h"

#define KESTREL_TEXT_SIZE 512

struct kestrel {
	VEC(uint64_t) managers; /* the ConnectionManager of each server */
	int64_t searched_at;
	bool has_served; /* a connection has been seen. Before that, nothing tells of a server */
};

/* From when the app is given it, until its HttpContext is disposed of. */
struct kestrel_request {
	uint64_t protocol; /* its Http1Connection or Http2Stream */
	uint64_t context;  /* its HttpContext */
	int64_t serial;	   /* tells apart the requests that these two serve in turn */
};

/* How much of a request to read. Each includes those before it. */
enum request_detail {
	REQUEST_ROUTE,
	REQUEST_AGE,
	REQUEST_PATH,
};

struct request_facts {
	const char *method, *protocol; /* static; NULL if unknown */
	char route[KESTREL_TEXT_SIZE], path[KESTREL_TEXT_SIZE];
	bool has_route;
	bool has_client_gone;
	int64_t age_ns; /* negative if unknown */
};

struct kestrel_visitor {
	/* It may begin other queries. */
	void (*visit)(void *context, const struct kestrel_request *request);
	void *context;
	size_t item_limit; /* of handles, and of buckets, connections and streams together */
	int64_t deadline_ns;
};

/*
 * Good only between collections, like all here. False if the connections cannot be read, or not
 * within the limits. It walks no heap: each connection has a weak handle, which leads to the rest.
 */
bool kestrel__each_request(struct kestrel *kestrel, struct object_reader *reader,
			   const struct gc_heap *gc, const struct kestrel_visitor *visitor);
void kestrel__free(struct kestrel *kestrel);

/* Whether @protocol is an HTTP/1 connection that can have another request after this one. */
bool kestrel_protocol__goes_on(struct object_reader *reader, struct clr_object protocol);
/* False unless @protocol has a request in flight. */
bool kestrel_request__read(struct kestrel_request *request, struct object_reader *reader,
			   struct clr_object protocol);
/* No query string, header or body is read. */
void kestrel_request__describe(const struct kestrel_request *request, struct object_reader *reader,
			       enum request_detail detail, struct request_facts *facts);

/* The template of an Endpoint. Returns @out, or NULL if it has none. */
char *endpoint__route(struct object_reader *reader, struct clr_object endpoint,
		      char out[KESTREL_TEXT_SIZE]);
/* The array of the HTTP methods that it takes; null for any. */
struct clr_object endpoint__methods(struct object_reader *reader, struct clr_object endpoint);
