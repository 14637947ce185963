/* An assembly's metadata, as ECMA-335 partition II lays it out: types, methods and fields. */
#pragma once

#include "base/strbuf.h"
#include "clr/metadata/shared_bytes.h"

#define METADATA_MAGIC "BSJB\1\0\1\0"
#define METADATA_MAGIC_SIZE 8
#define METADATA_PDB_ID_SIZE 20
#define TOKEN_ROW_BITS 24

enum metadata_table {
	TABLE_MODULE = 0x00,
	TABLE_TYPE_REF = 0x01,
	TABLE_TYPE_DEF = 0x02,
	TABLE_FIELD = 0x04,
	TABLE_METHOD_POINTER = 0x05,
	TABLE_METHOD_DEF = 0x06,
	TABLE_MEMBER_REF = 0x0a,
	TABLE_CONSTANT = 0x0b,
	TABLE_CUSTOM_ATTRIBUTE = 0x0c,
	TABLE_TYPE_SPEC = 0x1b,
	TABLE_ASSEMBLY = 0x20,
	TABLE_ASSEMBLY_REF = 0x23,
	TABLE_NESTED_CLASS = 0x29,
	TABLE_METHOD_SPEC = 0x2b,
	TABLE_DOCUMENT = 0x30,
	TABLE_METHOD_DEBUG_INFORMATION = 0x31,
};

/* A token names one row of one table. */
static inline uint32_t token__make(enum metadata_table table, uint32_t row)
{
	return (uint32_t)table << TOKEN_ROW_BITS | row;
}

static inline enum metadata_table token__table(uint32_t token)
{
	return token >> TOKEN_ROW_BITS;
}

static inline uint32_t token__row(uint32_t token)
{
	return token & ((1u << TOKEN_ROW_BITS) - 1);
}

struct metadata;

/* Reads the metadata whose root is at @address. Returns a reference, or NULL. */
struct metadata *metadata__read(const struct memory *memory, uint64_t address);
/* Both accept NULL. */
struct metadata *metadata__ref(struct metadata *metadata);
void metadata__unref(struct metadata *metadata);

size_t metadata__size(const struct metadata *metadata);
/* Whether the same build of the assembly is still at @address. */
bool metadata__is_at(const struct metadata *metadata, const struct memory *memory,
		     uint64_t address);

/* Rows count from 1. What does not exist reads as 0, "" or a failed cursor. */
uint32_t metadata__rows(const struct metadata *metadata, enum metadata_table table);
const char *metadata__assembly_name(const struct metadata *metadata);
const char *metadata__assembly_ref_name(const struct metadata *metadata, uint32_t row);
struct cursor metadata__type_spec(const struct metadata *metadata, uint32_t row);

/* @table is TABLE_METHOD_DEF or TABLE_MEMBER_REF. */
const char *metadata__method_name(const struct metadata *metadata, enum metadata_table table,
				  uint32_t row);
struct cursor metadata__method_signature(const struct metadata *metadata, enum metadata_table table,
					 uint32_t row);
/* The TypeDef row that declares a MethodDef row. */
uint32_t metadata__method_owner(const struct metadata *metadata, uint32_t row);
/* The first MethodDef row of a TypeDef row that has this name, or 0. */
uint32_t metadata__find_method(const struct metadata *metadata, uint32_t type_row,
			       const char *name);
/* The relative address of the IL of a MethodDef row. */
uint32_t metadata__method_body(const struct metadata *metadata, uint32_t row);
/* Whether the runtime suspends the method itself, with no state machine. */
bool metadata__is_runtime_async(const struct metadata *metadata, uint32_t row);
/* The MethodDef or MemberRef token of what IL calls by @token, less its type arguments; or 0. */
uint32_t metadata__called_method(const struct metadata *metadata, uint32_t token);
/* The TypeDef, TypeRef or TypeSpec token of such a method's type. Its row is 0 if it has none. */
uint32_t metadata__method_parent(const struct metadata *metadata, uint32_t token);

/* Writes Namespace.Outer`1+Inner. @table is TABLE_TYPE_DEF or TABLE_TYPE_REF. */
void metadata__add_type_name(const struct metadata *metadata, enum metadata_table table,
			     uint32_t row, struct strbuf *out);

/* The TypeDef row of a name as metadata__add_type_name() writes it, or 0. */
uint32_t metadata__find_type(const struct metadata *metadata, const char *name);
/* Whether a TypeDef row has an attribute of the type @name. */
bool metadata__type_has_attribute(const struct metadata *metadata, uint32_t type_row,
				  const char *name);

struct metadata_field {
	const char *name;
	struct cursor signature;
	bool is_constant; /* it has a value in the metadata, and no place in memory */
};

/* The Field rows of a TypeDef row are those from its first up to the next type's first. */
uint32_t metadata__first_field(const struct metadata *metadata, uint32_t type_row);
struct metadata_field metadata__field(const struct metadata *metadata, uint32_t row);
/* The bytes of a constant field's value. */
struct cursor metadata__constant(const struct metadata *metadata, uint32_t field_row);

/* Of a portable PDB, as clr/metadata/portable_pdb.c decodes them. */
struct cursor metadata__pdb_id(const struct metadata *metadata);
struct cursor metadata__document_name(const struct metadata *metadata, uint32_t row);
/* Of a MethodDef row. *@document is the row of its file, or 0 if the points name theirs. */
struct cursor metadata__sequence_points(const struct metadata *metadata, uint32_t row,
					uint32_t *document);

/* The entry at @offset in the heap of blobs. */
struct cursor metadata__blob(const struct metadata *metadata, uint32_t offset);
/* The compressed unsigned integer of II.23.2. */
uint32_t metadata__read_number(struct cursor *cursor);
