#include "clr/library/async/reader.h"

void async_reader__init(struct async_reader *reader, struct clr_runtime *runtime,
			const struct walk_options *options)
{
	*reader = (struct async_reader){ runtime, options->memory, options->deadline_ns,
					 .shapes = { &reader->kinds } };
	object_reader__init(&reader->objects, &runtime->types);
	object_kinds__init(&reader->kinds, runtime);
}

struct reading {
	struct async_reader *reader;
	struct gc_epoch epoch;
	bool (*read)(void *context);
	void *context;
};

static bool begin_reading(void *context)
{
	const struct reading *reading = context;
	struct async_reader *reader = reading->reader;

	if (!reader->window || memcmp(&reader->epoch, &reading->epoch, sizeof(reader->epoch)) != 0)
		reader->window++;
	reader->epoch = reading->epoch;
	reader->readings++;
	object_reader__refresh(&reader->objects);
	return reading->read(reading->context);
}

int async_reader__between_collections(struct async_reader *reader, bool (*read)(void *context),
				      void *context)
{
	struct reading reading = { reader, .read = read, .context = context };

	return gc_heap__between_collections(&reader->runtime->gc, reader->deadline_ns,
					    &reading.epoch, begin_reading, &reading);
}

bool async_reader__read_ranges(struct async_reader *reader)
{
	return gc_heap__ranges(&reader->runtime->gc, &reader->ranges);
}

bool async_reader__is_old(const struct async_reader *reader, uint64_t address)
{
	const struct gc_range *range = gc_ranges__find(&reader->ranges, address);

	return range && !gc_space__is_young(range->space);
}

struct clr_object async_reader__try(struct async_reader *reader, uint64_t address)
{
	struct clr_query query = { reader->objects.query.types, { &reader->objects.cache.memory } };

	return clr_object__at(&query, address % sizeof(uint64_t) ? 0 : address);
}

void async_reader__references(struct async_reader *reader, struct clr_object object,
			      struct references *references)
{
	const struct object_kind *kind =
		object.type && !object.type->component_size
			? object_kinds__get(&reader->kinds, object.type->address, 0)
			: NULL;
	size_t slots = 0;

	references->count = 0;
	if (!kind)
		return;
	vec_for_each(series, &kind->desc.series) {
		uint64_t end = (uint64_t)series->offset + series->length + object.type->base_size;

		for (uint64_t at = series->offset; at < end && slots++ < REFERENCE_LIMIT;
		     at += sizeof(uint64_t)) {
			struct clr_object target = async_reader__try(
				reader, object_reader__word(&reader->objects,
							    clr_object__address(object) + at));

			if (target.type)
				references->all[references->count++] =
					(struct reference){ at, target };
		}
	}
}

struct async_site *async_reader__site(struct async_reader *reader, uint64_t key)
{
	struct async_site *site;

	set_for_each_match(site, &reader->sites_by_key, set__hash_word(key))
		if (site->key == key)
			return site;
	site = xcalloc(1, sizeof(*site));
	*site = (struct async_site){ reader->sites.count, key };
	vec__push(&reader->sites, site);
	set__add(&reader->sites_by_key, set__hash_word(key), site);
	return site;
}

const char *async_reader__keep(struct async_reader *reader, const char *text)
{
	return text ? object_kinds__intern(&reader->kinds, xstrdup(text)) : NULL;
}

const char *async_reader__type_name(struct async_reader *reader, const struct clr_type *type)
{
	struct object_kind *kind = object_kinds__get(&reader->kinds, type->address, 0);

	return kind ? object_kinds__describe(&reader->kinds, kind)->short_name : NULL;
}
