/* From an expression to its value in one runtime, read between two collections. */
#pragma once

#include "clr/heap/values/expression.h"
#include "clr/heap/values/value.h"
#include "clr/runtime.h"

struct inspected {
	char *name;	      /* the expression, with its type's name in full */
	const char *assembly; /* of that type; NULL for an address */
	struct value value;   /* unless there is @no_match */
	struct no_match no_match;
	bool is_cut_short; /* by the deadline, or the limits in value.h */
};

struct inspection {
	struct type_index index;
	VEC(struct inspected) results; /* several only for types of one name */
};

/* There is always a result. @runtime must outlast them. */
void inspection__run(struct inspection *inspection, struct clr_runtime *runtime,
		     const struct expression *expression, const struct value_limits *limits,
		     int64_t timeout_ns);
void inspection__free(struct inspection *inspection);
