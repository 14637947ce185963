#include "clr/metadata/metadata.h"

#include "base/text.h"
#include "clr/metadata/metadata_tables.h"

#define ROOT_SIZE_LIMIT 512
#define GUID_SIZE 16
#define NESTING_LIMIT 16
#define TYPE_NAME_SIZE 256
#define FIELD_IS_LITERAL 0x40

enum {
	MODULE_MVID = 2,
	TYPE_REF_SCOPE = 0,
	TYPE_NAME = 1,
	TYPE_NAMESPACE = 2,
	TYPE_DEF_FIELDS = 4,
	TYPE_DEF_METHODS = 5,
	FIELD_FLAGS = 0,
	FIELD_NAME = 1,
	FIELD_SIGNATURE = 2,
	CONSTANT_PARENT = 1,
	CONSTANT_VALUE = 2,
	ATTRIBUTE_PARENT = 0,
	ATTRIBUTE_CONSTRUCTOR = 1,
	METHOD_DEF_BODY = 0,
	METHOD_DEF_IMPL_FLAGS = 1,
	METHOD_DEF_NAME = 3,
	METHOD_SPEC_METHOD = 0,
	MEMBER_REF_PARENT = 0,
	MEMBER_REF_NAME = 1,
	TYPE_SPEC_SIGNATURE = 0,
	ASSEMBLY_NAME = 7,
	ASSEMBLY_REF_NAME = 6,
	NESTED_CLASS_INNER = 0,
	NESTED_CLASS_OUTER = 1,
	DOCUMENT_NAME = 0,
	METHOD_DEBUG_DOCUMENT = 0,
	METHOD_DEBUG_POINTS = 1,
};

struct metadata {
	struct shared_bytes *shared;
	struct cursor strings, blobs, guids, pdb;
	struct metadata_tables tables;
};

struct stream_header {
	uint32_t offset, size;
	const char *name;
};

/* Leaves @root at the first stream header, and returns how many there are. */
static uint16_t read_root(struct cursor *root)
{
	const void *magic = cursor__take(root, METADATA_MAGIC_SIZE);

	if (!magic || memcmp(magic, METADATA_MAGIC, METADATA_MAGIC_SIZE) != 0)
		return 0;
	cursor__u32(root);
	cursor__take(root, cursor__u32(root)); /* the version string */
	cursor__u16(root);
	return cursor__u16(root);
}

static bool read_stream_header(struct cursor *root, struct stream_header *stream)
{
	stream->offset = cursor__u32(root);
	stream->size = cursor__u32(root);
	stream->name = cursor__string(root);
	cursor__seek(root, roundup(root->at, 4));
	return stream->name && !root->failed;
}

static void *parse(struct cursor root)
{
	struct metadata metadata = { 0 };
	struct cursor tables = { 0 };
	struct stream_header stream;

	for (int left = read_root(&root); left && read_stream_header(&root, &stream); left--) {
		struct cursor bytes = cursor__slice(&root, stream.offset, stream.size);

		if (text__equal(stream.name, "#~") || text__equal(stream.name, "#-"))
			tables = bytes;
		else if (text__equal(stream.name, "#Strings"))
			metadata.strings = bytes;
		else if (text__equal(stream.name, "#Blob"))
			metadata.blobs = bytes;
		else if (text__equal(stream.name, "#GUID"))
			metadata.guids = bytes;
		else if (text__equal(stream.name, "#Pdb"))
			metadata.pdb = bytes;
	}
	if (!metadata_tables__parse(&metadata.tables, tables))
		return NULL;
	return memcpy(xcalloc(1, sizeof(metadata)), &metadata, sizeof(metadata));
}

struct metadata *metadata__read(const struct memory *memory, uint64_t address)
{
	uint8_t bytes[ROOT_SIZE_LIMIT];
	struct cursor root =
		cursor__over(bytes, memory->read(memory, address, bytes, sizeof(bytes)));
	struct stream_header stream;
	struct shared_bytes *shared;
	struct metadata *metadata;
	uint64_t size = 0;

