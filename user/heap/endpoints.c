#include "user/heap/endpoints.h"

#include <errno.h>

#include "clr/library/async/reader.h"
#include "clr/library/kestrel.h"
#include "clr/walk/search.h"
#include "user/heap/reader.h"
#include "user/model/event_wire.h"
#include "user/model/tally.h"

#define ENDPOINT_LIMIT 50000
#define METHOD_SIZE 32

struct listing {
	struct async_reader reader;
	struct heap_search old, young;
	struct tally routes; /* with their methods as details */
	/* An app builds its endpoints one by one during its first request, and then a matcher. */
	bool has_matcher;
};

static bool is_endpoint(void *context, const struct object_kind *kind)
{
	struct listing *listing = context;
	enum async_role role = async_shapes__of(&listing->reader.shapes, kind->type)->role;

	listing->has_matcher |= role == ASYNC_ROUTE_MATCHER;
	return role == ASYNC_ENDPOINT;
}

static void add_endpoint(struct listing *listing, uint64_t address)
{
	struct object_reader *objects = &listing->reader.objects;
	struct clr_object endpoint = async_reader__try(&listing->reader, address);
	struct clr_object methods = endpoint__methods(objects, endpoint);
	char route[KESTREL_TEXT_SIZE], method[METHOD_SIZE];

	if (endpoint__route(objects, endpoint, route) && !objects->query.peek.failed) {
		if (!methods.type)
			tally__add(&listing->routes, (struct tally_key){ .name = route }, 1);
		array_for_each_address(
			name, objects,
			methods) if (object_reader__text(objects, object_reader__at(objects, name),
							 method, sizeof(method)))
			tally__add(&listing->routes,
				   (struct tally_key){ .name = route, .detail = method }, 1);
	}
	object_reader__next(objects);
}

static bool add_young(void *context)
{
	struct listing *listing = context;

	tally__free(&listing->routes);
	if (heap_search__run(&listing->young, SPACES_YOUNG))
		return false;
	vec_for_each(endpoint, &listing->young.found)
		add_endpoint(listing, *endpoint);
	return true;
}

static bool add_old(void *context)
{
	struct listing *listing = context;

	vec_for_each(endpoint, &listing->old.found)
		add_endpoint(listing, *endpoint);
	return true;
}

/* The young come first, so that one that grows old meanwhile is found twice, and not never. */
static int list_endpoints(struct listing *listing)
{
	struct async_reader *reader = &listing->reader;
	int err = async_reader__between_collections(reader, add_young, listing);

	err = err ?: heap_search__run(&listing->old, SPACES_OLD);
	err = err ?: async_reader__between_collections(reader, add_old, listing);
	return !err && reader->epoch.old_moves != listing->old.epoch.old_moves ? -ESTALE : err;
}

const char *endpoints__read(const struct look_reader *reader)
{
	struct listing *listing = xcalloc(1, sizeof(*listing));
	struct event event = event__make(EVENT_ENDPOINT, 0, NULL);
	struct look_answer answer;
	int err;

	async_reader__init(&listing->reader, reader->runtime, &reader->walk);
	listing->old = listing->young =
		(struct heap_search){ &listing->reader.kinds, reader->walk.memory,
				      reader->walk.deadline_ns, is_endpoint, listing };
	listing->routes.layout.limit = ENDPOINT_LIMIT;
	do {
		err = list_endpoints(listing);
	} while (err == -ESTALE);
	if (err)
		return heap_search__explain(err);
	if (!listing->has_matcher)
		tally__free(&listing->routes);
	look_answer__begin(&answer);
	tally_for_each(struct tally_entry, route, &listing->routes) {
		event.endpoint = (struct endpoint_event){ route->key.detail, route->key.name };
		event_wire__write(answer.out, &event);
	}
	look_answer__send(&answer);
	return NULL;
}

bool endpoints__deliver(struct look_delivery *delivery, struct cursor answer)
{
	struct event event;

	delivery->found_nothing = !cursor__left(&answer);
	while (cursor__left(&answer)) {
		if (!event_wire__read(&answer, &event) || event.kind != EVENT_ENDPOINT)
			return false;
		event.time = delivery->stamp.time;
		event.process = delivery->stamp.process;
		event_sink__send(&delivery->sink, &event);
	}
	return true;
}
