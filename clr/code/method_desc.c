#include "clr/code/method_desc.h"

#include "clr/metadata/signature.h"

#define METHOD_KIND_MASK 7
#define METHOD_KIND_DYNAMIC 7

static bool is_dynamic(const struct clr_layout *layout, struct peek *peek, uint64_t address)
{
	return (peek__u16(peek, address + layout->method_flags) & METHOD_KIND_MASK) ==
	       METHOD_KIND_DYNAMIC;
}

/* MethodDescs lie in chunks, which hold their type and the high bits of their rows. */
bool method_desc__definition(struct clr_modules *modules, uint64_t address,
			     struct method_definition *method)
{
	const struct clr_layout *layout = modules->layout;
	struct peek peek = { modules->memory };
	uint64_t index = peek__uint(&peek, address + layout->method_chunk_index, 1);
	uint64_t chunk = address - index * layout->method_alignment - layout->chunk_size;
	uint32_t bits = MIN(layout->token_remainder_bits, TOKEN_ROW_BITS), row;

	if (is_dynamic(layout, &peek, address))
		return false;
	row = (uint32_t)peek__u16(&peek, chunk + layout->chunk_token_range) << bits;
	row |= peek__u16(&peek, address + layout->method_token) & ((1u << bits) - 1);
	method->row = token__row(row);
	method->type = peek__u64(&peek, chunk + layout->chunk_type);

	/* The type and the row are read apart, so their agreement vouches for the layout. */
	return !peek.failed && method_table__definition(modules, method->type, &method->owner) &&
	       metadata__method_owner(method->owner.metadata, method->row) == method->owner.row;
}

void method_desc__describe(struct clr_modules *modules, uint64_t address,
			   struct method_text *method)
{
	const struct memory *memory = modules->memory;
	struct peek peek = { memory };
	struct method_definition definition;

	method_text__clear(method);
	if (method_desc__definition(modules, address, &definition)) {
		struct strbuf type_name;

		if (!signature__describe_method(definition.owner.metadata, TABLE_METHOD_DEF,
						definition.row, method))
			return;
		type_name = strbuf__over(method->type, sizeof(method->type));
		method_table__add_name(modules, definition.type, &type_name);
	} else if (is_dynamic(modules->layout, &peek, address)) {
		uint64_t name = peek__u64(&peek, address + modules->layout->method_dynamic_name);

		method->name[memory->read(memory, name, method->name, sizeof(method->name) - 1)] =
			'\0';
	}
}
