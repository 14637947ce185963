#include "clr/code/entry_points.h"

#include "base/vec.h"
#include "clr/code/native_format.h"

#define ENTRY_LIMIT (2u << 20)

enum instance_flags {
	INSTANCE_METHOD_ARGUMENTS = 0x04,
	INSTANCE_SLOT = 0x08,
	INSTANCE_MEMBER_REF = 0x10,
	INSTANCE_CONSTRAINED = 0x20,
	INSTANCE_OWNER = 0x40,
	INSTANCE_OTHER_MODULE = 0x80,
};

struct builder {
	VEC(struct entry_point) entries;
	size_t limit;
};

/* An honest table spends bytes on each entry; one whose parts overlap could claim many more. */
static struct builder builder__for(struct cursor section)
{
	return (struct builder){ .limit = MIN(section.size, ENTRY_LIMIT) };
}

static void builder__add(struct builder *builder, struct cursor entry, uint32_t method)
{
	uint32_t value = native_format__unsigned(&entry);
	bool has_fixups = value & 1;

	if (!entry.failed && builder->entries.count < builder->limit)
		vec__push(&builder->entries,
			  (struct entry_point){ value >> (has_fixups ? 2 : 1), method });
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry_point *a = left, *b = right;

	return (a->function > b->function) - (a->function < b->function);
}

static struct entry_points *builder__finish(struct builder *builder)
{
	size_t size = builder->entries.count * sizeof(struct entry_point);
	struct entry_points *entries = xcalloc(1, sizeof(*entries) + size);

	vec__sort(&builder->entries, compare_entries);
	entries->count = builder->entries.count;
	if (size)
		memcpy(entries->items, builder->entries.items, size);
	vec__free(&builder->entries);
	return entries;
}

static void read_tree(struct builder *builder, struct cursor node, uint32_t bit, uint32_t index)
{
	struct cursor right = node;
	uint32_t value;

	if (!bit) {
		builder__add(builder, node, index + 1);
		return;
	}
	value = native_format__unsigned(&node);
	if (value & 1)
		read_tree(builder, node, bit >> 1, index);
	if (value & 2) {
		cursor__seek(&right, right.at + (value >> 2));
		read_tree(builder, right, bit >> 1, index | bit);
	}
	if (!(value & 3) && value >> 2 < NATIVE_ARRAY_BLOCK)
		builder__add(builder, node,
			     index / NATIVE_ARRAY_BLOCK * NATIVE_ARRAY_BLOCK + (value >> 2) + 1);
}

void *entry_points__parse_methods(struct cursor section)
{
	struct builder builder = builder__for(section);
	uint32_t header = native_format__unsigned(&section), count = MIN(header >> 2, ENTRY_LIMIT);
	size_t blocks_at = section.at;

	for (uint32_t index = 0; index < count && !section.failed; index += NATIVE_ARRAY_BLOCK) {
		uint32_t offset = cursor__uint(&section, 1 << (header & 3));
		struct cursor block = section;

		cursor__seek(&block, blocks_at + offset);
		read_tree(&builder, block, NATIVE_ARRAY_BLOCK / 2, index);
	}
	return builder__finish(&builder);
}

static void read_owner(struct signature *signature, char *type, size_t size)
{
	struct strbuf out = strbuf__over(type, size);

	signature__add_type(signature, &out);
}

/* Leaves @owner at the method's type, or failed if the signature gives none. */
static struct method_row read_instance(struct signature *signature, struct signature *owner)
{
	uint32_t flags = metadata__read_number(&signature->bytes), row, count;
	const struct metadata *module;

	if (flags & INSTANCE_OTHER_MODULE) {
		uint32_t index = metadata__read_number(&signature->bytes);

		if (signature->modules)
			signature->metadata = signature->modules->find(signature->modules, index);
	}
	*owner = *signature;
	owner->bytes.failed |= !(flags & INSTANCE_OWNER);
	module = signature->metadata;
	if (flags & INSTANCE_OWNER) {
		/* A MethodDef is in the module of its type. */
		if (!(flags & (INSTANCE_MEMBER_REF | INSTANCE_OTHER_MODULE)))
			module = signature__next_module(signature);
		signature__add_type(signature, NULL);
	}
	row = metadata__read_number(&signature->bytes);
	count = flags & INSTANCE_METHOD_ARGUMENTS ? metadata__read_number(&signature->bytes) : 0;
	for (count += !!(flags & INSTANCE_CONSTRAINED); count && !signature->bytes.failed; count--)
		signature__add_type(signature, NULL);

	return (struct method_row){ module,
				    flags & INSTANCE_MEMBER_REF ? TABLE_MEMBER_REF
								: TABLE_METHOD_DEF,
				    signature->bytes.failed || flags & INSTANCE_SLOT ? 0 : row };
}

struct method_row entry_points__instance_row(struct signature *signature)
{
	struct signature owner;

	return read_instance(signature, &owner);
}

bool entry_points__describe_instance(struct signature *signature, struct method_text *method)
{
	struct signature owner;
	struct method_row row = read_instance(signature, &owner);

	if (!signature__describe_method(row.metadata, row.table, row.row, method))
		return false;
	if (!owner.bytes.failed)
		read_owner(&owner, method->type, sizeof(method->type));
	return true;
}

/* A hash table. Its buckets lie end to end, so they are read as one list. */
void *entry_points__parse_instances(struct cursor section)
{
	struct builder builder = builder__for(section);
	uint8_t header = cursor__u8(&section);
	size_t width = 1 << (header & 3), buckets = (size_t)1 << MIN(header >> 2, 31);
	uint64_t first = 1 + (uint64_t)(uint32_t)cursor__uint(&section, width), end;
	/* Signatures do not overlap either. */
	size_t budget = section.size;

	cursor__seek(&section, 1 + buckets * width);
	end = 1 + (uint64_t)(uint32_t)cursor__uint(&section, width);
	for (cursor__seek(&section, first); section.at < end && !section.failed && budget;) {
		struct signature signature = { .bytes = section };
		uint64_t at = section.at + 1;

		cursor__u8(&section); /* part of the hash */
		at += native_format__signed(&section);
		cursor__seek(&signature.bytes, at);
		entry_points__instance_row(&signature);
		builder__add(&builder, signature.bytes, at);
		budget -= MIN(budget, signature.bytes.at > at ? signature.bytes.at - at : 1);
	}
	return builder__finish(&builder);
}

const struct entry_point *entry_points__find(const struct entry_points *entries, uint32_t function)
{
	size_t low = 0, high = entries->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (entries->items[middle].function <= function)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &entries->items[low - 1] : NULL;
}
