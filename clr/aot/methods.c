#include "clr/aot/methods.h"

#include <ctype.h>

#include "base/strbuf.h"
#include "base/text.h"
#include "base/vec.h"
#include "clr/aot/metadata.h"
#include "clr/code/native_format.h"

#define METHOD_COUNT_LIMIT (2 << 20)
#define ASSEMBLY_LIMIT 1024
#define INVOKE_HAS_METADATA 0x04 /* always so, and no longer said, from .NET 10 on */
#define INVOKE_HAS_CODE 0x20

/* An entry of the stack-trace table gives only what differs from the one before. */
enum {
	NEW_OWNER = 1,
	NEW_NAME = 2,
	NEW_SIGNATURE = 4,
	NEW_GENERIC_SIGNATURE = 8,
};

struct entry {
	uint64_t key; /* where a method starts, unless said otherwise */
	struct aot_method method;
};

typedef VEC(struct entry) entry_list;

struct aot_methods {
	struct aot_metadata metadata;
	entry_list all;
	bool has_stack_traces;
};

/* What it takes to tell whose a method of the reflection table is. */
struct reflection {
	struct aot_methods *methods;
	const struct aot_image *image;
	struct elf_section references;
	entry_list types;	  /* by the address of a type's MethodTable */
	entry_list generic_types; /* by the offset of each of their methods' records */
};

static void add(entry_list *list, uint64_t key, struct aot_method method)
{
	if (list->count < METHOD_COUNT_LIMIT)
		vec__push(list, (struct entry){ key, method });
}

static int compare_keys(const void *left, const void *right)
{
	return COMPARE(((const struct entry *)left)->key, ((const struct entry *)right)->key);
}

static const struct entry *find(const entry_list *list, uint64_t key)
{
	return list->count ? bsearch(&(struct entry){ key }, list->items, list->count,
				     sizeof(*list->items), compare_keys)
			   : NULL;
}

static uint64_t take_relative(struct elf_section *table)
{
	uint64_t place = table->address + table->bytes.at;

	return place + (int32_t)cursor__u32(&table->bytes);
}

static void read_stack_traces(struct aot_methods *methods, struct elf_section table)
{
	struct cursor *bytes = &table.bytes;
	struct aot_method method = { 0 };

	for (uint32_t left = cursor__u32(bytes); left--;) {
		uint8_t news = cursor__u8(bytes);
		uint64_t start;

		if (news & NEW_OWNER)
			method.owner = aot_metadata__handle(&methods->metadata, cursor__u32(bytes));
		if (news & NEW_NAME)
			method.name = native_format__unsigned(bytes);
		if (news & (NEW_SIGNATURE | NEW_GENERIC_SIGNATURE))
			method.signature = native_format__unsigned(bytes);
		if (news & NEW_GENERIC_SIGNATURE) /* the names of its type parameters */
			native_format__unsigned(bytes);
		start = take_relative(&table);
		if (bytes->failed)
			break;
		if (method.owner.at) /* else it only hides a stub */
			add(&methods->all, start, method);
	}
}

/* The address that the next number of @entry is the index of. */
static uint64_t take_reference(const struct reflection *reflection, struct cursor *entry)
{
	struct elf_section table = reflection->references;
	uint64_t address;

	cursor__seek(&table.bytes, native_format__unsigned(entry) * sizeof(int32_t));
	address = take_relative(&table);
	entry->failed |= table.bytes.failed;
	return address;
}

static void note_type(void *context, struct cursor entry)
{
	struct reflection *reflection = context;
	uint64_t type = take_reference(reflection, &entry);
	struct aot_handle owner = aot_metadata__handle(&reflection->methods->metadata,
						       native_format__unsigned(&entry));

	if (!entry.failed)
		add(&reflection->types, type, (struct aot_method){ owner });
}

static void note_generic_type(void *context, struct aot_handle type, uint32_t method_at)
{
	struct reflection *reflection = context;

	add(&reflection->generic_types, method_at, (struct aot_method){ type });
}

/*
 * An instantiation's MethodTable is only unpacked as the process starts. So its method is looked
 * for in all generic types, and stays nameless if several have that record.
 */
static const struct entry *find_owner(const struct reflection *reflection, uint64_t type,
				      uint32_t method_at)
{
	const entry_list *generic = &reflection->generic_types;
	const struct entry *found = find(&reflection->types, type);

	if (found)
		return found;
	found = find(generic, method_at);
	if (!found || (found > generic->items && found[-1].key == method_at) ||
	    (found + 1 < generic->items + generic->count && found[1].key == method_at))
		return NULL;
	return found;
}

/* Reflection enters a struct's method by a stub that steps over the box's header and jumps. */
static uint64_t skip_unboxing(const struct memory *file, uint64_t start)
{
	static const uint8_t x86_64[] = { 0x48, 0x83, 0xc7, 0x08, 0xe9 }; /* add rdi, 8; jmp */
	struct peek peek = { file };
	uint64_t jump_at = start + sizeof(x86_64);

	if (!memory__holds(file, start, x86_64, sizeof(x86_64)))
		return 0;
	return jump_at + sizeof(int32_t) + (int32_t)peek__u32(&peek, jump_at);
}

