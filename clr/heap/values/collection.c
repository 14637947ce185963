#include "clr/heap/values/collection.h"

#include <inttypes.h>

#include "base/text.h"

#define VECTOR_BASE_SIZE 24
#define ARRAY_BOUNDS 16
#define LOCK_LIMIT 65536
/* A hash table's entry is in use unless its link is lower. */
#define END_OF_CHAIN (-1)

struct collection_kind {
	const char *words; /* how the type's name starts */
	bool (*open)(struct collection *, struct place_reader *, struct place);
	/* Moves on by one slot. False if that is empty. */
	bool (*step)(struct collection *, struct place_reader *, struct place *key,
		     struct place *value);
	/* Fields: of the collection, and then of its entries. */
	const char *array, *next, *key, *value;
};

static bool read_integer(struct place_reader *reader, struct place holder, const char *field,
			 int64_t *value)
{
	return place__integer(reader, place__field(reader, holder, field), value);
}

/* A collection that has never held anything may have no array. */
static bool use_array(struct collection *collection, struct place_reader *reader,
		      struct place array)
{
	collection->array = array;
	return place__is_null(array) || (place__length(reader, array, &collection->capacity) &&
					 clr_type__is_array(array.type->type));
}

static bool open_array(struct collection *collection, struct place_reader *reader,
		       struct place array)
{
	const struct clr_type *type = array.type->type;
	struct peek peek = place_reader__peek(reader);
	int64_t product = 1;
	size_t size;

	if (!use_array(collection, reader, array))
		return false;
	collection->count = collection->end = collection->capacity;
	if (type->flags & TYPE_VECTOR)
		return true;
	collection->rank = MIN((type->base_size - VECTOR_BASE_SIZE) / 8, ARRAY_RANK_LIMIT);
	size = collection->rank * sizeof(int32_t);
	peek__bytes(&peek, array.object + ARRAY_BOUNDS, collection->lengths, size);
	peek__bytes(&peek, array.object + ARRAY_BOUNDS + size, collection->lower_bounds, size);
	for (uint32_t i = 0; i < collection->rank; i++)
		peek.failed |= collection->lengths[i] < 0 ||
			       __builtin_mul_overflow(product, collection->lengths[i], &product);
	return !peek.failed && product == collection->count;
}

static bool open_list(struct collection *collection, struct place_reader *reader, struct place list)
{
	if (!read_integer(reader, list, "_size", &collection->count))
		return false;
	collection->end = collection->count;
	return use_array(collection, reader, place__field(reader, list, collection->kind->array));
}

static bool open_queue(struct collection *collection, struct place_reader *reader,
		       struct place queue)
{
	return open_list(collection, reader, queue) &&
	       read_integer(reader, queue, "_head", &collection->head) && collection->head >= 0 &&
	       collection->head <= collection->capacity;
}

static bool open_table(struct collection *collection, struct place_reader *reader,
		       struct place table)
{
	int64_t free_count;

	if (!read_integer(reader, table, "_count", &collection->end) ||
	    !read_integer(reader, table, "_freeCount", &free_count) || free_count < 0 ||
	    free_count > collection->end)
		return false;
	collection->count = collection->end - free_count;
	return use_array(collection, reader, place__field(reader, table, collection->kind->array));
}

static bool open_concurrent(struct collection *collection, struct place_reader *reader,
			    struct place dictionary)
{
	struct place tables = place__field(reader, dictionary, "_tables");
	struct collection counts = { 0 };

	if (!use_array(&counts, reader, place__field(reader, tables, "_countPerLock")) ||
	    counts.capacity > LOCK_LIMIT ||
	    !use_array(collection, reader, place__field(reader, tables, collection->kind->array)))
		return false;
	collection->end = collection->capacity;
	for (uint32_t i = 0; i < counts.capacity; i++) {
		int64_t count;

		if (!place__integer(reader, place__element(reader, counts.array, i), &count))
			return false;
		total__add(&collection->count, count);
	}
	return true;
}

static bool step_forwards(struct collection *collection, struct place_reader *reader,
			  struct place *key UNUSED, struct place *value)
{
	*value = place__element(reader, collection->array,
				(collection->head + collection->position++) % collection->capacity);
	return true;
}

static bool step_backwards(struct collection *collection, struct place_reader *reader,
			   struct place *key UNUSED, struct place *value)
{
	*value =
		place__element(reader, collection->array, collection->end - ++collection->position);
	return true;
}

static bool read_entry(const struct collection *collection, struct place_reader *reader,
		       struct place entry, struct place *key, struct place *value)
{
	if (collection->has_keys)
		*key = place__field(reader, entry, collection->kind->key);
	*value = place__field(reader, entry, collection->kind->value);
	return true;
}

