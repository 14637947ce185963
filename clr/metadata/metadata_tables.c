#include "clr/metadata/metadata_tables.h"

#define ALL_TABLES 64
#define HEAP_FLAG_EXTRA_DATA 0x40

/* What a column holds. An index into one table is ROW(table). */
enum column {
	END,
	U16,
	U32,
	STRING,
	GUID,
	BLOB,
	TYPE_DEF_OR_REF,
	HAS_CONSTANT,
	HAS_ATTRIBUTE,
	HAS_MARSHAL,
	HAS_SECURITY,
	MEMBER_PARENT,
	HAS_SEMANTICS,
	METHOD_DEF_OR_REF,
	MEMBER_FORWARDED,
	IMPLEMENTATION,
	ATTRIBUTE_TYPE,
	RESOLUTION_SCOPE,
	TYPE_OR_METHOD_DEF,
	FIRST_ROW_COLUMN,
};

#define ROW(table) (FIRST_ROW_COLUMN + (table))
#define T(table) (1ULL << (table))

/* A coded index spends some bits on which of several tables it points into. */
static const struct {
	int tag_bits;
	uint64_t tables;
} coded_indexes[FIRST_ROW_COLUMN] = {
	[TYPE_DEF_OR_REF] = { 2, T(0x01) | T(0x02) | T(0x1b) },
	[HAS_CONSTANT] = { 2, T(0x04) | T(0x08) | T(0x17) },
	[HAS_ATTRIBUTE] = { 5, T(0x00) | T(0x01) | T(0x02) | T(0x04) | T(0x06) | T(0x08) | T(0x09) |
				       T(0x0a) | T(0x0e) | T(0x11) | T(0x14) | T(0x17) | T(0x1a) |
				       T(0x1b) | T(0x20) | T(0x23) | T(0x26) | T(0x27) | T(0x28) |
				       T(0x2a) | T(0x2b) | T(0x2c) },
	[HAS_MARSHAL] = { 1, T(0x04) | T(0x08) },
	[HAS_SECURITY] = { 2, T(0x02) | T(0x06) | T(0x20) },
	[MEMBER_PARENT] = { 3, T(0x01) | T(0x02) | T(0x06) | T(0x1a) | T(0x1b) },
	[HAS_SEMANTICS] = { 1, T(0x14) | T(0x17) },
	[METHOD_DEF_OR_REF] = { 1, T(0x06) | T(0x0a) },
	[MEMBER_FORWARDED] = { 1, T(0x04) | T(0x06) },
	[IMPLEMENTATION] = { 2, T(0x23) | T(0x26) | T(0x27) },
	[ATTRIBUTE_TYPE] = { 3, T(0x06) | T(0x0a) },
	[RESOLUTION_SCOPE] = { 2, T(0x00) | T(0x01) | T(0x1a) | T(0x23) },
	[TYPE_OR_METHOD_DEF] = { 1, T(0x02) | T(0x06) },
};

