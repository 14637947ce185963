#include "user/analyze/heap_summary.h"

#include "base/set.h"
#include "base/text.h"

#define NOTABLE_STACK_DIVISOR 20

static bool is_census(const struct heap_look *look)
{
	return look->heap->heap.count < 0;
}

static bool is_partly_read(const struct heap_event *heap)
{
	return heap->covered_bytes >= 0 && heap->covered_bytes < heap->total_bytes;
}

static bool is_part(const struct heap_look *look)
{
	const struct heap_event *heap = &look->heap->heap;

	return is_partly_read(heap) || (heap->incomplete && !is_census(look));
}

/* Of the objects that were read, garbage included. */
static int64_t object_bytes(const struct heap_event *heap)
{
	int64_t bytes = heap->bytes;

	if (heap->count < 0)
		return MAX(heap->covered_bytes - MAX(heap->free_bytes, 0), UNKNOWN);
	total__add(&bytes, heap->garbage_bytes);
	return bytes;
}

static int64_t difference(int64_t now, int64_t before)
{
	return now < 0 || before < 0 ? GROWTH_UNKNOWN : now - before;
}

/* The types of one look by name. Types of one name from several assemblies are summed. */
struct type_index {
	VEC(struct heap_type_event *) all;
	struct set by_name;
	struct heap_type_event absent; /* what is known of a type that is not listed */
};

static struct heap_type_event *find_type(const struct type_index *index, const char *name)
{
	struct heap_type_event *type;

	set_for_each_match(type, &index->by_name, set__hash(name, strlen(name)))
		if (text__equal(type->type, name))
			return type;
	return NULL;
}

static void add_type(struct type_index *index, const struct heap_type_event *type)
{
	struct heap_type_event *sum = find_type(index, type->type);

	if (sum) {
		total__add(&sum->count, type->count);
		total__add(&sum->bytes, type->bytes);
		total__add(&sum->all_count, type->all_count);
		total__add(&sum->all_bytes, type->all_bytes);
		return;
	}
	sum = xcalloc(1, sizeof(*sum));
	*sum = *type;
	vec__push(&index->all, sum);
	set__add(&index->by_name, set__hash(sum->type, strlen(sum->type)), sum);
}

/* A look leaves out its smallest types. One that is absent has no objects only if none is left. */
static struct type_index index_types(const struct heap_look *look)
{
	const struct heap_event *heap = &look->heap->heap;
	struct type_index index = { .absent = { NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN } };
	int64_t bytes = 0, all_bytes = 0;

	vec_for_each(event, &look->types) {
		add_type(&index, &(*event)->heap_type);
		total__add(&bytes, (*event)->heap_type.bytes);
		total__add(&all_bytes, (*event)->heap_type.all_bytes);
	}
	if (!is_census(look) && bytes >= heap->bytes)
		index.absent.count = index.absent.bytes = 0;
	if (object_bytes(heap) >= 0 && all_bytes >= object_bytes(heap))
		index.absent.all_count = index.absent.all_bytes = 0;
	return index;
}

static void free_index(struct type_index *index)
{
	vec_for_each(type, &index->all)
		free(*type);
	vec__free(&index->all);
	set__free(&index->by_name);
}

static void add_row(struct heap_summary *summary, const struct heap_type_event *now,
		    const struct heap_type_event *before)
{
	struct heap_type_row row = {
		*now,
		{ difference(now->count, before->count), difference(now->bytes, before->bytes),
		  difference(now->all_count, before->all_count),
		  difference(now->all_bytes, before->all_bytes) },
		summary->is_census ? now->all_count : now->count,
		summary->is_census ? now->all_bytes : now->bytes,
	};

	row.growth_count = summary->growth_has_garbage ? row.growth.all_count : row.growth.count;
	row.growth_bytes = summary->growth_has_garbage ? row.growth.all_bytes : row.growth.bytes;
	vec__push(&summary->types, row);
	if (heap_type_row__has_changed(&row))
		vec__push(&summary->changed_types, row);
}

