/* A stretch of machine code that the runtime made or loaded. */
#pragma once

#include "base/util.h"

#define MANAGED_PROLOGUE_BYTES 64

enum managed_kind {
	MANAGED_JITTED,
	MANAGED_READY_TO_RUN,
	MANAGED_STUB,
};

struct managed_code {
	/* Never used again for other code in this process, so a caller may cache by it. */
	uint64_t id;
	enum managed_kind kind;
	uint64_t start;	    /* of the method, or of the funclet where that is known */
	uint64_t size;	    /* 0 if unknown */
	const char *name;   /* Shop.Orders.Price(Int32), the same for every tier; NULL if unknown */
	const char *module; /* the assembly's simple name, or "" */
	const char *tier;   /* "tier0", "tier1_osr", "ready_to_run" and so on; NULL if unknown */
	uint64_t method_id; /* the runtime's MethodDesc; 0 if unknown */
	/* On-stack replacement takes over so many bytes of frame, below the return address. */
	uint32_t inherited_frame;
	bool funclet;	   /* a catch, filter or finally block, which the runtime calls */
	bool dynamic;	   /* an event said that it was made at run time */
	bool can_be_freed; /* so that another method may come to have its address */
	/* The first bytes of compiled code, to unwind it by once its process is gone. */
	bool has_prologue;
	uint8_t prologue[MANAGED_PROLOGUE_BYTES];
};