	for (int left = read_root(&root); left && read_stream_header(&root, &stream); left--)
		size = MAX(size, (uint64_t)stream.offset + stream.size);
	shared = shared_bytes__read(memory, address, size, parse);
	if (!shared)
		return NULL;
	metadata = shared->parsed;
	metadata->shared = shared;
	return metadata;
}

struct metadata *metadata__ref(struct metadata *metadata)
{
	if (metadata)
		metadata->shared->references++;
	return metadata;
}

void metadata__unref(struct metadata *metadata)
{
	if (metadata)
		shared_bytes__unref(metadata->shared);
}

size_t metadata__size(const struct metadata *metadata)
{
	return metadata->shared->bytes.size;
}

static uint32_t cell(const struct metadata *metadata, int table, uint32_t row, int column)
{
	return metadata_tables__cell(&metadata->tables, table, row, column);
}

bool metadata__is_at(const struct metadata *metadata, const struct memory *memory, uint64_t address)
{
	uint64_t index = cell(metadata, TABLE_MODULE, 1, MODULE_MVID);
	struct cursor mvid = cursor__slice(&metadata->guids, (index - 1) * GUID_SIZE, GUID_SIZE);
	uint8_t seen[GUID_SIZE];

	return mvid.data &&
	       memory__read(memory, address + (mvid.data - metadata->shared->bytes.data), seen,
			    GUID_SIZE) &&
	       memcmp(seen, mvid.data, GUID_SIZE) == 0;
}

uint32_t metadata__read_number(struct cursor *cursor)
{
	uint32_t number = cursor__u8(cursor);
	int more = number < 0x80 ? 0 : number < 0xc0 ? 1 : 3;

	if (more)
		number &= more == 1 ? 0x3f : 0x1f;
	while (more--)
		number = number << 8 | cursor__u8(cursor);
	return number;
}

static const char *string(const struct metadata *metadata, int table, uint32_t row, int column)
{
	struct cursor heap = metadata->strings;

	cursor__seek(&heap, cell(metadata, table, row, column));
	return cursor__string(&heap) ?: "";
}

struct cursor metadata__blob(const struct metadata *metadata, uint32_t offset)
{
	struct cursor heap = metadata->blobs;
	uint32_t size;

	cursor__seek(&heap, offset);
	size = metadata__read_number(&heap);
	return cursor__slice(&heap, heap.at, size);
}

static struct cursor blob(const struct metadata *metadata, int table, uint32_t row, int column)
{
	return metadata__blob(metadata, cell(metadata, table, row, column));
}

uint32_t metadata__rows(const struct metadata *metadata, enum metadata_table table)
{
	return metadata->tables.table[table].rows;
}

const char *metadata__assembly_name(const struct metadata *metadata)
{
	return string(metadata, TABLE_ASSEMBLY, 1, ASSEMBLY_NAME);
}

const char *metadata__assembly_ref_name(const struct metadata *metadata, uint32_t row)
{
	return string(metadata, TABLE_ASSEMBLY_REF, row, ASSEMBLY_REF_NAME);
}

struct cursor metadata__type_spec(const struct metadata *metadata, uint32_t row)
{
	return blob(metadata, TABLE_TYPE_SPEC, row, TYPE_SPEC_SIGNATURE);
}

static int name_column(enum metadata_table table)
{
	return table == TABLE_METHOD_DEF ? METHOD_DEF_NAME : MEMBER_REF_NAME;
}

const char *metadata__method_name(const struct metadata *metadata, enum metadata_table table,
				  uint32_t row)
{
	return string(metadata, table, row, name_column(table));
}

struct cursor metadata__method_signature(const struct metadata *metadata, enum metadata_table table,
					 uint32_t row)
{
	return blob(metadata, table, row, name_column(table) + 1);
}

uint32_t metadata__method_owner(const struct metadata *metadata, uint32_t row)
{
	uint32_t pointers = metadata__rows(metadata, TABLE_METHOD_POINTER), place = row;

	/* Where methods were emitted out of order, types list them through this table. */
	if (pointers)
		for (place = pointers;
		     place && cell(metadata, TABLE_METHOD_POINTER, place, 0) != row;)
			place--;
	return metadata_tables__search(&metadata->tables, TABLE_TYPE_DEF, TYPE_DEF_METHODS, place);
}

