#include "clr/library/kestrel.h"

#include "base/clock.h"
#include "base/text.h"
#include "clr/heap/handles.h"

#define CONNECTION_TYPE                                                                            \
	"Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Infrastructure.KestrelConnection"
/* A process can start another server at any time. */
#define SEARCH_INTERVAL_NS (5 * NS_PER_SEC)
#define SERVER_LIMIT 64
#define HANDLER_LIMIT 16
#define RECENT_TYPES 128
#define HANDLE_TAG_MASK 3ULL
#define DATE_TICKS_MASK ((1ULL << 62) - 1)
#define DATE_TICKS_AT_1970 621355968000000000LL
#define NS_PER_DATE_TICK 100

/* It keeps nothing of @type, which may be one that can be unloaded. */
static bool is_connection(struct object_reader *reader, uint64_t type)
{
	struct clr_modules *modules = reader->query.types->modules;
	struct peek peek = { modules->memory };
	uint32_t flags = peek__u32(&peek, type + modules->layout->type_flags);
	struct type_definition parent;
	char name[sizeof(CONNECTION_TYPE) + 1];
	struct strbuf out = strbuf__over(name, sizeof(name));

	if (flags & TYPE_HAS_COMPONENT_SIZE || !(flags & TYPE_GENERIC_MASK) ||
	    !method_table__definition(
		    modules, peek__u64(&peek, type + modules->layout->type_parent), &parent))
		return false;
	metadata__add_type_name(parent.metadata, TABLE_TYPE_DEF, parent.row, &out);
	return text__equal(name, CONNECTION_TYPE);
}

static void add_manager(struct kestrel *kestrel, struct object_reader *reader, uint64_t connection)
{
	uint64_t manager = clr_object__address(
		object_reader__follow(reader, object_reader__at(reader, connection),
				      "_serviceContext.ConnectionManager"));

	vec_for_each(known, &kestrel->managers)
		if (*known == manager)
			return;
	if (manager && kestrel->managers.count < SERVER_LIMIT)
		vec__push(&kestrel->managers, manager);
}

static bool find_managers(struct kestrel *kestrel, struct object_reader *reader,
			  const struct gc_heap *gc, const struct kestrel_visitor *visitor)
{
	struct {
		uint64_t type;
		bool is_connection;
	} recent[RECENT_TYPES] = { 0 }, *known;
	struct gc_handles handles = { visitor->item_limit, .are_weak = true };
	bool has_read = gc_handles__read(&handles, gc);

	kestrel->managers.count = 0;
	kestrel->searched_at = clock__monotonic();
	vec_for_each(handle, &handles.all) {
		uint64_t type = object_reader__word(reader, handle->object) & OBJECT_TYPE_MASK;

		has_read &= clock__monotonic() < visitor->deadline_ns;
		if (!has_read)
			break;
		known = &recent[set__hash_word(type) % RECENT_TYPES];
		if (known->type != type) {
			known->type = type;
			known->is_connection = is_connection(reader, type);
		}
		if (known->is_connection)
			add_manager(kestrel, reader, handle->object);
		object_reader__next(reader);
	}
	kestrel->has_served |= kestrel->managers.count > 0;
	vec__free(&handles.all);
	return has_read;
}

/* A manager has a delegate to itself. In the copy that a collection leaves, that leads elsewhere.
 */
static bool knows_managers(const struct kestrel *kestrel, struct object_reader *reader)
{
	bool are_in_place = kestrel->managers.count &&
			    clock__monotonic() - kestrel->searched_at < SEARCH_INTERVAL_NS;

	vec_for_each(manager, &kestrel->managers)
		are_in_place &= *manager == clr_object__address(object_reader__follow(
						    reader, object_reader__at(reader, *manager),
						    "_walkCallback._target"));
	return object_reader__next(reader) && are_in_place;
}

bool kestrel_request__read(struct kestrel_request *request, struct object_reader *reader,
			   struct clr_object protocol)
{
	struct clr_object context =
		object_reader__follow(reader, protocol, "HostContext.HttpContext");

