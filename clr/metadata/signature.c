#include "clr/metadata/signature.h"

#define DEPTH_LIMIT 32
/* Type specs can refer to each other, so a short signature can stand for a vast one. */
#define STEP_LIMIT 4096
#define CALLING_CONVENTION_GENERIC 0x10

static const char *const primitives[] = {
	[ELEMENT_VOID] = "Void",
	[ELEMENT_BOOLEAN] = "Boolean",
	[ELEMENT_CHAR] = "Char",
	[ELEMENT_I1] = "SByte",
	[ELEMENT_U1] = "Byte",
	[ELEMENT_I2] = "Int16",
	[ELEMENT_U2] = "UInt16",
	[ELEMENT_I4] = "Int32",
	[ELEMENT_U4] = "UInt32",
	[ELEMENT_I8] = "Int64",
	[ELEMENT_U8] = "UInt64",
	[ELEMENT_R4] = "Single",
	[ELEMENT_R8] = "Double",
	[ELEMENT_STRING] = "String",
	[ELEMENT_TYPED_BY_REF] = "TypedReference",
	[ELEMENT_INTPTR] = "IntPtr",
	[ELEMENT_UINTPTR] = "UIntPtr",
	[ELEMENT_OBJECT] = "Object",
	[ELEMENT_CANONICAL] = "__Canon",
};

static uint32_t number(struct signature *signature)
{
	return metadata__read_number(&signature->bytes);
}

static void add_types(struct signature *signature, uint32_t count, struct strbuf *out)
{
	for (uint32_t i = 0; i < count && !signature->bytes.failed; i++) {
		strbuf__add(out, i ? "," : "");
		signature__add_type(signature, out);
	}
}

static void add_method(struct signature *signature, struct strbuf *out)
{
	uint32_t count;

	if (cursor__u8(&signature->bytes) & CALLING_CONVENTION_GENERIC)
		number(signature);
	count = number(signature);
	signature__add_type(signature, out);
	strbuf__add(out, "(");
	add_types(signature, count, out);
	strbuf__add(out, ")");
}

static void add_token(struct signature *signature, struct strbuf *out)
{
	uint32_t token = number(signature), tag = token & 3, row = token >> 2;
	struct cursor rest = signature->bytes;

	if (!out || strbuf__is_full(out))
		return;
	if (!signature->metadata) {
		strbuf__add(out, UNKNOWN_TYPE);
	} else if (tag < 2) {
		metadata__add_type_name(signature->metadata, tag ? TABLE_TYPE_REF : TABLE_TYPE_DEF,
					row, out);
	} else {
		signature->bytes = metadata__type_spec(signature->metadata, row);
		signature__add_type(signature, out);
		signature->bytes = rest;
	}
}

static void add_array(struct signature *signature, struct strbuf *out)
{
	uint32_t rank;

	signature__add_type(signature, out);
	rank = number(signature);
	/* The sizes, then the lower bounds. */
	for (int list = 0; list < 2; list++) {
		for (uint32_t left = number(signature); left && !signature->bytes.failed; left--)
			number(signature);
	}
	strbuf__add(out, "[");
	for (rank = MIN(rank, ARRAY_RANK_LIMIT); rank > 1; rank--)
		strbuf__add(out, ",");
	strbuf__add(out, "]");
}

static void add_wrapped(struct signature *signature, const char *suffix, struct strbuf *out)
{
	signature__add_type(signature, out);
	strbuf__add(out, suffix);
}

/* @module is where the type's own token is from. Its type arguments do not inherit that. */
static void add_element(struct signature *signature, const struct metadata *module,
			struct strbuf *out)
{
	const struct metadata *outer = signature->metadata;
	uint8_t element = cursor__u8(&signature->bytes);

	signature->metadata = module;
	switch (element) {
	case ELEMENT_VALUE_TYPE:
	case ELEMENT_CLASS:
		add_token(signature, out);
		break;
	case ELEMENT_GENERIC_INSTANCE:
		add_wrapped(signature, "[", out);
		signature->metadata = outer;
		add_types(signature, number(signature), out);
		strbuf__add(out, "]");
		break;
	case ELEMENT_TYPE_VARIABLE:
	case ELEMENT_METHOD_VARIABLE:
		strbuf__add(out, element == ELEMENT_TYPE_VARIABLE ? "!" : "!!");
		strbuf__add_number(out, number(signature));
		break;
	case ELEMENT_VARIABLE_TOKEN:
		number(signature);
		strbuf__add(out, UNKNOWN_TYPE);
		break;
	case ELEMENT_POINTER:
		add_wrapped(signature, "*", out);
		break;
	case ELEMENT_BY_REF:
		add_wrapped(signature, "&", out);
		break;
	case ELEMENT_VECTOR:
		add_wrapped(signature, "[]", out);
		break;
	case ELEMENT_ARRAY:
		add_array(signature, out);
		break;
	case ELEMENT_FUNCTION_POINTER:
		strbuf__add(out, "fnptr ");
		add_method(signature, out);
		break;
	case ELEMENT_REQUIRED_MODIFIER:
	case ELEMENT_OPTIONAL_MODIFIER:
		number(signature);
		signature__add_type(signature, out);
		break;
	case ELEMENT_NATIVE_VALUE_TYPE:
	case ELEMENT_SENTINEL:
	case ELEMENT_PINNED:
		signature__add_type(signature, out);
		break;
	default:
		if (element < ARRAY_SIZE(primitives) && primitives[element]) {
			strbuf__add(out, "System.");
			strbuf__add(out, primitives[element]);
		} else {
			signature->bytes.failed = true;
		}
	}
	signature->metadata = outer;
}

/* Steps over the prefix that names another module, if there is one. */
static const struct metadata *read_module(struct signature *signature)
{
	struct cursor ahead = signature->bytes;
	uint32_t index;

	if (cursor__u8(&ahead) != ELEMENT_OTHER_MODULE)
		return signature->metadata;
	index = metadata__read_number(&ahead);
	signature->bytes = ahead;
	return signature->modules ? signature->modules->find(signature->modules, index) : NULL;
}

const struct metadata *signature__next_module(const struct signature *signature)
{
	struct signature copy = *signature;

	return read_module(&copy);
}

void signature__add_type(struct signature *signature, struct strbuf *out)
{
	if (signature->depth == DEPTH_LIMIT || ++signature->steps > STEP_LIMIT) {
		signature->bytes.failed = true;
		return;
	}
	signature->depth++;
	add_element(signature, read_module(signature), out);
	signature->depth--;
}

bool signature__describe_method(const struct metadata *metadata, enum metadata_table table,
				uint32_t row, struct method_text *method)
{
	struct signature signature = { .metadata = metadata };
	struct strbuf out;

	if (!metadata || !row || row > metadata__rows(metadata, table))
		return false;
	out = strbuf__over(method->assembly, sizeof(method->assembly));
	strbuf__add(&out, metadata__assembly_name(metadata));
	out = strbuf__over(method->name, sizeof(method->name));
	strbuf__add(&out, metadata__method_name(metadata, table, row));
	out = strbuf__over(method->type, sizeof(method->type));
	if (table == TABLE_METHOD_DEF)
		metadata__add_type_name(metadata, TABLE_TYPE_DEF,
					metadata__method_owner(metadata, row), &out);
	out = strbuf__over(method->signature, sizeof(method->signature));
	signature.bytes = metadata__method_signature(metadata, table, row);
	add_method(&signature, &out);
	return true;
}