uint32_t metadata__find_method(const struct metadata *metadata, uint32_t type_row, const char *name)
{
	for (uint32_t row = cell(metadata, TABLE_TYPE_DEF, type_row, TYPE_DEF_METHODS);
	     row && row <= metadata__rows(metadata, TABLE_METHOD_DEF) &&
	     metadata__method_owner(metadata, row) == type_row;
	     row++)
		if (text__equal(metadata__method_name(metadata, TABLE_METHOD_DEF, row), name))
			return row;
	return 0;
}

bool metadata__is_runtime_async(const struct metadata *metadata, uint32_t row)
{
	enum {
		IMPL_ASYNC = 0x2000
	};

	return cell(metadata, TABLE_METHOD_DEF, row, METHOD_DEF_IMPL_FLAGS) & IMPL_ASYNC;
}

uint32_t metadata__method_body(const struct metadata *metadata, uint32_t row)
{
	return cell(metadata, TABLE_METHOD_DEF, row, METHOD_DEF_BODY);
}

uint32_t metadata__called_method(const struct metadata *metadata, uint32_t token)
{
	enum metadata_table table = token__table(token);
	uint32_t row = token__row(token);

	if (table == TABLE_METHOD_SPEC) {
		uint32_t index = cell(metadata, table, row, METHOD_SPEC_METHOD);

		table = index & 1 ? TABLE_MEMBER_REF : TABLE_METHOD_DEF;
		row = token__row(index >> 1);
	}
	if ((table != TABLE_METHOD_DEF && table != TABLE_MEMBER_REF) || !row ||
	    row > metadata__rows(metadata, table))
		return 0;
	return token__make(table, row);
}

uint32_t metadata__method_parent(const struct metadata *metadata, uint32_t token)
{
	uint32_t row = token__row(token), index;

	if (token__table(token) == TABLE_METHOD_DEF)
		return token__make(TABLE_TYPE_DEF,
				   token__row(metadata__method_owner(metadata, row)));
	index = cell(metadata, TABLE_MEMBER_REF, row, MEMBER_REF_PARENT);
	row = token__row(index >> 3);
	switch (index & 7) {
	case 1:
		return token__make(TABLE_TYPE_REF, row);
	case 4:
		return token__make(TABLE_TYPE_SPEC, row);
	default:
		return token__make(TABLE_TYPE_DEF, index & 7 ? 0 : row);
	}
}

/* The row of the type around this one, in the same table, or zero. */
static uint32_t enclosing_type(const struct metadata *metadata, int table, uint32_t row)
{
	uint32_t nesting, scope;

	if (table == TABLE_TYPE_REF) {
		scope = cell(metadata, table, row, TYPE_REF_SCOPE);
		return (scope & 3) == 3 ? scope >> 2 : 0;
	}
	nesting = metadata_tables__search(&metadata->tables, TABLE_NESTED_CLASS, NESTED_CLASS_INNER,
					  row);
	if (cell(metadata, TABLE_NESTED_CLASS, nesting, NESTED_CLASS_INNER) != row)
		return 0;
	return cell(metadata, TABLE_NESTED_CLASS, nesting, NESTED_CLASS_OUTER);
}

void metadata__add_type_name(const struct metadata *metadata, enum metadata_table table,
			     uint32_t row, struct strbuf *out)
{
	uint32_t chain[NESTING_LIMIT];
	int depth = 0;

	for (; row && depth < NESTING_LIMIT; row = enclosing_type(metadata, table, row))
		chain[depth++] = row;
	while (depth--) {
		const char *namespace = string(metadata, table, chain[depth], TYPE_NAMESPACE);

		strbuf__add(out, namespace);
		strbuf__add(out, *namespace ? "." : "");
		strbuf__add(out, string(metadata, table, chain[depth], TYPE_NAME));
		strbuf__add(out, depth ? "+" : "");
	}
}

/* @constructor is a coded index, of a MethodDef if its tag is 2, and of a MemberRef if it is 3. */
static void add_attribute_name(const struct metadata *metadata, uint32_t constructor,
			       struct strbuf *out)
{
	uint32_t row = constructor >> 3;
	uint32_t parent = cell(metadata, TABLE_MEMBER_REF, row, MEMBER_REF_PARENT);