static int largest_first(const void *left, const void *right)
{
	const struct heap_type_row *a = left, *b = right;

	return COMPARE(b->bytes, a->bytes) ?: strcmp(a->now.type, b->now.type);
}

static int most_growth_first(const void *left, const void *right)
{
	const struct heap_type_row *a = left, *b = right;

	return COMPARE(b->growth_bytes, a->growth_bytes) ?: largest_first(a, b);
}

static void list_types(struct heap_summary *summary)
{
	struct type_index now = index_types(summary->look);
	struct type_index before = { .absent = { NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN } };
	int64_t absent_bytes =
		summary->growth_has_garbage ? now.absent.all_bytes : now.absent.bytes;

	if (summary->before)
		before = index_types(summary->before);
	vec_for_each(type, &now.all)
		add_row(summary, *type, find_type(&before, (*type)->type) ?: &before.absent);
	vec_for_each(type, &before.all) {
		now.absent.type = (*type)->type;
		if (absent_bytes == 0 && !find_type(&now, (*type)->type))
			add_row(summary, &now.absent, *type);
	}
	vec__sort(&summary->types, largest_first);
	vec__sort(&summary->changed_types, most_growth_first);
	free_index(&now);
	free_index(&before);
}

#define warn(summary, ...) vec__push(&(summary)->warnings, xasprintf(__VA_ARGS__))

/* Rounded down, so that a part never reads 100%. */
static double percent_covered(const struct heap_event *heap)
{
	return (double)(int64_t)(1000.0 * (double)heap->covered_bytes / (double)heap->total_bytes) /
	       10;
}

static void warn_of_look(struct heap_summary *summary, const struct heap_look *look,
			 const char *name)
{
	const struct heap_event *heap = &look->heap->heap;

	if (is_census(look))
		warn(summary, "%s is only a census, with garbage counted and no holders: %s.", name,
		     heap->incomplete ?: "references were not followed");
	else if (heap->incomplete)
		warn(summary, "%s is incomplete: %s.", name, heap->incomplete);
	if (is_partly_read(heap))
		warn(summary, "%s covers %s of %s (%.1f%%), and its figures are of that part.",
		     name, units__bytes(heap->covered_bytes).text,
		     units__bytes(heap->total_bytes).text, percent_covered(heap));
}

/* Every busy process has some, so both looks share one line. The garbage bounds the error. */
static void warn_of_changed_references(struct heap_summary *summary)
{
	const struct heap_look *looks[] = { summary->look, summary->before };
	int64_t count = 0, bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(looks) && looks[i]; i++) {
		const struct heap_event *heap = &looks[i]->heap->heap;

		/* In a part, references also dangle because they lead to what was not read. */
		if (heap->dangling_references > 0 && !is_part(looks[i])) {
			total__add(&count, heap->dangling_references);
			bytes = MAX(bytes, heap->garbage_bytes);
		}
	}
	if (count)
		warn(summary,
		     "%s of the references changed while they were read. What only they held "
		     "counts "
		     "as garbage, so %s can be off by up to %s.",
		     units__count(count).text, summary->before ? "sizes and growth" : "sizes",
		     units__bytes(bytes).text);
}

/* A few small objects are always held so, and change no answer. */
static void warn_of_stacks(struct heap_summary *summary)
{
	int64_t bytes = 0;

	vec_for_each(event, &summary->look->nodes) {
		const struct heap_node_event *node = &(*event)->heap_node;
		const char *root = node->parent ? node->via : node->label;

		if (root && text__starts_with(root, HEAP_STACK_ROOT))
			total__add(&bytes, node->retained_bytes);
	}
	if (bytes > MAX(summary->look->heap->heap.bytes, 0) / NOTABLE_STACK_DIVISOR)
		warn(summary,
		     "%s is held only by threads' stacks. A stale word there looks like a "
		     "reference, so "
		     "some of that may be garbage.",
		     units__bytes(bytes).text);
}

