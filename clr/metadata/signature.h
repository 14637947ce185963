/* Signature blobs (ECMA-335 II.23.2, and what ReadyToRun adds), put into the runtime's words. */
#pragma once

#include "clr/metadata/metadata.h"
#include "clr/metadata/method_name.h"

#define UNKNOWN_TYPE "{unknown}"
#define ARRAY_RANK_LIMIT 32

/* In a ReadyToRun image, a signature can say which other assembly its tokens are from. */
struct module_finder {
	/* NULL if that assembly's metadata cannot be had. */
	const struct metadata *(*find)(struct module_finder *finder, uint32_t index);
};

struct signature {
	struct cursor bytes;
	const struct metadata *metadata; /* may be NULL */
	struct module_finder *modules;	 /* may be NULL */
	int depth;
	int steps;
};

/* Reads one type. With a NULL @out it only steps over it. */
void signature__add_type(struct signature *signature, struct strbuf *out);

/* The metadata that the next type's own token is from. */
const struct metadata *signature__next_module(const struct signature *signature);

/*
 * Fills in @method from a MethodDef or MemberRef row; its type only for a MethodDef, and without
 * type arguments. False if there is no such row.
 */
bool signature__describe_method(const struct metadata *metadata, enum metadata_table table,
				uint32_t row, struct method_text *method);
