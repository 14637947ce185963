#include "clr/code/method_desc.h"

#include "clr/metadata/signature.h"
#include "clr/method_table.h"

#define METHOD_KIND_MASK 7
#define METHOD_KIND_DYNAMIC 7
#define ROW_BITS 24

/* MethodDescs lie in chunks, which hold their type and the high bits of their rows. */
void method_desc__describe(struct clr_modules *modules, uint64_t address,
			   struct method_text *method)
{
	const struct clr_layout *layout = modules->layout;
	const struct memory *memory = modules->memory;
	struct peek peek = { memory };
	uint64_t index = peek__uint(&peek, address + layout->method_chunk_index, 1);
	uint64_t chunk = address - index * layout->method_alignment - layout->chunk_size;
	uint64_t type = peek__u64(&peek, chunk + layout->chunk_type);
	uint32_t bits = MIN(layout->token_remainder_bits, ROW_BITS), row;
	struct type_definition owner;
	struct strbuf type_name;

	method_text__clear(method);
	if ((peek__u16(&peek, address + layout->method_flags) & METHOD_KIND_MASK) ==
	    METHOD_KIND_DYNAMIC) {
		uint64_t name = peek__u64(&peek, address + layout->method_dynamic_name);

		method->name[memory->read(memory, name, method->name, sizeof(method->name) - 1)] =
			'\0';
		return;
	}
	row = (uint32_t)peek__u16(&peek, chunk + layout->chunk_token_range) << bits;
	row |= peek__u16(&peek, address + layout->method_token) & ((1u << bits) - 1);
	row &= (1u << ROW_BITS) - 1;

	/* The type and the row are read apart, so their agreement vouches for the layout. */
	if (peek.failed || !method_table__definition(modules, type, &owner) ||
	    metadata__method_owner(owner.metadata, row) != owner.row ||
	    !signature__describe_method(owner.metadata, TABLE_METHOD_DEF, row, method))
		return;
	type_name = strbuf__over(method->type, sizeof(method->type));
	method_table__add_name(modules, type, &type_name);
}
