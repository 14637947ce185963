/*
 * A ReadyToRun image maps methods to their code, in the runtime's "native format". These read
 * such a table and turn it round, to go from code to method.
 */
#pragma once

#include "clr/metadata/signature.h"

struct entry_point {
	uint32_t function; /* an index into the image's runtime functions */
	uint32_t method;   /* a MethodDef row, or the offset of an instance's signature */
};

struct entry_points {
	size_t count;
	struct entry_point items[]; /* by function */
};

/* Both are a shared_parse_fn that returns a struct entry_points. */
void *entry_points__parse_methods(struct cursor section);
void *entry_points__parse_instances(struct cursor section);

/* The last entry at or before @function, or NULL. */
const struct entry_point *entry_points__find(const struct entry_points *entries, uint32_t function);

/* A row that is a method, in some assembly. */
struct method_row {
	const struct metadata *metadata; /* may be NULL */
	enum metadata_table table;
	uint32_t row;
};

/* Reads the signature of a generic instance. Its row is 0 if that fails. */
struct method_row entry_points__instance_row(struct signature *signature);
/* The same, for its name. */
bool entry_points__describe_instance(struct signature *signature, struct method_text *method);
