#include "clr/metadata/il_code.h"

#include <stdlib.h>

#include "base/text.h"
#include "clr/metadata/signature.h"
#include "clr/metadata/source_name.h"

#define CALLS_SHOWN 4
/* Instructions from the load of a call's receiver to the call; bytes from there to its await. */
#define RECEIVER_REACH 6
#define AWAIT_REACH 64
#define TINY_HEADER 2
#define FAT_HEADER_SIZE 12
#define CODE_SIZE_LIMIT (1u << 20)

/* ECMA-335 partition III. */
enum {
	OP_STLOC_0 = 0x0a,
	OP_STLOC_3 = 0x0d,
	OP_STLOC_S = 0x13,
	OP_LDC_0 = 0x16,
	OP_LDC_8 = 0x1e,
	OP_LDC_S = 0x1f,
	OP_LDC = 0x20,
	OP_DUP = 0x25,
	OP_JMP = 0x27,
	OP_CALL = 0x28,
	OP_RET = 0x2a,
	OP_BR_S = 0x2b,
	OP_BR = 0x38,
	OP_SWITCH = 0x45,
	OP_CALLVIRT = 0x6f,
	OP_NEWOBJ = 0x73,
	OP_THROW = 0x7a,
	OP_STFLD = 0x7d,
	OP_ENDFINALLY = 0xdc,
	OP_LEAVE = 0xdd,
	OP_LEAVE_S = 0xde,
	OP_TWO_BYTES = 0xfe,
	OP_ENDFILTER = 0x111,
	OP_RETHROW = 0x11a,
};

/* By opcode; one of two bytes counts from 0x100. */
/* clang-format off */
static const uint8_t operand_sizes[0x200] = {
	[0x0e ... 0x13] = 1, [0x1f] = 1, [0x20] = 4, [0x21] = 8, [0x22] = 4, [0x23] = 8,
	[0x27 ... 0x29] = 4, [0x2b ... 0x37] = 1, [0x38 ... 0x45] = 4, [0x6f ... 0x75] = 4,
	[0x79] = 4, [0x7b ... 0x81] = 4, [0x8c ... 0x8d] = 4, [0x8f] = 4, [0xa3 ... 0xa5] = 4,
	[0xc2] = 4, [0xc6] = 4, [0xd0] = 4, [0xdd] = 4, [0xde] = 1,
	[0x106 ... 0x107] = 4, [0x109 ... 0x10e] = 2, [0x112] = 1, [0x115 ... 0x116] = 4,
	[0x119] = 1, [0x11c] = 4,
};
/* clang-format on */

struct instruction {
	uint32_t code, operand;
};

static struct instruction read_instruction(struct cursor *il)
{
	struct instruction instruction = { cursor__u8(il) };

	if (instruction.code == OP_TWO_BYTES)
		instruction.code = 0x100 + cursor__u8(il);
	instruction.operand = cursor__uint(il, operand_sizes[instruction.code]);
	if (instruction.code == OP_SWITCH)
		cursor__take(il, (uint64_t)instruction.operand * sizeof(uint32_t));
	return instruction;
}

struct cursor il_code__read(const struct pe_image *image, const struct metadata *metadata,
			    uint32_t row)
{
	uint64_t body = pe_image__address(image, metadata__method_body(metadata, row));
	struct peek peek = { image->memory };
	uint8_t first = peek__uint(&peek, body, 1);
	bool is_tiny = (first & 3) == TINY_HEADER;
	uint32_t size = is_tiny ? first >> 2u : peek__u32(&peek, body + 4);
	void *bytes;

	if (!body || !size || size > CODE_SIZE_LIMIT)
		return (struct cursor){ 0 };
	bytes = xcalloc(1, size);
	if (peek__bytes(&peek, body + (is_tiny ? 1 : FAT_HEADER_SIZE), bytes, size))
		return cursor__over(bytes, size);
	free(bytes);
	return (struct cursor){ 0 };
}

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

