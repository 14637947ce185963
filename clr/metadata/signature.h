/* Signature blobs (ECMA-335 II.23.2, and what ReadyToRun adds), put into the runtime's words. */
#pragma once

#include "clr/metadata/metadata.h"
#include "clr/metadata/method_name.h"

#define UNKNOWN_TYPE "{unknown}"
#define ARRAY_RANK_LIMIT 32

/* ECMA-335 II.23.1.16. */
enum element_type {
	ELEMENT_VOID = 0x01,
	ELEMENT_BOOLEAN = 0x02,
	ELEMENT_CHAR = 0x03,
	ELEMENT_I1 = 0x04,
	ELEMENT_U1 = 0x05,
	ELEMENT_I2 = 0x06,
	ELEMENT_U2 = 0x07,
	ELEMENT_I4 = 0x08,
	ELEMENT_U4 = 0x09,
	ELEMENT_I8 = 0x0a,
	ELEMENT_U8 = 0x0b,
	ELEMENT_R4 = 0x0c,
	ELEMENT_R8 = 0x0d,
	ELEMENT_STRING = 0x0e,
	ELEMENT_POINTER = 0x0f,
	ELEMENT_BY_REF = 0x10,
	ELEMENT_VALUE_TYPE = 0x11,
	ELEMENT_CLASS = 0x12,
	ELEMENT_TYPE_VARIABLE = 0x13,
	ELEMENT_ARRAY = 0x14,
	ELEMENT_GENERIC_INSTANCE = 0x15,
	ELEMENT_TYPED_BY_REF = 0x16,
	ELEMENT_INTPTR = 0x18,
	ELEMENT_UINTPTR = 0x19,
	ELEMENT_FUNCTION_POINTER = 0x1b,
	ELEMENT_OBJECT = 0x1c,
	ELEMENT_VECTOR = 0x1d,
	ELEMENT_METHOD_VARIABLE = 0x1e,
	ELEMENT_REQUIRED_MODIFIER = 0x1f,
	ELEMENT_OPTIONAL_MODIFIER = 0x20,
	ELEMENT_VARIABLE_TOKEN = 0x3b,
	ELEMENT_NATIVE_VALUE_TYPE = 0x3d,
	ELEMENT_CANONICAL = 0x3e,
	ELEMENT_OTHER_MODULE = 0x3f,
	ELEMENT_SENTINEL = 0x41,
	ELEMENT_PINNED = 0x45,
};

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
