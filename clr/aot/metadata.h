/* NativeAOT's own form of metadata: records that refer to each other by their offsets. */
#pragma once

#include "base/cursor.h"
#include "clr/metadata/method_name.h"

struct aot_metadata {
	struct cursor bytes;
	int version; /* of .NET */
};

/* A record's kind and its offset, which is 0 for none. */
struct aot_handle {
	uint32_t kind, at;
};

struct aot_method {
	struct aot_handle owner;
	uint32_t name, signature; /* offsets */
};

/* From the number by which the image's other tables refer to a record. */
struct aot_handle aot_metadata__handle(const struct aot_metadata *metadata, uint32_t token);

/* The method whose record is at @at, without an owner: equal methods of two types share one. */
struct aot_method aot_metadata__method(const struct aot_metadata *metadata, uint32_t at);

/* In CoreCLR's words, with the names of a type's parameters for its arguments. */
bool aot_metadata__describe(const struct aot_metadata *metadata, const struct aot_method *method,
			    struct method_text *text);

typedef void (*aot_member_fn)(void *context, struct aot_handle type, uint32_t method_at);
void aot_metadata__each_method_of_generics(const struct aot_metadata *metadata, aot_member_fn visit,
					   void *context);

/* False past the last. */
bool aot_metadata__assembly(const struct aot_metadata *metadata, uint32_t index, char *name,
			    size_t size);
