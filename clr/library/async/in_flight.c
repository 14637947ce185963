#include "clr/library/async/in_flight.h"

#include <errno.h>

#include "base/clock.h"
#include "clr/library/async/settle.h"

#define ITEM_LIMIT (16u << 20)
#define ROOT_TYPE_LIMIT 256
/* A root that was allocated a moment ago is found within so many pieces. */
#define NEAR_STEPS 16
/* Requests share many pages, but a page must not be much older than the request's own. */
#define CACHE_LIFE_NS (250 * NS_PER_US)

struct request_root {
	uint64_t protocol, task;
};

static bool can_be_root(void *context, const struct object_kind *kind)
{
	struct in_flight *flight = context;
	struct async_shapes *shapes = &flight->reader->shapes;
	const struct async_shape *shape = async_shapes__of(shapes, kind->type);
	bool can_be = shape->role == ASYNC_RUNTIME_TASK ||
		      (shape->role == ASYNC_BOX &&
		       async_shapes__of(shapes, shape->machine)->is_request_loop);

	if (can_be && flight->quick.types.count < ROOT_TYPE_LIMIT)
		vec__push(&flight->quick.types, kind->type->address);
	return can_be;
}

void in_flight__init(struct in_flight *flight, struct async_reader *reader)
{
	*flight = (struct in_flight){
		reader,
		.quick = { &reader->runtime->gc, reader->bulk },
		.slow = { &reader->kinds, reader->bulk, .wants = can_be_root, .context = flight },
	};
}

static struct request_root *find_root(const struct in_flight *flight, uint64_t protocol)
{
	struct request_root *root;

	set_for_each_match(root, &flight->roots, set__hash_word(protocol))
		if (root->protocol == protocol)
			break;
	return root;
}

/* The protocol whose loop is in the task at @address, or 0. */
static uint64_t served_by(struct async_reader *reader, uint64_t address)
{
	struct clr_object task = async_reader__try(reader, address), protocol = { 0 };
	struct awaiting awaiting;
	struct async_calls calls;

	calls.count = 0;
	object_reader__next(&reader->objects);
	if (async_role__has_calls(async_reader__role(reader, task)))
		task__read_calls(reader, task, &calls, &awaiting);
	for (size_t i = 0; i < calls.count && !protocol.type; i++)
		if (calls.all[i].site->is_request_loop)
			protocol = async_call__owner(reader, &calls.all[i], ASYNC_REQUEST);
	return object_reader__next(&reader->objects) ? clr_object__address(protocol) : 0;
}

static void consider(struct in_flight *flight, uint64_t task)
{
	uint64_t protocol = served_by(flight->reader, task);
	struct request_root *root = find_root(flight, protocol);

	if (protocol && !root) {
		root = xcalloc(1, sizeof(*root));
		set__add(&flight->roots, set__hash_word(protocol), root);
	}
	if (root)
		*root = (struct request_root){ protocol, task };
}

/* A collection can have moved any root, and any protocol. */
static void review_roots(struct in_flight *flight)
{
	struct set earlier = flight->roots;

	flight->roots = (struct set){ 0 };
	flight->roots_window = flight->reader->window;
	for (size_t i = 0; i < earlier.capacity; i++)
		if (earlier.slots[i].item)
			consider(flight,
				 ((const struct request_root *)earlier.slots[i].item)->task);
	set__free_items(&earlier);
}

/* A stream is used again, with another root each time. */
static bool place(struct in_flight *flight, const struct kestrel_request *request)
{
	struct async_reader *reader = flight->reader;
	const struct request_root *root = find_root(flight, request->protocol);

	if (!root)
		return false;
	if (clock__monotonic() - reader->objects.refreshed_at > CACHE_LIFE_NS)
		object_reader__refresh(&reader->objects);
	if (!task__is_pending(reader, async_reader__try(reader, root->task)))
		return false;
	async_chains__add_request(flight->chains, reader, request, root->task, false);
	return true;
}

static void visit_request(void *context, const struct kestrel_request *request)
{
	struct in_flight *flight = context;

	if (!place(flight, request))
		vec__push(&flight->unplaced, *request);
}

/* A thread that runs has old words on its stack, so it counts only once no root has been found. */
static bool place_on_thread(struct in_flight *flight, const struct kestrel_request *request)
{
	if (!request__find_thread(flight->reader, request).is_blocked)
		return false;
	async_chains__add_request(flight->chains, flight->reader, request, 0, true);
	return true;
}