	*request = (struct kestrel_request){
		clr_object__address(protocol),
		clr_object__address(context),
		object_reader__number(reader, protocol, "_requestCount", 0)
			?: object_reader__number(reader, protocol, "_context.StreamId", 0),
	};
	/* A context is used again and again, and lets go of its features in between. */
	return object_reader__follow(reader, context, "_features").type;
}

bool kestrel_protocol__goes_on(struct object_reader *reader, struct clr_object protocol)
{
	return object_reader__locate(reader, protocol, "_requestCount") &&
	       object_reader__number(reader, protocol, "_keepAlive", 0);
}

struct listing {
	struct object_reader *reader;
	const struct kestrel_visitor *visitor;
	size_t items;
	VEC(uint64_t) protocols; /* of one connection */
};

/* Each of a connection's heartbeat handlers is a delegate and its state. */
static struct clr_object processor_of(struct object_reader *reader, struct clr_object reference)
{
	uint64_t handle = object_reader__number(reader, reference,
						"_weakReference._taggedHandle|m_handle", 0);
	struct clr_object connection =
		object_reader__at(reader, object_reader__word(reader, handle & ~HANDLE_TAG_MASK));
	struct clr_object handlers =
		object_reader__follow(reader, connection, "_heartbeatHandlers._items");
	struct clr_object processor = { 0 };

	for (uint32_t i = 0, count = object_reader__length(reader, handlers);
	     i < MIN(count, HANDLER_LIMIT) && !processor.type && !reader->query.peek.failed; i++) {
		uint64_t state = object_reader__word(reader, clr_array__address(handlers, i) +
								     sizeof(uint64_t));

		processor = object_reader__follow(reader, object_reader__at(reader, state),
						  "_requestProcessor");
	}
	return processor;
}

/* Fails the query at a limit. */
static void count_items(struct listing *listing, size_t count)
{
	const struct kestrel_visitor *visitor = listing->visitor;

	listing->items += count;
	listing->reader->query.peek.failed |=
		listing->items > visitor->item_limit || clock__monotonic() > visitor->deadline_ns;
}

/* Returns the next node of the manager's dictionary. */
static uint64_t list_protocols(struct listing *listing, uint64_t address)
{
	struct object_reader *reader = listing->reader;
	struct clr_object node = object_reader__at(reader, address);
	struct clr_object processor =
		processor_of(reader, object_reader__follow(reader, node, "_value"));
	struct clr_object streams = object_reader__follow(reader, processor, "_streams._entries");

	count_items(listing, 1 + object_reader__length(reader, streams));
	listing->protocols.count = 0;
	if (processor.type && !streams.type)
		vec__push(&listing->protocols, clr_object__address(processor));
	array_for_each_address(stream, reader, streams) vec__push(&listing->protocols, stream);
	return object_reader__word(reader, object_reader__locate(reader, node, "_next"));
}

static bool visit_connection(struct listing *listing, uint64_t *node)
{
	struct object_reader *reader = listing->reader;
	struct kestrel_request request;
	uint64_t next = list_protocols(listing, *node);

	/* A page that was read earlier lacks the objects that have been put there since. */
	if (!object_reader__next(reader)) {
		object_reader__refresh(reader);
		next = list_protocols(listing, *node);
	}
	if (!object_reader__next(reader))
		return false;
	vec_for_each(protocol, &listing->protocols) {
		bool is_in_flight = kestrel_request__read(&request, reader,
							  object_reader__at(reader, *protocol));

		if (!object_reader__next(reader)) {
			object_reader__refresh(reader);
			is_in_flight = kestrel_request__read(&request, reader,
							     object_reader__at(reader, *protocol));
		}
		if (object_reader__next(reader) && is_in_flight)
			listing->visitor->visit(listing->visitor->context, &request);
		object_reader__next(reader);
	}
	*node = next;
	return true;
}

static bool visit_server(struct listing *listing, uint64_t manager)
{
	struct object_reader *reader = listing->reader;
	struct clr_object buckets =
		object_reader__follow(reader, object_reader__at(reader, manager),
				      "_connectionReferences._tables._buckets");

	count_items(listing, object_reader__length(reader, buckets));
	array_for_each_address(node, reader, buckets) while (
		node) if (!visit_connection(listing, &node)) return false;
	return object_reader__next(reader) && buckets.type;
}