	if ((constructor & 7) == 2)
		metadata__add_type_name(metadata, TABLE_TYPE_DEF,
					metadata__method_owner(metadata, row), out);
	else if ((parent & 7) == 1)
		metadata__add_type_name(metadata, TABLE_TYPE_REF, parent >> 3, out);
}

bool metadata__type_has_attribute(const struct metadata *metadata, uint32_t type_row,
				  const char *name)
{
	uint32_t parent = type_row << 5 | 3; /* a coded index, whose tag for a TypeDef is 3 */

	for (uint32_t row = metadata_tables__search(&metadata->tables, TABLE_CUSTOM_ATTRIBUTE,
						    ATTRIBUTE_PARENT, parent);
	     cell(metadata, TABLE_CUSTOM_ATTRIBUTE, row, ATTRIBUTE_PARENT) == parent; row--) {
		char text[TYPE_NAME_SIZE];
		struct strbuf out = strbuf__over(text, sizeof(text));

		add_attribute_name(
			metadata,
			cell(metadata, TABLE_CUSTOM_ATTRIBUTE, row, ATTRIBUTE_CONSTRUCTOR), &out);
		if (text__equal(text, name))
			return true;
	}
	return false;
}

uint32_t metadata__find_type(const struct metadata *metadata, const char *name)
{
	const char *last = strrchr(name, '+') ?: strrchr(name, '.');

	last = last ? last + 1 : name;
	for (uint32_t row = 1; row <= metadata__rows(metadata, TABLE_TYPE_DEF); row++) {
		char text[TYPE_NAME_SIZE];
		struct strbuf whole = strbuf__over(text, sizeof(text));

		if (!text__equal(string(metadata, TABLE_TYPE_DEF, row, TYPE_NAME), last))
			continue;
		metadata__add_type_name(metadata, TABLE_TYPE_DEF, row, &whole);
		if (text__equal(text, name))
			return row;
	}
	return 0;
}

uint32_t metadata__first_field(const struct metadata *metadata, uint32_t type_row)
{
	uint32_t end = metadata__rows(metadata, TABLE_FIELD) + 1;

	if (type_row > metadata__rows(metadata, TABLE_TYPE_DEF))
		return end;
	return MIN(cell(metadata, TABLE_TYPE_DEF, type_row, TYPE_DEF_FIELDS), end);
}

struct metadata_field metadata__field(const struct metadata *metadata, uint32_t row)
{
	return (struct metadata_field){
		.name = string(metadata, TABLE_FIELD, row, FIELD_NAME),
		.signature = blob(metadata, TABLE_FIELD, row, FIELD_SIGNATURE),
		.is_constant = cell(metadata, TABLE_FIELD, row, FIELD_FLAGS) & FIELD_IS_LITERAL,
	};
}

struct cursor metadata__constant(const struct metadata *metadata, uint32_t field_row)
{
	uint32_t parent = field_row << 2; /* a coded index, whose tag for a field is 0 */
	uint32_t row =
		metadata_tables__search(&metadata->tables, TABLE_CONSTANT, CONSTANT_PARENT, parent);

	if (cell(metadata, TABLE_CONSTANT, row, CONSTANT_PARENT) != parent)
		return (struct cursor){ .failed = true };
	return blob(metadata, TABLE_CONSTANT, row, CONSTANT_VALUE);
}

struct cursor metadata__pdb_id(const struct metadata *metadata)
{
	return cursor__slice(&metadata->pdb, 0, METADATA_PDB_ID_SIZE);
}

struct cursor metadata__document_name(const struct metadata *metadata, uint32_t row)
{
	return blob(metadata, TABLE_DOCUMENT, row, DOCUMENT_NAME);
}

struct cursor metadata__sequence_points(const struct metadata *metadata, uint32_t row,
					uint32_t *document)
{
	*document = cell(metadata, TABLE_METHOD_DEBUG_INFORMATION, row, METHOD_DEBUG_DOCUMENT);
	return blob(metadata, TABLE_METHOD_DEBUG_INFORMATION, row, METHOD_DEBUG_POINTS);
}
