/* From .NET 9 on the runtime describes its own structures, in JSON, for debuggers. */
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "clr/runtime_layout.h"

#define DESCRIPTOR_MAGIC "DNCCDAC"
#define JSON_SIZE_LIMIT (1u << 20)
#define OFFSET_LIMIT 4096

struct descriptor {
	char magic[8];
	uint32_t flags, json_size;
	uint64_t json;
	uint32_t pointer_count, padding;
	uint64_t pointers;
};

#define AT(member) offsetof(struct runtime_layout, member)

/* "!" stands for the size of the type. */
static const struct {
	const char *type, *field;
	size_t member;
} fields[] = {
	{ "RangeSectionFragment", "Next", AT(fragment_next) },
	{ "RangeSectionFragment", "RangeBegin", AT(fragment_begin) },
	{ "RangeSectionFragment", "RangeEndOpen", AT(fragment_end) },
	{ "RangeSectionFragment", "RangeSection", AT(fragment_section) },
	{ "RangeSection", "RangeBegin", AT(section_begin) },
	{ "RangeSection", "RangeEndOpen", AT(section_end) },
	{ "RangeSection", "Flags", AT(section_flags) },
	{ "RangeSection", "HeapList", AT(section_heap) },
	{ "CodeHeapListNode", "StartAddress", AT(heap_start) },
	{ "CodeHeapListNode", "EndAddress", AT(heap_end) },
	{ "CodeHeapListNode", "MapBase", AT(heap_map_base) },
	{ "CodeHeapListNode", "HeaderMap", AT(heap_map) },
	{ "RealCodeHeader", "MethodDesc", AT(header_method) },
	{ "RealCodeHeader", "NumUnwindInfos", AT(header_function_count) },
	{ "RealCodeHeader", "UnwindInfos", AT(header_functions) },
	{ "MethodDesc", "Flags3AndTokenRemainder", AT(method_token) },
	{ "MethodDesc", "ChunkIndex", AT(method_chunk_index) },
	{ "MethodDesc", "Flags", AT(method_flags) },
	{ "DynamicMethodDesc", "MethodName", AT(method_dynamic_name) },
	{ "MethodDescChunk", "!", AT(chunk_size) },
	{ "MethodDescChunk", "MethodTable", AT(chunk_type) },
	{ "MethodDescChunk", "FlagsAndTokenRange", AT(chunk_token_range) },
	{ "MethodTable", "MTFlags", AT(type_flags) },
	{ "MethodTable", "BaseSize", AT(type_base_size) },
	{ "MethodTable", "MTFlags2", AT(type_flags2) },
	{ "MethodTable", "Module", AT(type_module) },
	{ "MethodTable", "EEClassOrCanonMT", AT(type_canonical) },
	{ "MethodTable", "PerInstInfo", AT(type_instantiation) },
	{ "Module", "Base", AT(module_base) },
};

/* A value is a number or a string of one, alone or first in an array. Leaves @number if not. */
static void read_number(const json_t *value, uint32_t limit, uint32_t *number)
{
	uint64_t found = UINT64_MAX;

	while (json_is_array(value))
		value = json_array_get(value, 0);
	if (json_is_integer(value))
		found = json_integer_value(value);
	else if (json_is_string(value))
		found = strtoull(json_string_value(value), NULL, 0);
	if (found < limit)
		*number = found;
}

static void apply(struct runtime_layout *layout, const json_t *root, const struct memory *memory,
		  const struct descriptor *descriptor)
{
	const json_t *types = json_object_get(root, "types");
	const json_t *globals = json_object_get(root, "globals");
	uint32_t index = UINT32_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		read_number(
			json_object_get(json_object_get(types, fields[i].type), fields[i].field),
			OFFSET_LIMIT, (uint32_t *)((char *)layout + fields[i].member));
	read_number(json_object_get(globals, "MethodDescTokenRemainderBitCount"), 17,
		    &layout->token_remainder_bits);
	read_number(json_object_get(globals, "MethodDescAlignment"), OFFSET_LIMIT,
		    &layout->method_alignment);
	read_number(json_object_get(globals, "ExecutionManagerCodeRangeMapAddress"),
		    descriptor->pointer_count, &index);
	if (index != UINT32_MAX)
		layout->code_ranges = memory__u64(memory, descriptor->pointers + index * 8ULL);
}

bool contract_descriptor__apply(struct runtime_layout *layout, const struct memory *memory,
				uint64_t address)
{
	struct descriptor descriptor;
	json_t *root = NULL;
	char *text;

	if (!address || !memory__read(memory, address, &descriptor, sizeof(descriptor)) ||
	    memcmp(descriptor.magic, DESCRIPTOR_MAGIC, sizeof(descriptor.magic)) != 0 ||
	    descriptor.json_size > JSON_SIZE_LIMIT)
		return false;
	text = xcalloc(descriptor.json_size + 1, 1);
	if (memory__read(memory, descriptor.json, text, descriptor.json_size))
		root = json_loads(text, 0, NULL);
	free(text);
	if (!root)
		return false;
	apply(layout, root, memory, &descriptor);
	json_decref(root);
	return true;
}