bool kestrel__each_request(struct kestrel *kestrel, struct object_reader *reader,
			   const struct gc_heap *gc, const struct kestrel_visitor *visitor)
{
	struct listing listing = { reader, visitor };
	bool is_whole =
		knows_managers(kestrel, reader) || find_managers(kestrel, reader, gc, visitor);

	vec_for_each(manager, &kestrel->managers)
		is_whole = is_whole && visit_server(&listing, *manager);
	vec__free(&listing.protocols);
	return is_whole;
}

void kestrel__free(struct kestrel *kestrel)
{
	vec__free(&kestrel->managers);
}

/* The host notes the time only for whoever listens: a logger, a meter or an Activity. */
static int64_t age_of(struct object_reader *reader, struct clr_object host)
{
	int64_t stamp = object_reader__number(reader, host, "StartTimestamp", 0);
	struct clr_object feature = object_reader__follow(reader, host, "HttpActivityFeature");
	uint64_t date = object_reader__locate(reader, feature.type ? feature : host,
					      "Activity.StartTimeUtc");
	int64_t ticks = (int64_t)(object_reader__word(reader, date) & DATE_TICKS_MASK);
	int64_t now = clock__wall() / NS_PER_DATE_TICK + DATE_TICKS_AT_1970;

	if (stamp > 0)
		return clock__monotonic() - stamp;
	if (ticks <= DATE_TICKS_AT_1970)
		return -1;
	return MAX(now - ticks, 0) * NS_PER_DATE_TICK;
}

void kestrel_request__describe(const struct kestrel_request *request, struct object_reader *reader,
			       enum request_detail detail, struct request_facts *facts)
{
	/* By Kestrel's enums HttpMethod and HttpVersion. */
	static const char *const methods[] = { "GET",	"PUT",	 "DELETE",  "POST",    "HEAD",
					       "TRACE", "PATCH", "CONNECT", "OPTIONS", "OTHER" };
	static const char *const versions[] = { "HTTP/1.0", "HTTP/1.1", "HTTP/2", "HTTP/3" };
	struct clr_object protocol = object_reader__at(reader, request->protocol);
	uint64_t method = object_reader__number(reader, protocol, "Method", -1);
	uint64_t version = object_reader__number(reader, protocol, "_httpVersion", -1);

	facts->method = method < ARRAY_SIZE(methods) ? methods[method] : NULL;
	facts->protocol = version < ARRAY_SIZE(versions) ? versions[version] : NULL;
	facts->has_route = endpoint__route(
		reader, object_reader__follow(reader, protocol, "_endpoint"), facts->route);
	facts->has_client_gone = object_reader__number(reader, protocol, "_connectionAborted", 0);
	facts->age_ns =
		detail >= REQUEST_AGE
			? age_of(reader, object_reader__follow(reader, protocol, "HostContext"))
			: -1;
	facts->path[0] = '\0';
	if (detail >= REQUEST_PATH)
		object_reader__text(reader, object_reader__follow(reader, protocol, "Path"),
				    facts->path, sizeof(facts->path));
}

char *endpoint__route(struct object_reader *reader, struct clr_object endpoint,
		      char out[KESTREL_TEXT_SIZE])
{
	return object_reader__text(reader,
				   object_reader__follow(reader, endpoint, "RoutePattern.RawText"),
				   out, KESTREL_TEXT_SIZE);
}

/* As in routing, the last word holds, and an empty list stands for any method. */
struct clr_object endpoint__methods(struct object_reader *reader, struct clr_object endpoint)
{
	struct clr_object items = object_reader__follow(reader, endpoint, "Metadata._items");
	struct clr_object methods = { 0 };

	array_for_each_address(address, reader, items)
	{
		struct clr_object item = object_reader__at(reader, address);

		if (object_reader__locate(reader, item, "AcceptCorsPreflight"))
			methods = object_reader__array(
				reader, object_reader__follow(reader, item, "HttpMethods"));
	}
	return object_reader__length(reader, methods) ? methods : (struct clr_object){ 0 };
}
