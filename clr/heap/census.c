#include "clr/heap/census.h"

/* What the GC gives a thread at a time, of which the last bytes stay empty. */
#define CONTEXT_SIZE 8192
#define SMALLEST_OBJECT 24
#define RECENT_TYPES 64

void census__add(struct census *census, const struct clr_type *type, uint64_t bytes)
{
	struct census_row *rows = census->rows.items;

	census->bytes += bytes;
	for (size_t i = 0; i < census->rows.count; i++) {
		if (rows[i].type != type)
			continue;
		rows[i].bytes += bytes;
		/* Frequent types move to the front. */
		if (i) {
			struct census_row row = rows[i];

			rows[i] = rows[i / 2];
			rows[i / 2] = row;
		}
		return;
	}
	vec__push(&census->rows, (struct census_row){ type, bytes });
}

/*
 * Another thread has yet to fill @empty bytes of its context. Left out, they would count against
 * threads that allocate slowly, so they are taken to be like the objects that it holds so far.
 */
static void add_rest_of_context(struct census *census, const struct census *objects, uint64_t empty)
{
	size_t first = objects->rows.count;
	uint64_t filled = 0;

	while (first && filled + empty < CONTEXT_SIZE - SMALLEST_OBJECT)
		filled += objects->rows.items[--first].bytes;
	for (size_t i = first; filled <= CONTEXT_SIZE && i < objects->rows.count; i++)
		census__add(census, objects->rows.items[i].type,
			    objects->rows.items[i].bytes * empty / filled);
}

static uint64_t word_at(const struct cursor *copy, size_t at)
{
	struct cursor word = cursor__slice(copy, at, sizeof(uint64_t));

	return cursor__u64(&word);
}

/* The header before the next object may hold a hash code or a lock, in its upper half. */
static size_t skip_empty(const struct cursor *copy, size_t at)
{
	while (at < copy->size && !(uint32_t)word_at(copy, at))
		at += sizeof(uint64_t);
	return at;
}

bool census__add_objects(struct census *census, struct clr_types *types, struct cursor copy)
{
	const struct clr_type *recent[RECENT_TYPES] = { 0 };
	struct census objects = { 0 }; /* one row each, since the last empty stretch */
	size_t at = 0;

	while (at < copy.size) {
		uint64_t address = word_at(&copy, at) & OBJECT_TYPE_MASK, size;
		const struct clr_type **type = &recent[address / sizeof(uint64_t) % RECENT_TYPES];

		if (!(uint32_t)word_at(&copy, at)) {
			size = skip_empty(&copy, at) - at;
			if (size > SMALLEST_OBJECT)
				add_rest_of_context(census, &objects, size - SMALLEST_OBJECT);
			objects.rows.count = 0;
			at += size;
			continue;
		}
		if (!*type || (*type)->address != address)
			*type = clr_types__get(types, address);
		size = *type ? clr_type__object_size(*type, word_at(&copy, at + OBJECT_LENGTH)) : 0;
		if (size < SMALLEST_OBJECT)
			break;
		at += size;
		if (*type == types->free_space)
			continue;
		census__add(census, *type, size);
		vec__push(&objects.rows, (struct census_row){ *type, size });
	}
	vec__free(&objects.rows);
	return at == copy.size;
}