static bool step_table(struct collection *collection, struct place_reader *reader,
		       struct place *key, struct place *value)
{
	struct place entry = place__element(reader, collection->array, collection->position++);
	int64_t next;

	if (!read_integer(reader, entry, collection->kind->next, &next)) {
		*key = *value = place_reader__nonsense(reader);
		return true;
	}
	return next >= END_OF_CHAIN && read_entry(collection, reader, entry, key, value);
}

/* Each bucket is a chain of nodes. From .NET 8 on, a struct wraps its head. */
static bool step_concurrent(struct collection *collection, struct place_reader *reader,
			    struct place *key, struct place *value)
{
	struct place node = collection->node;

	if (!node.object) {
		node = place__element(reader, collection->array, collection->position);
		if (node.type && !node.object)
			node = place__field(reader, node, "_node");
	}
	collection->node = place__field(reader, node, collection->kind->next);
	collection->position += !collection->node.object;
	return node.object && read_entry(collection, reader, node, key, value);
}

static const struct collection_kind array_kind = { NULL, open_array, step_forwards };

static const struct collection_kind kinds[] = {
	{ "System.Collections.Generic.List`1[", open_list, step_forwards, "_items" },
	{ "System.Collections.Generic.Queue`1[", open_queue, step_forwards, "_array" },
	{ "System.Collections.Generic.Stack`1[", open_list, step_backwards, "_array" },
	{ "System.Collections.Generic.HashSet`1[", open_table, step_table, "_entries", "Next", NULL,
	  "Value" },
	{ "System.Collections.Generic.Dictionary`2[", open_table, step_table, "_entries", "next",
	  "key", "value" },
	{ "System.Collections.Concurrent.ConcurrentDictionary`2[", open_concurrent, step_concurrent,
	  "_buckets", "_next", "_key", "_value" },
};

static struct collection recognize(struct place_reader *reader, struct named_type *type)
{
	struct named_type *ancestry[ANCESTRY_LIMIT];
	size_t count = place_reader__ancestry(reader, type, ancestry);

	if (clr_type__is_array(type->type))
		return (struct collection){ &array_kind, type };
	for (size_t i = 0; i < count; i++)
		for (const struct collection_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds);
		     kind++)
			if (text__starts_with(ancestry[i]->words, kind->words))
				return (struct collection){ kind, ancestry[i],
							    .has_keys = kind->key };
	return (struct collection){ 0 };
}

bool collection__open(struct collection *collection, struct place_reader *reader,
		      struct place place)
{
	*collection = place.object ? recognize(reader, place.type) : (struct collection){ 0 };
	if (!collection->kind)
		return false;
	/* A derived class can have fields of the same names. */
	place.type = collection->type;
	if (collection->kind->open(collection, reader, place) && collection->end >= 0 &&
	    collection->end <= collection->capacity)
		return true;
	place_reader__nonsense(reader);
	return false;
}

bool collection__next(struct collection *collection, struct place_reader *reader, struct place *key,
		      struct place *value)
{
	while (collection->position < collection->end && !place_reader__is_late(reader))
		if (collection->kind->step(collection, reader, key, value))
			return true;
	return false;
}

void collection__skip(struct collection *collection, struct place_reader *reader, int64_t count)
{
	struct place key, value;

	if (!collection->kind->next)
		collection->position = count;
	else
		while (count && collection__next(collection, reader, &key, &value))
			count--;
}

void collection__add_index(const struct collection *collection, int64_t position,
			   struct strbuf *out)
{
	int64_t stride = collection->count;
	char number[24];

	if (!collection->rank)
		strbuf__add_number(out, position);
	for (uint32_t i = 0; i < collection->rank; i++, position %= stride) {
		stride /= collection->lengths[i];
		snprintf(number, sizeof(number), "%s%" PRId64, i ? "," : "",
			 collection->lower_bounds[i] + position / stride);
		strbuf__add(out, number);
	}
}

bool collection__parse_index(const struct collection *collection, const char *text,
			     int64_t *position)
{
	uint32_t rank = MAX(collection->rank, 1);

	*position = 0;
	for (uint32_t i = 0; i < rank; i++) {
		int64_t first = collection->lower_bounds[i];
		int64_t length = collection->rank ? collection->lengths[i] : collection->count;
		char *end;
		int64_t index = strtoll(text, &end, 10);

		if (end == text || *end != (i + 1 < rank ? ',' : '\0') || index < first ||
		    index >= first + length)
			return false;
		*position = *position * length + (index - first);
		text = end + 1;
	}
	return true;
}