static void note_invocable(void *context, struct cursor entry)
{
	struct reflection *reflection = context;
	struct aot_methods *methods = reflection->methods;
	uint32_t flags = native_format__unsigned(&entry), at = native_format__unsigned(&entry);
	uint64_t type = take_reference(reflection, &entry);
	uint64_t start = take_reference(reflection, &entry);
	const struct entry *owner = find_owner(reflection, type, at);
	struct aot_method method = aot_metadata__method(&methods->metadata, at);

	if (entry.failed || methods->all.count == METHOD_COUNT_LIMIT ||
	    !(flags & INVOKE_HAS_CODE) ||
	    (methods->metadata.version < 10 && !(flags & INVOKE_HAS_METADATA)))
		return;
	if (owner)
		method.owner = owner->method.owner;
	if (start - reflection->image->stubs < reflection->image->stubs_size)
		start = skip_unboxing(reflection->image->file, start);
	add(&methods->all, start, method);
}

static void free_table(struct cursor bytes)
{
	free((void *)bytes.data);
}

static void read_reflection(struct aot_methods *methods, const struct aot_image *image)
{
	struct reflection reflection = { methods, image, aot_image__table(image, AOT_REFERENCES) };
	struct cursor types = aot_image__table(image, AOT_TYPES).bytes;
	struct cursor invokes = aot_image__table(image, AOT_INVOKES).bytes;

	native_format__each_entry(types, note_type, &reflection);
	vec__sort(&reflection.types, compare_keys);
	aot_metadata__each_method_of_generics(&methods->metadata, note_generic_type, &reflection);
	vec__sort(&reflection.generic_types, compare_keys);
	native_format__each_entry(invokes, note_invocable, &reflection);

	vec__free(&reflection.types);
	vec__free(&reflection.generic_types);
	free_table(reflection.references.bytes);
	free_table(types);
	free_table(invokes);
}

struct aot_methods *aot_methods__read(const struct aot_image *image)
{
	struct aot_methods *methods = xcalloc(1, sizeof(*methods));
	struct elf_section traces;

	methods->metadata.version = aot_image__version(image);
	if (!methods->metadata.version)
		return methods;
	methods->metadata.bytes = aot_image__table(image, AOT_METADATA).bytes;
	traces = aot_image__table(image, AOT_STACK_TRACES);
	read_stack_traces(methods, traces);
	methods->has_stack_traces = methods->all.count > 0;
	free_table(traces.bytes);
	read_reflection(methods, image);
	vec__sort(&methods->all, compare_keys);
	return methods;
}

void aot_methods__free(struct aot_methods *methods)
{
	if (!methods)
		return;
	free_table(methods->metadata.bytes);
	vec__free(&methods->all);
	free(methods);
}

bool aot_methods__name(const struct aot_methods *methods, uint64_t start, struct aot_name *name)
{
	const struct entry *entry = find(&methods->all, start);
	struct method_text text;

	if (!entry || !aot_metadata__describe(&methods->metadata, &entry->method, &text))
		return false;
	method_name__spell(text.type, text.name, text.signature, name->method,
			   sizeof(name->method));
	snprintf(name->assembly, sizeof(name->assembly), "%s", text.assembly);
	return true;
}

bool aot_methods__is_stub(const struct aot_methods *methods, uint64_t start)
{
	return methods->has_stack_traces && !find(&methods->all, start);
}

/* How much of @symbol is @assembly as symbols spell it, and the '_' after that. */
static size_t match_assembly(const char *symbol, const char *assembly)
{
	size_t at = 0;

	if (text__starts_with(assembly, "System.Private.") && text__starts_with(symbol, "S_P_")) {
		assembly += strlen("System.Private.");
		at = strlen("S_P_");
	}
	for (; *assembly; assembly++, at++)
		if (symbol[at] != (isalnum((uint8_t)*assembly) ? *assembly : '_'))
			return 0;
	return symbol[at] == '_' ? at + 1 : 0;
}

/* The compiler's own stubs, exports and the likes of String have no assembly in their symbols. */
static bool is_class_library(const char *symbol)
{
	const char *bar = strchr(symbol, '_');

	return !bar || bar[1] == '_' || *symbol == '<' || text__starts_with(symbol, "S_P_") ||
	       text__starts_with(symbol, "Internal_") ||
	       text__starts_with(symbol, "RhExceptionHandling_");
}

/* A symbol is ASSEMBLY_NAMESPACE_TYPE__METHOD, and a generic type's name ends in its arity. */
void aot_methods__name_symbol(const struct aot_methods *methods, const char *symbol,
			      struct aot_name *name)
{
	struct strbuf out = strbuf__over(name->method, sizeof(name->method));
	char assembly[sizeof(name->assembly)];
	size_t skipped = 0, open = 0;

	name->assembly[0] = '\0';
	for (uint32_t i = 0;
	     i < ASSEMBLY_LIMIT &&
	     aot_metadata__assembly(&methods->metadata, i, assembly, sizeof(assembly));
	     i++) {
		size_t length = match_assembly(symbol, assembly);

		if (length > skipped)
			memcpy(name->assembly, assembly, sizeof(assembly));
		skipped = MAX(skipped, length);
	}
	if (!skipped && is_class_library(symbol))
		snprintf(name->assembly, sizeof(name->assembly), "System.Private.CoreLib");
	for (symbol += skipped; *symbol && (open || !text__starts_with(symbol, "__")); symbol++) {
		bool is_dot = *symbol == '_' && !open && out.length && !isdigit((uint8_t)symbol[1]);

		open += (*symbol == '<') - (open && *symbol == '>');
		strbuf__add_bytes(&out, is_dot ? "." : symbol, 1);
	}
	if (*symbol) {
		strbuf__add_bytes(&out, ".", out.length > 0);
		strbuf__add(&out, symbol + strlen("__"));
	}
	strbuf__add(&out, "(?)");
}
