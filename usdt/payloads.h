/* The runtime's events that can be traced as they are: their fields, and what brings each. */
#pragma once

#include "usdt/context.h"
#include "usdt/sites.h"

#define PAYLOAD_FIELD_LIMIT 20

/* What has to be on for the runtime to call an event's function. */
enum payload_gate {
	GATE_ALWAYS = 0,
	GATE_KEYWORD = 1 << 0,	  /* its keyword and level, in the provider context */
	GATE_STATE = 1 << 1,	  /* its own tracepoint's state */
	GATE_GC = 1 << 2,	  /* the GC's events */
	GATE_GC_VERBOSE = 1 << 3, /* and its verbose ones */
	GATE_NAMES = 1 << 4,  /* the verbose level, below which a nameless twin is raised instead */
	GATE_KERNEL = 1 << 5, /* not the runtime's at all: it does not tell when a thread ends */
	GATE_NATIVE_WAITS = 1 << 6, /* where waits are managed code, an EventPipe session */
	GATE_EARLIER_GC = 1 << 7,   /* a collection that has begun since the switches were set */
};

struct payload {
	const char *name;
	uint64_t keyword; /* 0 if any keyword selects it */
	enum event_level level;
	unsigned int gates;
	const char *fields; /* "u32 Count, str Name", in the order of the manifest */
};

extern const struct payload payloads[];
extern const size_t payload_count;

enum payload_type {
	PAYLOAD_U8,
	PAYLOAD_U16,
	PAYLOAD_U32,
	PAYLOAD_U64,
	PAYLOAD_I32,
	PAYLOAD_F64,
	PAYLOAD_STRING,
	PAYLOAD_MESSAGE, /* a string that may hold secrets */
	PAYLOAD_GUID,
};

struct payload_field {
	enum payload_type type;
	char name[32];
};

/* Returns how many there are. */
size_t payload__fields(const struct payload *payload,
		       struct payload_field fields[PAYLOAD_FIELD_LIMIT]);

/* Why the runtime of @sites cannot be made to raise it, or NULL. */
const char *payload__why_not(const struct payload *payload, const struct usdt_sites *sites);

/* Why an event of the runtime that is not in the table is not offered. NULL for an old version of
 * one that is. */
const char *payloads__why_not(const char *name);

/* dotnet-trace's names for the provider's keywords. */
struct keyword {
	const char *name;
	uint64_t bits;
	const char *refusal; /* NULL if it may be asked for */
};

/* Ends in one without a name. */
extern const struct keyword keywords[];