static const uint8_t schemas[METADATA_TABLES][METADATA_COLUMNS] = {
	/* 00 Module */ { U16, STRING, GUID, GUID, GUID },
	/* 01 TypeRef */ { RESOLUTION_SCOPE, STRING, STRING },
	/* 02 TypeDef */ { U32, STRING, STRING, TYPE_DEF_OR_REF, ROW(0x04), ROW(0x06) },
	/* 03 FieldPtr */ { ROW(0x04) },
	/* 04 Field */ { U16, STRING, BLOB },
	/* 05 MethodPtr */ { ROW(0x06) },
	/* 06 MethodDef */ { U32, U16, U16, STRING, BLOB, ROW(0x08) },
	/* 07 ParamPtr */ { ROW(0x08) },
	/* 08 Param */ { U16, U16, STRING },
	/* 09 InterfaceImpl */ { ROW(0x02), TYPE_DEF_OR_REF },
	/* 0a MemberRef */ { MEMBER_PARENT, STRING, BLOB },
	/* 0b Constant */ { U16, HAS_CONSTANT, BLOB },
	/* 0c CustomAttribute */ { HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB },
	/* 0d FieldMarshal */ { HAS_MARSHAL, BLOB },
	/* 0e DeclSecurity */ { U16, HAS_SECURITY, BLOB },
	/* 0f ClassLayout */ { U16, U32, ROW(0x02) },
	/* 10 FieldLayout */ { U32, ROW(0x04) },
	/* 11 StandAloneSig */ { BLOB },
	/* 12 EventMap */ { ROW(0x02), ROW(0x14) },
	/* 13 EventPtr */ { ROW(0x14) },
	/* 14 Event */ { U16, STRING, TYPE_DEF_OR_REF },
	/* 15 PropertyMap */ { ROW(0x02), ROW(0x17) },
	/* 16 PropertyPtr */ { ROW(0x17) },
	/* 17 Property */ { U16, STRING, BLOB },
	/* 18 MethodSemantics */ { U16, ROW(0x06), HAS_SEMANTICS },
	/* 19 MethodImpl */ { ROW(0x02), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF },
	/* 1a ModuleRef */ { STRING },
	/* 1b TypeSpec */ { BLOB },
	/* 1c ImplMap */ { U16, MEMBER_FORWARDED, STRING, ROW(0x1a) },
	/* 1d FieldRVA */ { U32, ROW(0x04) },
	/* 1e EncLog */ { U32, U32 },
	/* 1f EncMap */ { U32 },
	/* 20 Assembly */ { U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING },
	/* 21 AssemblyProcessor */ { U32 },
	/* 22 AssemblyOS */ { U32, U32, U32 },
	/* 23 AssemblyRef */ { U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB },
	/* 24 AssemblyRefProcessor */ { U32, ROW(0x23) },
	/* 25 AssemblyRefOS */ { U32, U32, U32, ROW(0x23) },
	/* 26 File */ { U32, STRING, BLOB },
	/* 27 ExportedType */ { U32, U32, STRING, STRING, IMPLEMENTATION },
	/* 28 ManifestResource */ { U32, U32, STRING, IMPLEMENTATION },
	/* 29 NestedClass */ { ROW(0x02), ROW(0x02) },
	/* 2a GenericParam */ { U16, U16, TYPE_OR_METHOD_DEF, STRING },
	/* 2b MethodSpec */ { METHOD_DEF_OR_REF, BLOB },
	/* 2c GenericParamConstraint */ { ROW(0x2a), TYPE_DEF_OR_REF },
	/* 30 Document */[0x30] = { BLOB, GUID, BLOB, GUID },
	/* 31 MethodDebugInformation */ { ROW(0x30), BLOB },
};

static int column_width(int column, uint8_t heap_flags, const uint32_t rows[ALL_TABLES])
{
	uint32_t most = 0;

	if (column <= U32)
		return 2 * column;
	if (column <= BLOB)
		return heap_flags & 1 << (column - STRING) ? 4 : 2;
	if (column >= FIRST_ROW_COLUMN)
		return rows[column - FIRST_ROW_COLUMN] > UINT16_MAX ? 4 : 2;
	for (int table = 0; table < ALL_TABLES; table++) {
		if (coded_indexes[column].tables & T(table))
			most = MAX(most, rows[table]);
	}
	return most >> (16 - coded_indexes[column].tag_bits) ? 4 : 2;
}

bool metadata_tables__parse(struct metadata_tables *tables, struct cursor stream)
{
	uint32_t rows[ALL_TABLES];
	uint8_t heap_flags;
	uint64_t present;

	cursor__seek(&stream, 6);
	heap_flags = cursor__u8(&stream);
	cursor__seek(&stream, 8);
	present = cursor__u64(&stream);
	cursor__seek(&stream, 24);
	for (int i = 0; i < ALL_TABLES; i++)
		rows[i] = present & T(i) ? cursor__u32(&stream) : 0;
	if (heap_flags & HEAP_FLAG_EXTRA_DATA)
		cursor__u32(&stream);

	for (int i = 0; i < METADATA_TABLES; i++) {
		uint8_t *offsets = tables->table[i].offsets;

		offsets[0] = 0;
		for (int column = 0; column < METADATA_COLUMNS; column++)
			offsets[column + 1] = offsets[column] +
					      column_width(schemas[i][column], heap_flags, rows);
		tables->table[i].rows = rows[i];
		tables->table[i].row_size = offsets[METADATA_COLUMNS];
		tables->table[i].data =
			cursor__take(&stream, (uint64_t)rows[i] * offsets[METADATA_COLUMNS]);
	}
	return !stream.failed;
}

uint32_t metadata_tables__cell(const struct metadata_tables *tables, int table, uint32_t row,
			       int column)
{
	const uint8_t *offsets = tables->table[table].offsets;
	uint32_t value = 0;

	if (row && row <= tables->table[table].rows)
		memcpy(&value,
		       tables->table[table].data +
			       (size_t)(row - 1) * tables->table[table].row_size + offsets[column],
		       offsets[column + 1] - offsets[column]);
	return value;
}

uint32_t metadata_tables__search(const struct metadata_tables *tables, int table, int column,
				 uint32_t value)
{
	uint32_t low = 0, high = tables->table[table].rows;

	while (low < high) {
		uint32_t middle = high - (high - low) / 2;

		if (metadata_tables__cell(tables, table, middle, column) <= value)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}
