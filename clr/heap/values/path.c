#include "clr/heap/values/path.h"

#include "base/text.h"
#include "base/units.h"
#include "clr/heap/values/collection.h"
#include "clr/heap/values/value.h"

#define KEY_CANDIDATES 10

/* One step. Where it cannot be taken, it returns why, as what follows the path so far. */
struct walk {
	struct place_reader *reader;
	struct place place;
	const char *step;
	struct no_match *no_match;
};

static const char *type_name(struct place place)
{
	return place.type ? place.type->short_name : "number";
}

static char *to_field(struct walk *walk)
{
	struct named_type *ancestry[ANCESTRY_LIMIT], *owner;
	const struct clr_field *found =
		place_reader__find_field(walk->reader, walk->place.type, walk->step, false, &owner);
	size_t count = place_reader__ancestry(walk->reader, walk->place.type, ancestry);

	if (found) {
		walk->place = place__of_field(walk->reader, walk->place, owner, found);
		return NULL;
	}
	while (count--)
		vec_for_each(field, &ancestry[count]->type->fields)
			if (!clr_field__is_static(field))
				vec__push(&walk->no_match->candidates,
					  clr_field__source_name(field));
	return xasprintf("(%s) has no field '%s'.%s", type_name(walk->place), walk->step,
			 walk->no_match->candidates.count ? " It has:" : "");
}

/* A key as it is printed, or NULL for one that takes more than a word. Free the result. */
static char *spell_key(struct walk *walk, struct place key)
{
	const struct value_limits limits = { .characters = (int64_t)strlen(walk->step) + 64 };
	struct value value;
	char *text = NULL;

	value__read(&value, walk->reader, key, &limits);
	if (value.kind == VALUE_STRING)
		text = xasprintf("\"%s\"%s", value.text, value.is_cut ? "..." : "");
	else if (value.kind == VALUE_CHAR)
		text = xasprintf("'%s'", value.text);
	else if (value.kind != VALUE_ABSENT)
		text = xstrdup(value.text);
	value__free(&value);
	return text;
}

/* A shell takes the quotes off a string, unless they are quoted in turn. */
static bool is_key(const char *key, const char *step)
{
	size_t length = strlen(step);

	return text__equal(key, step) || (key && *key == '"' && text__starts_with(key + 1, step) &&
					  text__equal(key + 1 + length, "\""));
}

static char *to_key(struct walk *walk, struct collection *dictionary)
{
	struct no_match *no_match = walk->no_match;
	struct place key, value;

	while (collection__next(dictionary, walk->reader, &key, &value)) {
		char *text = spell_key(walk, key);

		if (is_key(text, walk->step)) {
			free(text);
			no_match__free(no_match);
			walk->place = value;
			return NULL;
		}
		if (text && no_match->candidates.count < KEY_CANDIDATES)
			vec__push(&no_match->candidates, text);
		else
			free(text);
	}
	return xasprintf("has %s keys, and %s is not among %s.%s",
			 units__count(dictionary->count).text, walk->step,
			 walk->reader->is_late ? "those that there was time to read" : "them",
			 no_match->candidates.count ? " The first are:" : "");
}

static char *to_element(struct walk *walk)
{
	struct collection collection;
	struct place key;
	int64_t position;

	if (!collection__open(&collection, walk->reader, walk->place))
		return xasprintf("(%s) cannot be read as a collection.", type_name(walk->place));
	if (collection.has_keys)
		return to_key(walk, &collection);
	if (!collection__parse_index(&collection, walk->step, &position))
		return xasprintf("has no element [%s]: its count is %s.", walk->step,
				 units__count(collection.count).text);
	collection__skip(&collection, walk->reader, position);
	if (!collection__next(&collection, walk->reader, &key, &walk->place))
		return xasprintf("could not be read as far as [%s].", walk->step);
	return NULL;
}

static char *take_step(struct walk *walk, bool is_index)
{
	struct place held = place__unwrap(walk->reader, walk->place);
	bool was_nullable = held.type != walk->place.type;

	walk->place = held;
	if (held.absence)
		return xasprintf("has no value: %s.", held.absence);
	if (place__is_null(held))
		return xstrdup("is null.");
	if (is_index)
		return to_element(walk);
	return was_nullable && text__equal(walk->step, "Value") ? NULL : to_field(walk);
}

bool path__follow(struct place_reader *reader, const struct expression *expression, size_t first,
		  struct place *place, struct no_match *no_match)
{
	const struct expression_step *steps = expression->steps.items;

	for (size_t i = first; i < expression->steps.count; i++) {
		struct walk walk = { reader, *place, steps[i].text, no_match };
		char *failure = take_step(&walk, steps[i].is_index);

		if (failure) {
			no_match->text =
				xasprintf("%.*s %s", steps[i - 1].end, expression->text, failure);
			free(failure);
			return false;
		}
		*place = walk.place;
	}
	return true;
}
