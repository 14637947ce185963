#include "clr/aot/metadata.h"

#include "base/strbuf.h"
#include "clr/code/native_format.h"

#define SIGNATURE 0xdeaddffd
#define DEPTH_LIMIT 32
/* Records are shared, so a few of them could spell a name of any length. */
#define STEPS_FOR_A_NAME 8192
#define RANK_LIMIT 32
#define LIST_STEP_LIMIT (1 << 20) /* to get past the members of one type */

enum kind {
	KIND_ARRAY = 1,
	KIND_BY_REFERENCE = 2,
	KIND_STRING = 26,
	KIND_FUNCTION_POINTER = 37,
	KIND_GENERIC_PARAMETER = 38,
	KIND_METHOD_VARIABLE = 44,
	KIND_MODIFIED = 45,
	KIND_NAMESPACE = 47,
	KIND_NAMESPACE_REFERENCE = 48,
	KIND_POINTER = 50,
	KIND_VECTOR = 55,
	KIND_ASSEMBLY = 56,
	KIND_ASSEMBLY_REFERENCE = 57,
	KIND_TYPE = 58,
	KIND_INSTANTIATION = 60,
	KIND_TYPE_REFERENCE = 61,
	KIND_TYPE_SPECIFICATION = 62,
	KIND_TYPE_VARIABLE = 63,
};

/* One question's way through the records. Like a cursor, it fails as a whole. */
struct reader {
	const struct aot_metadata *metadata;
	size_t steps_left;
	bool failed;
	uint32_t assembly; /* the offset of the name of the one that was reached last */
};

struct type_record {
	struct aot_handle parent; /* its namespace, or the type that it is nested in */
	uint32_t name;
	struct cursor nested, methods, parameters; /* lists */
};

static int kind_bits(const struct aot_metadata *metadata)
{
	return metadata->version >= 10 ? 7 : 8;
}

struct aot_handle aot_metadata__handle(const struct aot_metadata *metadata, uint32_t token)
{
	int bits = 32 - kind_bits(metadata);

	return (struct aot_handle){ token >> bits, token & ((1u << bits) - 1) };
}

static struct cursor record_at(const struct reader *reader, uint32_t at)
{
	struct cursor record = reader->metadata->bytes;

	record.failed = !at;
	cursor__seek(&record, at);
	return record;
}

static uint32_t take(struct reader *reader, struct cursor *record)
{
	uint32_t number = native_format__unsigned(record);

	reader->failed |= record->failed || !reader->steps_left--;
	return reader->failed ? 0 : number;
}

static void skip(struct reader *reader, struct cursor *record, uint32_t numbers)
{
	while (numbers-- && !reader->failed)
		take(reader, record);
}

/* Where a field's kind is fixed, it is a bare offset instead. */
static struct aot_handle take_handle(struct reader *reader, struct cursor *record)
{
	uint32_t number = take(reader, record);
	int bits = kind_bits(reader->metadata);

	return (struct aot_handle){ number & ((1u << bits) - 1), number >> bits };
}

/* A list is a count and so many numbers. */
static struct cursor take_list(struct reader *reader, struct cursor *record)
{
	struct cursor list = *record;

	skip(reader, record, take(reader, record));
	return list;
}

static struct type_record read_type(struct reader *reader, uint32_t at)
{
	struct cursor record = record_at(reader, at);
	struct type_record type;
	uint32_t enclosing;

	skip(reader, &record, 2); /* flags, base type */
	type.parent = (struct aot_handle){ KIND_NAMESPACE, take(reader, &record) };
	type.name = take(reader, &record);
	skip(reader, &record, 2); /* size, packing */
	enclosing = take(reader, &record);
	if (enclosing)
		type.parent = (struct aot_handle){ KIND_TYPE, enclosing };
	type.nested = record;
	return type;
}

/* The lists can be long, and a name seldom needs them. */
static void find_lists(struct reader *reader, struct type_record *type)
{
	struct cursor record = type->nested;

	take_list(reader, &record);
	type->methods = take_list(reader, &record);
	for (int i = 0; i < 3; i++) /* fields, properties, events */
		take_list(reader, &record);
	type->parameters = record;
}

/* CoreCLR puts a backslash before those of the characters of a name that are in @escaped. */
static void add_string(struct reader *reader, uint32_t at, const char *escaped, struct strbuf *out)
{
	struct cursor record = record_at(reader, at);
	uint32_t length = at ? take(reader, &record) : 0;
	const char *text = at ? cursor__take(&record, length) : "";

	reader->failed |= !text;
	for (uint32_t i = 0; text && i < length && !strbuf__is_full(out); i++) {
		if (strchr(escaped, text[i]))
			strbuf__add(out, "\\");
		strbuf__add_bytes(out, text + i, 1);
	}
}

