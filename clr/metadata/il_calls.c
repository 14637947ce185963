#include "clr/metadata/il_calls.h"

#include "clr/metadata/signature.h"
#include "clr/metadata/source_name.h"

#define CALLS_SHOWN 4
#define TINY_HEADER 2
#define FAT_HEADER_SIZE 12

/* ECMA-335 partition III. */
enum {
	OP_CALL = 0x28,
	OP_CALLVIRT = 0x6f,
	OP_NEWOBJ = 0x73,
	OP_TWO_BYTES = 0xfe,
	ENDS_STRETCH = -1,
};

/* clang-format off */
static const int8_t operand_sizes[256] = {
	[0x0e ... 0x13] = 1, [0x1f] = 1, [0x20] = 4, [0x21] = 8, [0x22] = 4, [0x23] = 8,
	[0x28 ... 0x29] = 4, [0x6f ... 0x75] = 4, [0x79] = 4, [0x7b ... 0x81] = 4,
	[0x8c ... 0x8d] = 4, [0x8f] = 4, [0xa3 ... 0xa5] = 4, [0xc2] = 4, [0xc6] = 4, [0xd0] = 4,
	/* jmp; ret, the branches and switch; throw; endfinally and leave */
	[0x27] = ENDS_STRETCH, [0x2a ... 0x45] = ENDS_STRETCH, [0x7a] = ENDS_STRETCH,
	[0xdc ... 0xde] = ENDS_STRETCH,
};

static const int8_t two_byte_operand_sizes[256] = {
	[0x06 ... 0x07] = 4, [0x09 ... 0x0e] = 2, [0x12] = 1, [0x15 ... 0x16] = 4, [0x19] = 1,
	[0x1c] = 4,
	/* endfilter, rethrow */
	[0x11] = ENDS_STRETCH, [0x1a] = ENDS_STRETCH,
};
/* clang-format on */

static void add_owner(const struct metadata *metadata, uint32_t type, struct strbuf *out)
{
	struct signature signature = { .metadata = metadata };

	if (token__table(type) != TABLE_TYPE_SPEC) {
		metadata__add_type_name(metadata, token__table(type), token__row(type), out);
		return;
	}
	signature.bytes = metadata__type_spec(metadata, token__row(type));
	/* Of a generic type only the name, which comes before its arguments. */
	if (cursor__u8(&signature.bytes) != ELEMENT_GENERIC_INSTANCE)
		return;
	cursor__u8(&signature.bytes);
	type = metadata__read_number(&signature.bytes);
	if ((type & 3) < 2)
		metadata__add_type_name(metadata, type & 1 ? TABLE_TYPE_REF : TABLE_TYPE_DEF,
					type >> 2, out);
}

static void add_callee(const struct metadata *metadata, uint32_t token, struct strbuf *out)
{
	char type[METHOD_NAME_SIZE];
	struct strbuf owner = strbuf__over(type, sizeof(type));
	uint32_t method = metadata__called_method(metadata, token);
	const char *name;

	if (!method) {
		strbuf__add(out, UNKNOWN_TYPE);
		return;
	}
	add_owner(metadata, metadata__method_parent(metadata, method), &owner);
	name = strrchr(type, '+') ?: strrchr(type, '.');
	name = name ? name + 1 : type;
	if (*name) {
		source_name__add_type(out, (struct span){ name, strcspn(name, "`") });
		strbuf__add(out, ".");
	}
	name = metadata__method_name(metadata, token__table(method), token__row(method));
	source_name__add_method(out, (struct span){ name, strlen(name) });
}

void il_calls__list(struct cursor il, const struct metadata *metadata, struct strbuf *out)
{
	for (int count = 0; cursor__left(&il) && count <= CALLS_SHOWN;) {
		uint8_t code = cursor__u8(&il);
		int size = (int)(code == OP_TWO_BYTES ? two_byte_operand_sizes[cursor__u8(&il)]
						      : operand_sizes[code]);
		uint32_t operand;

		if (size == ENDS_STRETCH)
			return;
		operand = cursor__uint(&il, size);
		if (il.failed || (code != OP_CALL && code != OP_CALLVIRT && code != OP_NEWOBJ))
			continue;
		strbuf__add(out, count ? ", " : "");
		if (count++ == CALLS_SHOWN)
			strbuf__add(out, "...");
		else
			add_callee(metadata, operand, out);
	}
}

struct cursor il_calls__read(const struct pe_image *image, const struct metadata *metadata,
			     uint32_t row, uint32_t offset, uint32_t end,
			     uint8_t buffer[IL_STRETCH_LIMIT])
{
	uint64_t body = pe_image__address(image, metadata__method_body(metadata, row));
	struct peek peek = { image->memory };
	uint8_t first = peek__uint(&peek, body, 1);
	bool is_tiny = (first & 3) == TINY_HEADER;
	uint32_t size = is_tiny ? first >> 2u : peek__u32(&peek, body + 4);

	end = MIN(end, size);
	size = offset < end ? MIN(end - offset, IL_STRETCH_LIMIT) : 0;
	peek__bytes(&peek, body + (is_tiny ? 1 : FAT_HEADER_SIZE) + offset, buffer, size);
	return cursor__over(buffer, peek.failed ? 0 : size);
}