static bool leaves(uint32_t code)
{
	return code == OP_JMP || code == OP_RET || code == OP_BR_S || code == OP_BR ||
	       code == OP_THROW || code == OP_RETHROW || code == OP_LEAVE || code == OP_LEAVE_S ||
	       code == OP_ENDFINALLY || code == OP_ENDFILTER;
}

void il_code__list_calls(struct cursor il, uint32_t offset, uint32_t end,
			 const struct metadata *metadata, struct strbuf *out)
{
	cursor__seek(&il, offset);
	for (int count = 0; il.at < end && count <= CALLS_SHOWN;) {
		struct instruction next = read_instruction(&il);

		if (il.failed || leaves(next.code))
			return;
		if (next.code != OP_CALL && next.code != OP_CALLVIRT && next.code != OP_NEWOBJ)
			continue;
		strbuf__add(out, count ? ", " : "");
		if (count++ == CALLS_SHOWN)
			strbuf__add(out, "...");
		else
			add_callee(metadata, next.operand, out);
	}
}

static const char *const takes[] = { "SemaphoreSlim.Wait", "WaitHandle.WaitOne", NULL };
static const char *const gives[] = { "SemaphoreSlim.Release", "Semaphore.Release",
				     "Mutex.ReleaseMutex", NULL };

static bool calls_any(const struct metadata *metadata, struct instruction instruction,
		      const char *const *starts)
{
	char callee[METHOD_NAME_SIZE];
	struct strbuf out = strbuf__over(callee, sizeof(callee));

	if (instruction.code != OP_CALL && instruction.code != OP_CALLVIRT)
		return false;
	add_callee(metadata, instruction.operand, &out);
	while (*starts && !text__starts_with(callee, *starts))
		starts++;
	return *starts;
}

/* Whether the rest of @il releases a semaphore that it loads as one of @loads did. */
static bool releases(struct cursor il, const struct instruction loads[RECEIVER_REACH],
		     const struct metadata *metadata)
{
	for (struct instruction receiver = { 0 }, next; cursor__left(&il);) {
		next = read_instruction(&il);
		for (size_t i = 0; i < RECEIVER_REACH; i++)
			if (receiver.code && !memcmp(&receiver, &loads[i], sizeof(receiver)) &&
			    calls_any(metadata, next, gives))
				return true;
		if (next.code < OP_LDC_0 || next.code > OP_LDC)
			receiver = next;
	}
	return false;
}

bool il_code__takes_permit(struct cursor il, uint32_t offset, uint32_t end,
			   const struct metadata *metadata)
{
	struct instruction before[RECEIVER_REACH] = { 0 };
	uint32_t from = end ? offset : offset - MIN(offset, AWAIT_REACH);

	for (size_t count = 0; cursor__left(&il) && il.at < (end ?: offset); count++) {
		bool is_within = il.at >= from;
		struct instruction next = read_instruction(&il);

		if (is_within && calls_any(metadata, next, takes))
			return releases(il, before, metadata);
		before[count % RECEIVER_REACH] = next;
	}
	return false;
}

static bool loads(struct instruction instruction, int32_t number)
{
	if (instruction.code >= OP_LDC_0 && instruction.code <= OP_LDC_8)
		return (int32_t)(instruction.code - OP_LDC_0) == number;
	if (instruction.code == OP_LDC_S)
		return (int8_t)instruction.operand == number;
	return instruction.code == OP_LDC && (int32_t)instruction.operand == number;
}

/* The compiler writes "this.<>1__state = local = N". */
static bool stores_state(struct cursor il)
{
	uint32_t code;

	if (read_instruction(&il).code != OP_DUP)
		return false;
	code = read_instruction(&il).code;
	return ((code >= OP_STLOC_0 && code <= OP_STLOC_3) || code == OP_STLOC_S) &&
	       read_instruction(&il).code == OP_STFLD;
}

bool il_code__find_await(struct cursor il, int32_t state, uint32_t *offset)
{
	int count = 0;

	while (cursor__left(&il)) {
		size_t at = il.at;

		if (loads(read_instruction(&il), state) && stores_state(il)) {
			*offset = at;
			count++;
		}
	}
	/* The programmer may have written the like, and then it cannot be told which is meant. */
	return count == 1;
}