/* An assembly, a namespace or a type, after all that encloses it. False if that adds nothing. */
static bool add_path(struct reader *reader, struct aot_handle handle, int depth, struct strbuf *out)
{
	struct cursor record = record_at(reader, handle.at);
	struct type_record part;
	size_t before = out->length;

	reader->failed |= depth > DEPTH_LIMIT;
	/* A reference to a type has no parent if it only names a type parameter. */
	if (reader->failed || !handle.at)
		return false;
	switch (handle.kind) {
	case KIND_ASSEMBLY:
	case KIND_ASSEMBLY_REFERENCE:
		skip(reader, &record, 1); /* flags */
		reader->assembly = take(reader, &record);
		return false;
	case KIND_TYPE:
		part = read_type(reader, handle.at);
		break;
	case KIND_NAMESPACE:
	case KIND_NAMESPACE_REFERENCE:
	case KIND_TYPE_REFERENCE:
		part.parent = take_handle(reader, &record);
		part.name = take(reader, &record);
		break;
	default:
		reader->failed = true;
		return false;
	}
	if (add_path(reader, part.parent, depth + 1, out))
		strbuf__add(out,
			    part.parent.kind == KIND_TYPE || part.parent.kind == KIND_TYPE_REFERENCE
				    ? "+"
				    : ".");
	add_string(reader, part.name, ",[]&*+", out);
	return out->length > before;
}

static void add_type(struct reader *reader, struct aot_handle type, int depth, struct strbuf *out);

/* The types of a list. @kind is that of them all, or 0 if each says its own. */
static void add_types(struct reader *reader, struct cursor *list, enum kind kind, int depth,
		      struct strbuf *out)
{
	for (uint32_t left = take(reader, list); left-- && !reader->failed;) {
		add_type(reader,
			 kind ? (struct aot_handle){ kind, take(reader, list) }
			      : take_handle(reader, list),
			 depth + 1, out);
		strbuf__add(out, left ? "," : "");
	}
}

static uint32_t take_signed(struct reader *reader, struct cursor *record)
{
	int32_t number = native_format__signed(record);

	reader->failed |= record->failed || number < 0;
	return number;
}

static void add_signature(struct reader *reader, uint32_t at, int depth, struct strbuf *out)
{
	struct cursor record = record_at(reader, at);

	skip(reader, &record, 2); /* calling convention, number of type parameters */
	add_type(reader, take_handle(reader, &record), depth + 1, out);
	strbuf__add(out, "(");
	add_types(reader, &record, 0, depth, out);
	strbuf__add(out, ")");
}

static void add_bounds(uint32_t rank, struct strbuf *out)
{
	strbuf__add(out, "[");
	for (uint32_t i = 1; i < MIN(rank, RANK_LIMIT); i++)
		strbuf__add(out, ",");
	strbuf__add(out, "]");
}

static void add_type(struct reader *reader, struct aot_handle type, int depth, struct strbuf *out)
{
	struct cursor record = record_at(reader, type.at);

	reader->failed |= depth > DEPTH_LIMIT;
	if (reader->failed)
		return;
	switch (type.kind) {
	case KIND_MODIFIED:
		cursor__u8(&record);	  /* whether it is optional */
		skip(reader, &record, 1); /* the modifier */
		__attribute__((fallthrough));
	case KIND_TYPE_SPECIFICATION:
		add_type(reader, take_handle(reader, &record), depth + 1, out);
		break;
	case KIND_POINTER:
	case KIND_BY_REFERENCE:
		add_type(reader, take_handle(reader, &record), depth + 1, out);
		strbuf__add(out, type.kind == KIND_POINTER ? "*" : "&");
		break;
	case KIND_VECTOR:
	case KIND_ARRAY:
		add_type(reader, take_handle(reader, &record), depth + 1, out);
		add_bounds(type.kind == KIND_ARRAY ? take_signed(reader, &record) : 1, out);
		break;
	case KIND_INSTANTIATION:
		add_type(reader, take_handle(reader, &record), depth + 1, out);
		strbuf__add(out, "[");
		add_types(reader, &record, 0, depth, out);
		strbuf__add(out, "]");
		break;
	case KIND_TYPE_VARIABLE:
	case KIND_METHOD_VARIABLE:
		strbuf__add(out, type.kind == KIND_TYPE_VARIABLE ? "!" : "!!");
		strbuf__add_number(out, take_signed(reader, &record));
		break;
	case KIND_FUNCTION_POINTER:
		strbuf__add(out, "method ");
		add_signature(reader, take(reader, &record), depth, out);
		break;
	case KIND_GENERIC_PARAMETER:
		skip(reader, &record, 3); /* number, flags, kind */
		add_string(reader, take(reader, &record), "", out);
		break;
	case KIND_STRING: /* a type parameter, of which only the name was kept */
		add_string(reader, type.at, "", out);
		break;
	default:
		add_path(reader, type, depth, out);
	}
}

