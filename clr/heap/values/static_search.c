#include "clr/heap/values/static_search.h"

#include "base/text.h"
#include "clr/metadata/method_pattern.h"

struct search {
	struct place_reader *reader;
	const struct expression *expression;
	VEC(char *) prefixes; /* [i] is the first i + 1 steps, as a type's name */
	struct no_match *no_match;
};

/* Types are named as methods are. Without arguments, a generic one stands for all its instances. */
static bool is_meant(const char *name, const char *wanted)
{
	return method_pattern__match(wanted, name) >= MATCH_LOOSE;
}

/* Neither a generic type's definition nor its shared form has statics. */
static bool can_have_statics(const struct named_type *type)
{
	return !clr_type__is_array(type->type) && !strstr(type->words, UNKNOWN_TYPE) &&
	       !strstr(type->words, CANONICAL_TYPE);
}

static bool has_statics(const struct search *search, struct named_type *type)
{
	clr_types__read_fields(search->reader->index->types, type->type);
	vec_for_each(field, &type->type->fields)
		if (clr_field__is_static(field))
			return true;
	return false;
}

static char *full_name(const struct named_type *type, const struct clr_field *field)
{
	char *own = field ? clr_field__source_name(field) : NULL;
	char *name = xasprintf("%s%s%s", type->name, own ? "." : "", own ?: "");

	free(own);
	return name;
}

/* @type is what the first @steps steps name. */
static void add_match(const struct search *search, struct named_type *type, size_t steps,
		      struct static_matches *matches)
{
	struct static_match match = { type, .steps = steps };

	if (steps < search->expression->steps.count) {
		const struct expression_step *next =
			&search->expression->steps.items[match.steps++];

		match.field = place_reader__find_field(search->reader, type, next->text, true,
						       &match.type);
		if (!match.field || next->is_index)
			return;
	} else if (!has_statics(search, type)) {
		return;
	}
	vec_for_each(known, &matches->all)
		if (known->type == match.type && known->field == match.field)
			return;
	match.name = full_name(match.type, match.field);
	vec__push(&matches->all, match);
}

static void find_matches(const struct search *search, enum pattern_match likeness,
			 struct static_matches *matches)
{
	const struct type_index *index = search->reader->index;

	/* By position, since looking at a type can add its parent to the index. */
	for (size_t i = 0; i < index->all.count; i++) {
		struct named_type *type = index->all.items[i];

		for (size_t j = 0; j < search->prefixes.count && can_have_statics(type); j++)
			if (method_pattern__match(search->prefixes.items[j], type->name) ==
			    likeness)
				add_match(search, type, j + 1, matches);
	}
}

static bool explain_ambiguity(const struct search *search, const struct static_matches *matches)
{
	bool is_ambiguous = false;

	vec_for_each(match, &matches->all)
		is_ambiguous |= !text__equal(match->name, matches->all.items[0].name);
	if (!is_ambiguous)
		return false;
	search->no_match->text =
		xasprintf("'%s' is ambiguous. It could be:", search->expression->text);
	vec_for_each(match, &matches->all)
		vec__push(&search->no_match->candidates, xstrdup(match->name));
	return true;
}

static void suggest_statics(const struct search *search, struct named_type *type, const char *name)
{
	clr_types__read_fields(search->reader->index->types, type->type);
	vec_for_each(field, &type->type->fields) {
		char *own = clr_field__is_static(field) ? clr_field__source_name(field) : NULL;

		if (own && (!name || strcasecmp(own, name) == 0))
			vec__push(&search->no_match->candidates, full_name(type, field));
		free(own);
	}
}

/* The first @steps steps may name a type that is loaded, but lacks what was asked of it. */
static bool explain_loaded(const struct search *search, size_t steps)
{
	const struct expression *expression = search->expression;
	const char *wanted = search->prefixes.items[steps - 1];
	struct no_match *no_match = search->no_match;
	const char *found = NULL;

	vec_for_each(type, &search->reader->index->all) {
		if (can_have_statics(*type) && is_meant((*type)->name, wanted)) {
			found = found ? wanted : (*type)->name;
			suggest_statics(search, *type, NULL);
		}
	}
	if (found && !no_match->candidates.count)
		no_match->text = xasprintf("%s has no static fields.", found);
	else if (found)
		no_match->text = xasprintf("%s has no static field '%s'. It has:", found,
					   expression->steps.items[steps].text);
	return found;
}

/* Or one that a loaded assembly defines, but that the process has not needed. */
static bool explain_unloaded(const struct search *search, size_t steps)
{
	struct type_index *index = search->reader->index;

	vec_for_each(module, &index->modules.all) {
		const struct metadata *metadata =
			clr_modules__metadata(index->types->modules, *module);
		uint32_t rows = metadata ? metadata__rows(metadata, TABLE_TYPE_DEF) : 0;

		for (uint32_t row = 1; row <= rows; row++) {
			char words[METHOD_NAME_SIZE], name[METHOD_NAME_SIZE];
			struct strbuf out = strbuf__over(words, sizeof(words));

			metadata__add_type_name(metadata, TABLE_TYPE_DEF, row, &out);
			if (!is_meant(type_name__spell(words, true, name, sizeof(name)),
				      search->prefixes.items[steps - 1]))
				continue;
			search->no_match->text = xasprintf(
				"%s, of the assembly %s, is not loaded: no code has used it yet.",
				name, metadata__assembly_name(metadata));
			return true;
		}
	}
	return false;
}

/* Whether @name is that of @type itself, but for case and type arguments. */
static bool resembles(const struct named_type *type, const char *name)
{
	char *plain = xstrndup(name, strcspn(name, "<`"));
	bool is_alike = *plain && is_meant(type->name, plain);

	free(plain);
	return is_alike;
}

static void explain_unknown(const struct search *search)
{
	struct no_match *no_match = search->no_match;

	vec_for_each(type, &search->reader->index->all) {
		for (size_t i = 0; i < search->prefixes.count && can_have_statics(*type); i++) {
			const char *name = search->expression->steps.items[i].text;

			if (resembles(*type, name) && has_statics(search, *type))
				vec__push(&no_match->candidates, xstrdup((*type)->name));
			if (i + 1 == search->prefixes.count)
				suggest_statics(search, *type, name);
		}
	}
	no_match->text = xasprintf("'%s' names no loaded type, and no static field of one.%s",
				   search->expression->text,
				   no_match->candidates.count ? " These are like it:" : "");
}

static void explain_absence(const struct search *search)
{
	for (size_t steps = search->prefixes.count; steps; steps--)
		if (explain_loaded(search, steps) || explain_unloaded(search, steps))
			return;
	explain_unknown(search);
}

bool static_search__run(struct place_reader *reader, const struct expression *expression,
			struct static_matches *matches, struct no_match *no_match)
{
	struct search search = { reader, expression, .no_match = no_match };
	bool is_found;

	for (size_t i = 0; i < expression->steps.count && !expression->steps.items[i].is_index; i++)
		vec__push(&search.prefixes, expression__type(expression, i + 1));
	for (int likeness = MATCH_WHOLE; likeness >= MATCH_LOOSE && !matches->all.count; likeness--)
		find_matches(&search, likeness, matches);
	if (!matches->all.count)
		explain_absence(&search);
	is_found = matches->all.count && !explain_ambiguity(&search, matches);
	vec_for_each(prefix, &search.prefixes)
		free(*prefix);
	vec__free(&search.prefixes);
	return is_found;
}

void static_matches__free(struct static_matches *matches)
{
	vec_for_each(match, &matches->all)
		free(match->name);
	vec__free(&matches->all);
}
