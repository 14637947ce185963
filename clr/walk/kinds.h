/* What a walk needs to know of an object's type: where its references are, and what to call it. */
#pragma once

#include "clr/runtime.h"

/* The GC's map of the references in an object, which lies just before its MethodTable. */
struct gc_desc {
	VEC(struct gc_series {
		int64_t length; /* less the size of the object */
		int64_t offset;
	})
	series;
	/* For an array of structs: from this offset on, the runs repeat to its end. */
	uint64_t first_run;
	VEC(struct gc_run {
		uint32_t references;
		uint32_t skipped_bytes;
	})
	runs;
};

enum kind_role {
	ROLE_PLAIN,
	ROLE_COLLECTION, /* or a delegate, which can hold a list of others */
	ROLE_PART,	 /* of a collection: a node, a segment, an array of entries */
	ROLE_CALLBACK,	 /* a registration, which is known by what it will call */
	ROLE_TIMER,	 /* known in the same way */
	ROLE_TIMER_QUEUE,
};

/* A type; for delegates, a type and a method. Equal text is at one address. */
struct object_kind {
	uint32_t index;
	struct clr_type *type;
	uint64_t code; /* a delegate's entry point */
	struct gc_desc desc;
	uint32_t code_offsets[2]; /* where a delegate can have that; zeroes for other types */

	/* By object_kinds__describe(). */
	const char *name, *short_name;
	const char *method; /* of @code; NULL if unknown */
	enum kind_role role;

	uint64_t count, bytes, reachable_count, reachable_bytes;
};

struct object_kinds {
	struct clr_runtime *runtime;
	VEC(struct object_kind *) all;
	struct set by_type, texts;
	uint64_t delegate_type;
};

/* Needs CLR_HEAP. */
void object_kinds__init(struct object_kinds *kinds, struct clr_runtime *runtime);
void object_kinds__free(struct object_kinds *kinds);

/* NULL unless @address is the MethodTable of something that can be on the heap. */
struct object_kind *object_kinds__get(struct object_kinds *kinds, uint64_t address, uint64_t code);
/* Returns @kind. */
struct object_kind *object_kinds__describe(struct object_kinds *kinds, struct object_kind *kind);
/* The field at @offset of such an object, as the source spells it; NULL if that is not known. */
const char *object_kinds__field(struct object_kinds *kinds, const struct object_kind *kind,
				uint64_t offset);

/* Takes over @text, and returns the one copy of it. */
const char *object_kinds__intern(struct object_kinds *kinds, char *text);