static void add_owner(struct reader *reader, struct aot_handle owner, struct strbuf *out)
{
	struct reader lists = { reader->metadata, LIST_STEP_LIMIT };
	struct type_record type;

	add_type(reader, owner, 0, out);
	if (owner.kind != KIND_TYPE || reader->failed || !strchr(out->text, '`'))
		return;
	type = read_type(&lists, owner.at);
	find_lists(&lists, &type);
	strbuf__add(out, "[");
	add_types(reader, &type.parameters, KIND_GENERIC_PARAMETER, 0, out);
	strbuf__add(out, "]");
}

bool aot_metadata__describe(const struct aot_metadata *metadata, const struct aot_method *method,
			    struct method_text *text)
{
	struct strbuf assembly = strbuf__over(text->assembly, sizeof(text->assembly));
	struct strbuf type = strbuf__over(text->type, sizeof(text->type));
	struct strbuf name = strbuf__over(text->name, sizeof(text->name));
	struct strbuf signature = strbuf__over(text->signature, sizeof(text->signature));
	struct reader reader = { metadata, STEPS_FOR_A_NAME };

	add_owner(&reader, method->owner, &type);
	add_string(&reader, reader.assembly, "", &assembly);
	add_string(&reader, method->name, "", &name);
	add_signature(&reader, method->signature, 0, &signature);
	return !reader.failed && type.length && name.length;
}

struct aot_method aot_metadata__method(const struct aot_metadata *metadata, uint32_t at)
{
	struct reader reader = { metadata, STEPS_FOR_A_NAME };
	struct cursor record = record_at(&reader, at);
	struct aot_method method = { 0 };

	skip(&reader, &record, 2); /* two kinds of flags */
	method.name = take(&reader, &record);
	method.signature = take(&reader, &record);
	return method;
}

struct tour {
	struct reader reader;
	aot_member_fn visit;
	void *context;
};

static void tour_types(struct tour *tour, struct cursor *list, int depth)
{
	struct reader *reader = &tour->reader;

	reader->failed |= depth > DEPTH_LIMIT;
	for (uint32_t left = take(reader, list); left-- && !reader->failed;) {
		struct aot_handle handle = { KIND_TYPE, take(reader, list) };
		struct type_record type = read_type(reader, handle.at);
		uint32_t methods;

		find_lists(reader, &type);
		methods = take(reader, &type.parameters) ? take(reader, &type.methods) : 0;
		while (methods-- && !reader->failed)
			tour->visit(tour->context, handle, take(reader, &type.methods));
		tour_types(tour, &type.nested, depth + 1);
	}
}

static void tour_namespace(struct tour *tour, uint32_t at, int depth)
{
	struct reader *reader = &tour->reader;
	struct cursor record = record_at(reader, at);

	reader->failed |= depth > DEPTH_LIMIT;
	skip(reader, &record, 2); /* parent, name */
	tour_types(tour, &record, depth);
	take_list(reader, &record); /* forwarded types */
	for (uint32_t left = take(reader, &record); left-- && !reader->failed;)
		tour_namespace(tour, take(reader, &record), depth + 1);
}

static struct cursor list_assemblies(struct reader *reader)
{
	struct cursor header = reader->metadata->bytes;

	reader->failed |= cursor__u32(&header) != SIGNATURE;
	return header;
}

void aot_metadata__each_method_of_generics(const struct aot_metadata *metadata, aot_member_fn visit,
					   void *context)
{
	/* No number is read more than twice. */
	struct tour tour = { { metadata, 2 * metadata->bytes.size }, visit, context };
	struct reader *reader = &tour.reader;
	struct cursor list = list_assemblies(reader);

	for (uint32_t left = take(reader, &list); left-- && !reader->failed;) {
		struct cursor record = record_at(reader, take(reader, &list));

		skip(reader, &record, 7); /* flags, name, hash algorithm, version */
		cursor__take(&record, take(reader, &record)); /* public key */
		skip(reader, &record, 1);		      /* culture */
		tour_namespace(&tour, take(reader, &record), 0);
	}
}

bool aot_metadata__assembly(const struct aot_metadata *metadata, uint32_t index, char *name,
			    size_t size)
{
	struct reader reader = { metadata, STEPS_FOR_A_NAME };
	struct cursor list = list_assemblies(&reader);
	struct strbuf out = strbuf__over(name, size);

	if (index >= take(&reader, &list))
		return false;
	skip(&reader, &list, index);
	add_path(&reader, (struct aot_handle){ KIND_ASSEMBLY, take(&reader, &list) }, 0, &out);
	add_string(&reader, reader.assembly, "", &out);
	return !reader.failed;
}