static bool has_ended(struct in_flight *flight, const struct kestrel_request *request)
{
	struct object_reader *objects = &flight->reader->objects;
	struct kestrel_request now;

	object_reader__next(objects);
	return !kestrel_request__read(&now, objects,
				      object_reader__at(objects, request->protocol)) ||
	       now.serial != request->serial;
}

/* The root of a connection is worth finding for its later requests, however short each is. */
static bool drop_if_over(struct in_flight *flight, const struct kestrel_request *request)
{
	struct object_reader *objects = &flight->reader->objects;
	bool is_over =
		has_ended(flight, request) &&
		!kestrel_protocol__goes_on(objects, object_reader__at(objects, request->protocol));

	flight->chains->torn += is_over;
	return is_over;
}

/* Keeps the requests for which @settle is false. */
static void settle_each(struct in_flight *flight,
			bool (*settle)(struct in_flight *flight,
				       const struct kestrel_request *request))
{
	size_t kept = 0;

	vec_for_each(request, &flight->unplaced)
		if (!settle(flight, request))
			flight->unplaced.items[kept++] = *request;
	flight->unplaced.count = kept;
}

static bool search(struct in_flight *flight, enum search_reach reach)
{
	size_t step_limit = reach == REACH_NEWEST ? NEAR_STEPS : SIZE_MAX;
	struct quick_search *quick = &flight->quick;

	if (flight->unplaced.count && !quick_search__begin(quick, reach))
		return false;
	for (size_t steps = 1;
	     flight->unplaced.count && steps <= step_limit && quick_search__step(quick); steps++) {
		if (quick->found.count)
			object_reader__refresh(&flight->reader->objects);
		vec_for_each(task, &quick->found)
			consider(flight, *task);
		if (steps % flight->unplaced.count)
			continue;
		object_reader__refresh(&flight->reader->objects);
		settle_each(flight, drop_if_over);
		settle_each(flight, place);
	}
	settle_each(flight, place);
	return true;
}

/* Until its first await, a request has no root. It can get one at any moment. */
static bool place_the_rest(struct in_flight *flight)
{
	if (!search(flight, REACH_NEWEST))
		return false;
	settle_each(flight, place_on_thread);
	if (!search(flight, REACH_ACTIVE) || !search(flight, REACH_NEWEST))
		return false;
	quick_search__end(&flight->quick);
	object_reader__refresh(&flight->reader->objects);
	settle_each(flight, drop_if_over);
	vec_for_each(request, &flight->unplaced)
		async_chains__add_request(flight->chains, flight->reader, request, 0,
					  request__find_thread(flight->reader, request).own_tid);
	return true;
}

static bool read_requests(void *context)
{
	struct in_flight *flight = context;
	struct async_reader *reader = flight->reader;

	async_chains__rewind(flight->chains, (struct chains_mark){ 0 });
	flight->unplaced.count = 0;
	if (flight->roots_window != reader->window)
		review_roots(flight);
	vec_for_each(task, &flight->slow.found)
		consider(flight, *task);
	return kestrel__each_request(&flight->kestrel, &reader->objects, &reader->runtime->gc,
				     &(struct kestrel_visitor){ visit_request, flight, ITEM_LIMIT,
								reader->deadline_ns }) &&
	       (!flight->unplaced.count || place_the_rest(flight));
}

bool in_flight__needs_walk(const struct in_flight *flight)
{
	return flight->unplaced.count;
}

int in_flight__read(struct in_flight *flight, struct async_chains *chains)
{
	int err;

	flight->chains = chains;
	chains->incomplete = NULL;
	err = async_reader__between_collections(flight->reader, read_requests, flight);
	if (err == -EIO && clock__monotonic() > flight->reader->deadline_ns)
		err = -ETIME;
	flight->slow.found.count = 0;
	async_chains__settle(chains);
	return err;
}

/* Young objects are walked only to learn the types of roots: the quick search finds those. */
int in_flight__walk(struct in_flight *flight)
{
	size_t types = flight->quick.types.count;
	int err;

	flight->slow.deadline_ns = flight->reader->deadline_ns;
	do {
		err = heap_search__run(&flight->slow, SPACES_YOUNG);
	} while (err == -ESTALE && clock__monotonic() < flight->slow.deadline_ns);
	if (err || flight->quick.types.count > types)
		return err;
	return heap_search__run(&flight->slow, SPACES_OLD);
}
