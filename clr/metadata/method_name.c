#include "clr/metadata/method_name.h"

#include <stdlib.h>

#include "base/text.h"
#include "clr/metadata/type_text.h"

#define OWNER_PART_LIMIT 32

/* The type that declares a method. */
struct owner {
	struct name_part parts[OWNER_PART_LIMIT];
	size_t count;
	size_t namespaces; /* the parts before the outermost type */
	size_t written;	   /* the parts before the first that the compiler made up */
	size_t arguments_used;
};

static void read_owner(struct owner *owner, struct type_text *text)
{
	struct name_part part;

	do {
		part = type_text__name_part(text);
		if (owner->written == owner->count &&
		    source_name__origin(part.name) == TYPE_WRITTEN)
			owner->written++;
		owner->parts[owner->count++] = part;
		if (!part.last && text->at[-1] == '.')
			owner->namespaces = owner->count;
	} while (!part.last && owner->count < OWNER_PART_LIMIT);

	if (type_text__at_bounds(text))
		return;
	for (bool more = type_text__accept(text, "[");
	     more && text->argument_count < TYPE_ARGUMENT_LIMIT;
	     more = type_text__accept(text, ",")) {
		text->arguments[text->argument_count++] = text->at;
		type_text__convert(text, NULL);
	}
	type_text__accept(text, "]");
}

/* The runtime lists the arguments of nested types together; each part takes as many as its own. */
static void add_arguments(struct owner *owner, const struct type_text *text, size_t count,
			  struct strbuf *out)
{
	count = MIN(count, text->argument_count - owner->arguments_used);
	for (size_t i = 0; i < count; i++) {
		strbuf__add(out, i ? ", " : "<");
		type_text__add_argument(text, owner->arguments_used++, out);
	}
	strbuf__add(out, count ? ">" : "");
}

/* Perf maps and events tell that a method is generic only by what its signature mentions. */
static uint32_t method_arity(const char *signature)
{
	uint32_t arity = 0;

	for (const char *at = signature; (at = strstr(at, "!!")); at += 2) {
		unsigned long index = strtoul(at + 2, NULL, 10);

		if (index < TYPE_ARGUMENT_LIMIT)
			arity = MAX(arity, index + 1);
	}
	return arity;
}

static void add_parameters(struct type_text *text, const char *signature, struct strbuf *out)
{
	text->method_arity = method_arity(signature);
	for (uint32_t i = 0; i < text->method_arity; i++) {
		strbuf__add(out, i ? ", " : "<");
		type_text__add_method_argument(text, i, out);
	}
	strbuf__add(out, text->method_arity ? ">(" : "(");

	text->at = signature;
	type_text__convert(text, NULL);
	text->at += strspn(text->at, " ");
	if (type_text__accept(text, "("))
		type_text__convert_list(text, ')', out);
	else
		strbuf__add(out, "...");
	strbuf__add(out, ")");
}

static void add_method(const char *type, const char *name, const char *signature,
		       struct strbuf *out)
{
	struct span method = { name, strlen(name) };
	struct type_text text = { .at = type };
	struct owner owner = { 0 };
	struct span innermost;

	read_owner(&owner, &text);
	for (size_t i = 0; i < owner.written; i++) {
		source_name__add_type(out, owner.parts[i].name);
		add_arguments(&owner, &text, owner.parts[i].arity, out);
		strbuf__add(out, ".");
	}

	innermost = owner.parts[owner.count - 1].name;
	if (source_name__origin(innermost) == TYPE_STATE_MACHINE) {
		source_name__add_type(out, innermost);
		add_arguments(&owner, &text, SIZE_MAX, out);
		if (text__equal(name, "MoveNext")) {
			strbuf__add(out, "(...)");
			return;
		}
		strbuf__add(out, "{state}.");
	} else if (owner.written < owner.count && !source_name__bracketed(method)) {
		source_name__add_type(out, innermost);
		strbuf__add(out, ".");
	}
	source_name__add_method(out, method);
	add_arguments(&owner, &text, SIZE_MAX, out);
	add_parameters(&text, signature, out);
}

char *method_name__spell(const char *type, const char *name, const char *signature, char *out,
			 size_t size)
{
	struct strbuf spelling = strbuf__over(out, size);

	/* An event has only addresses for the parameter types of a dynamic method. */
	if (!*type || text__equal(type, DYNAMIC_TYPE)) {
		strbuf__add(&spelling, name);
		strbuf__add(&spelling, "(...)");
	} else {
		add_method(type, name, signature, &spelling);
	}
	return out;
}

char *type_name__spell(const char *type, bool with_namespace, char *out, size_t size)
{
	struct strbuf spelling = strbuf__over(out, size);
	struct type_text text = { .at = type };
	struct owner owner = { 0 };

	read_owner(&owner, &text);
	for (size_t i = with_namespace ? 0 : owner.namespaces; i < owner.count; i++) {
		source_name__add_type(&spelling, owner.parts[i].name);
		add_arguments(&owner, &text, i + 1 < owner.count ? owner.parts[i].arity : SIZE_MAX,
			      &spelling);
		strbuf__add(&spelling, i + 1 < owner.count ? "." : "");
	}
	strbuf__add(&spelling, text.at);
	return out;
}

char *method_load__name(const struct method_load *load, char *out, size_t size)
{
	return method_name__spell(load->type ?: "", load->name ?: "", load->signature ?: "", out,
				  size);
}

void method_text__clear(struct method_text *method)
{
	method->assembly[0] = method->type[0] = method->name[0] = method->signature[0] = '\0';
}

static const char *parse_tier(const char *suffix)
{
	static const char *const tiers[][2] = {
		{ "[QuickJitted]", "tier0" },
		{ "[InstrumentedTier]", "tier0_instrumented" },
		{ "[OptimizedTier1]", "tier1" },
		{ "[OptimizedTier1OSR]", "tier1_osr" },
		{ "[InstrumentedTierOptimized]", "tier1_instrumented" },
		{ "[Optimized]", "full_opts" },
		{ "[MinOptJitted]", "min_opts" },
		{ "[PreJIT]", "ready_to_run" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
		if (text__equal(suffix, tiers[i][0]))
			return tiers[i][1];
	}
	return NULL;
}

/* The " [Assembly] " after the return type, which may itself hold "class [Assembly]Name". */
static const char *find_assembly(const char *line, const char **end)
{
	for (const char *at = line; (at = strstr(at, " [")) && (*end = strchr(at, ']'));
	     at = *end) {
		if ((*end)[1] == ' ')
			return at;
	}
	return NULL;
}

static void copy(char *to, size_t size, const char *start, const char *end)
{
	struct strbuf out = strbuf__over(to, size);

	strbuf__add_bytes(&out, start, end - start);
}

bool method_text__parse(struct method_text *method, const char *line, const char **tier)
{
	const char *assembly_end, *assembly = find_assembly(line, &assembly_end);
	const char *colons = assembly ? strstr(assembly_end + 2, "::") : NULL;
	const char *open = colons ? strchr(colons, '(') : NULL;
	const char *close = open ? strrchr(open, ')') : NULL;
	struct strbuf signature = strbuf__over(method->signature, sizeof(method->signature));

	if (!close)
		return false;
	copy(method->assembly, sizeof(method->assembly), assembly + 2, assembly_end);
	copy(method->type, sizeof(method->type), assembly_end + 2, colons);
	copy(method->name, sizeof(method->name), colons + 2, open);
	strbuf__add_bytes(&signature, line, assembly - line);
	strbuf__add_bytes(&signature, open, close + 1 - open);
	*tier = parse_tier(close + 1);
	return true;
}