static void warn_of_growth(struct heap_summary *summary)
{
	size_t unknown = 0;

	warn_of_look(summary, summary->before, "The earlier look");
	if (is_part(summary->look) || is_part(summary->before))
		warn(summary, "Growth is uncertain: what one look missed and the other saw shows "
			      "as a change.");
	if (!summary->compares_holders && !summary->growth_has_garbage)
		warn(summary,
		     "Holders are not compared: the looks were taken for different types.");
	vec_for_each(row, &summary->types)
		unknown += row->growth_bytes == GROWTH_UNKNOWN;
	if (unknown)
		warn(summary,
		     "Growth is unknown for %zu of the types: the earlier look kept only its "
		     "largest.",
		     unknown);
}

struct heap_summary heap_summary__make(const struct heap_look *look, const struct heap_look *before,
				       size_t holder_limit)
{
	const struct heap_event *now = &look->heap->heap;
	struct heap_summary summary = {
		.look = look,
		.before = before,
		.is_census = is_census(look),
		.growth_has_garbage = is_census(look) || (before && is_census(before)),
		.growth = { GROWTH_UNKNOWN, GROWTH_UNKNOWN, GROWTH_UNKNOWN, GROWTH_UNKNOWN },
		.largest = heap_holders__find(look, NULL, holder_limit),
	};

	list_types(&summary);
	warn_of_look(&summary, look, "This look");
	warn_of_changed_references(&summary);
	warn_of_stacks(&summary);
	if (!before)
		return summary;

	summary.growth.count = difference(now->count, before->heap->heap.count);
	summary.growth.bytes = difference(now->bytes, before->heap->heap.bytes);
	summary.growth.all_bytes = difference(object_bytes(now), object_bytes(&before->heap->heap));
	summary.compares_holders = !summary.growth_has_garbage &&
				   text__equal(now->only_type, before->heap->heap.only_type);
	if (summary.compares_holders)
		summary.growing = heap_holders__find(look, before, holder_limit);
	warn_of_growth(&summary);
	return summary;
}

void heap_summary__free(struct heap_summary *summary)
{
	heap_holders__free(&summary->largest);
	heap_holders__free(&summary->growing);
	vec__free(&summary->types);
	vec__free(&summary->changed_types);
	vec_for_each(warning, &summary->warnings)
		free(*warning);
	vec__free(&summary->warnings);
}

char *heap_summary__headline(const struct heap_summary *summary)
{
	const struct heap_event *heap = &summary->look->heap->heap;
	const char *part =
		is_part(summary->look) || heap->dangling_references > 0 ? "at least " : "";

	if (summary->is_census)
		return xasprintf("%s%s of objects, garbage included, %s free", part,
				 units__bytes(object_bytes(heap)).text,
				 units__bytes(heap->free_bytes).text);
	return xasprintf("%s%s reachable in %s objects, %s of garbage, %s free", part,
			 units__bytes(heap->bytes).text, units__count(heap->count).text,
			 units__bytes(heap->garbage_bytes).text,
			 units__bytes(heap->free_bytes).text);
}

char *heap_summary__growth_headline(const struct heap_summary *summary)
{
	if (summary->growth_has_garbage)
		return xasprintf("%s, garbage included",
				 heap_growth__bytes(summary->growth.all_bytes).text);
	return xasprintf("%s and %s objects reachable",
			 heap_growth__bytes(summary->growth.bytes).text,
			 heap_growth__count(summary->growth.count).text);
}

static struct short_text with_sign(int64_t growth, struct short_text (*format)(int64_t))
{
	struct short_text out = { "?" };

	if (growth != GROWTH_UNKNOWN)
		snprintf(out.text, sizeof(out.text), "%s%.38s",
			 growth ? (growth > 0 ? "+" : "-") : "", format(llabs(growth)).text);
	return out;
}

struct short_text heap_growth__bytes(int64_t bytes)
{
	return with_sign(bytes, units__bytes);
}

struct short_text heap_growth__count(int64_t count)
{
	return with_sign(count, units__count);
}

void heap_growth__json(struct json *json, const char *key, int64_t growth)
{
	if (growth == GROWTH_UNKNOWN)
		json__null(json, key);
	else
		json__int(json, key, growth);
}
