/*
 * A chain is read from the top down while the process runs. A reading is believed if each task
 * continues to the one above it. Otherwise it is repeated, until two in a row agree.
 */
#include "clr/library/async/chains.h"

#include "base/clock.h"

#define READING_LIMIT 5
#define STEP_LIMIT (16u << 20)
#define HOP_LIMIT 1024
#define STALE_ROUTE_NS (2 * NS_PER_MS) /* only a reader that lost its CPU takes that long */

struct addresses {
	VEC(uint64_t) all;
};

/* How far a descent has come. A reading that is not believed is undone by going back to one. */
struct progress {
	size_t depth, hops;
	struct call_thread thread;
	size_t thread_depth;
	struct kestrel_request request;
	size_t request_depth; /* of its loop; what is above that belongs to the connection */
};

struct descent {
	struct async_reader *reader;
	struct async_chains *chains;
	const struct kestrel_request *only; /* wanted, and then in only one chain; or NULL */
	struct progress at;
	struct async_calls calls;
	uint64_t tasks[HOP_LIMIT]; /* on the way here */
};

enum outcome {
	GOES_ON,
	ENDS,
	FORKS,
	IS_GONE,
};

struct reading {
	uint64_t next;
	struct awaiting last;
	struct async_wait wait;
	struct addresses branches;
	uint64_t fingerprint;
	bool is_doubtful;
};

static enum outcome end_with(struct reading *reading, enum async_wait_kind kind)
{
	reading->wait = async_wait__of(kind);
	return ENDS;
}

static struct call_marker marker_of(struct clr_object object)
{
	uint64_t start = clr_object__address(object);

	return (struct call_marker){ start, start + object.type->base_size - OBJECT_HEADER_SIZE };
}

/* An idle thread can have an old word for the first of these, but not for both. */
struct call_thread request__find_thread(struct async_reader *reader,
					const struct kestrel_request *request)
{
	const struct call_marker markers[] = { { request->protocol, request->protocol + 1 },
					       { request->context, request->context + 1 } };

	return call_threads__find(reader, markers, ARRAY_SIZE(markers));
}

static enum outcome enter_thread(struct descent *descent, struct reading *reading,
				 struct call_thread thread)
{
	if (descent->at.thread.own_tid || !thread.is_blocked)
		return end_with(reading, WAITS_NOT);
	descent->at.thread = thread;
	descent->at.thread_depth = descent->calls.count;
	if (!thread.task)
		return end_with(reading, WAITS_ON_THREAD);
	reading->next = thread.task;
	reading->last = (struct awaiting){ thread.task };
	return GOES_ON;
}

static enum outcome find_runner(struct descent *descent, struct reading *reading,
				struct clr_object task, size_t first_call)
{
	const struct async_calls *calls = &descent->calls;
	const struct async_call *call = calls->count > first_call ? &calls->all[first_call] : NULL;
	struct call_marker marker = marker_of(call ? call->locals : task);
	struct call_thread thread = { 0 };

	/* A request's loop lasts as long as its connection, so old words can point to it. */
	if (descent->at.request.protocol && (!call || call->site->is_request_loop))
		thread = request__find_thread(descent->reader, &descent->at.request);
	if (!thread.own_tid && !(call && call->site->is_request_loop))
		thread = call_threads__find(descent->reader, &marker, 1);
	return enter_thread(descent, reading, thread);
}

static void note_request(struct descent *descent, size_t first_call)
{
	struct async_reader *reader = descent->reader;
	struct kestrel_request request;

	for (size_t i = first_call; i < descent->calls.count; i++) {
		const struct async_call *call = &descent->calls.all[i];

		if (call->site->is_request_loop &&
		    kestrel_request__read(&request, &reader->objects,
					  async_call__owner(reader, call, ASYNC_REQUEST))) {
			descent->at.request = request;
			descent->at.request_depth = i;
		}
	}
}

static void find_links(const struct async_reader *reader, uint64_t above, struct addresses *below)
{
	const struct async_link *links = reader->links.items;
	size_t low = 0, high = reader->links.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (links[middle].above < above)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < reader->links.count && links[low].above == above; low++)
		if (!links[low].window || links[low].window == reader->window)
			vec__push(&below->all, links[low].below);
}

static void find_relayed(struct async_reader *reader, struct clr_object relay,
			 struct addresses *below)
{
	static const char *const fields[] = { "_task|_task1|m_antecedent|_source", "_task2" };
	struct object_reader *objects = &reader->objects;
	struct clr_object list = object_reader__array(
		objects, object_reader__follow(objects, relay, "m_tasks|_tasks"));

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct clr_object task = object_reader__follow(objects, relay, fields[i]);

		if (task.type)
			vec__push(&below->all, clr_object__address(task));
	}
	array_for_each_address(task, objects, list) vec__push(&below->all, task);
}

enum interest {
	OVER,
	TIMEOUT, /* a delay that runs beside other tasks is their time limit */
	LEAF,
	CALLS,
};

static enum interest interest_in(struct async_reader *reader, uint64_t address)
{
	struct clr_object object = async_reader__try(reader, address);
	enum async_role role = async_reader__role(reader, object);

	if (!object.type || (async_role__is_task(role) && !task__is_pending(reader, object)))
		return OVER;
	if (async_role__has_calls(role) || role == ASYNC_RELAY || role == ASYNC_MACHINE)
		return CALLS;
	return role == ASYNC_DELAY ? TIMEOUT : LEAF;
}

/* Keeps each that has calls of its own; if there is none, the one that tells most. */
static void choose_branches(struct descent *descent, struct addresses *below)
{
	enum interest best = OVER;
	uint64_t previous = 0;
	size_t kept = 0;

	vec__sort(&below->all, compare_u64);
	vec_for_each(address, &below->all) {
		enum interest interest =
			*address == previous ? OVER : interest_in(descent->reader, *address);

		previous = *address;
		if (interest > best)
			kept = 0;
		if (interest > best || (interest == CALLS && !descent->only))
			below->all.items[kept++] = previous;
		best = MAX(best, interest);
	}
	below->all.count = kept;
}

static void add_relay_call(struct descent *descent, const char *label)
{
	struct async_site *site =
		async_reader__site(descent->reader, (uintptr_t)label | 1ULL << 63);

	site->name = label;
	if (descent->calls.count < CALL_DEPTH_LIMIT)
		descent->calls.all[descent->calls.count++] = (struct async_call){ site };
}

/* @object has no calls of its own. An awaiter of an unknown kind may have links by its call. */
static enum outcome pass(struct descent *descent, struct reading *reading, struct clr_object object)
{
	struct async_reader *reader = descent->reader;
	const struct async_shape *shape = async_shapes__of(&reader->shapes, object.type);
	struct addresses *below = &reading->branches;

	below->all.count = 0;
	if (async_role__is_task(shape->role))
		find_links(reader, clr_object__address(object), below);
	else if (shape->role == ASYNC_OTHER && descent->at.hops)
		find_links(reader, descent->tasks[descent->at.hops - 1], below);
	if (shape->role == ASYNC_RELAY)
		find_relayed(reader, object, below);
	choose_branches(descent, below);
	if (!below->all.count) {
		reading->wait = async_wait__describe(reader, object, &descent->calls);
		return ENDS;
	}
	if (shape->label)
		add_relay_call(descent, shape->label);
	reading->next = below->all.items[0];
	reading->last = (struct awaiting){ reading->next, clr_object__address(object),
					   clr_object__address(object) };
	return below->all.count > 1 ? FORKS : GOES_ON;
}

static enum outcome read_task(struct descent *descent, struct reading *reading,
			      struct clr_object task)
{
	size_t first_call = descent->calls.count;
	enum task_progress progress =
		task__read_calls(descent->reader, task, &descent->calls, &reading->last);

	note_request(descent, first_call);
	for (size_t i = first_call; i < descent->calls.count; i++)
		reading->fingerprint =
			set__hash_word(reading->fingerprint ^ descent->calls.all[i].site->key) +
			descent->calls.all[i].state;
	reading->next = reading->last.awaited;
	switch (progress) {
	case TASK_IS_PARKED:
		return GOES_ON;
	case TASK_IS_RUNNING:
		return find_runner(descent, reading, task, first_call);
	case TASK_IS_TOO_DEEP:
		return end_with(reading, WAITS_TOO_DEEP);
	default:
		return end_with(reading, WAITS_FOR_POOL_THREAD);
	}
}

static bool has_passed(const struct descent *descent, uint64_t task)
{
	for (size_t i = 0; i < descent->at.hops; i++)
		if (descent->tasks[i] == task)
			return true;
	return false;
}

static enum outcome hop(struct descent *descent, struct reading *reading, bool is_first)
{
	struct async_reader *reader = descent->reader;
	struct clr_object object = object_reader__at(&reader->objects, reading->next);
	enum async_role role = async_reader__role(reader, object);
	bool is_over;

	if (role == ASYNC_MACHINE) {
		object = machine__box(reader, object);
		role = async_reader__role(reader, object);
	}
	is_over = async_role__is_task(role) && !task__is_pending(reader, object);
	reading->fingerprint = set__hash_word(reading->fingerprint ^ reading->next) + is_over;
	if (is_first && (is_over || !object.type))
		return IS_GONE;
	if (!is_first)
		reading->is_doubtful |= is_over || !async_role__is_task(role) ||
					clr_object__address(task__continuation(reader, object)) !=
						reading->last.resumer;
	if (is_over) /* and the call that awaits it has yet to be given a thread */
		return end_with(reading, WAITS_FOR_POOL_THREAD);
	if (has_passed(descent, clr_object__address(object)))
		return end_with(reading, WAITS_FOR_ITSELF);
	if (descent->at.hops == HOP_LIMIT)
		return end_with(reading, WAITS_TOO_DEEP);
	if (!async_role__is_task(role) && !is_first) {
		enum outcome outcome = pass(descent, reading, object);

		descent->tasks[descent->at.hops++] = 1; /* only to count it */
		return outcome;
	}
	descent->tasks[descent->at.hops++] = clr_object__address(object);
	return async_role__has_calls(role) ? read_task(descent, reading, object)
					   : pass(descent, reading, object);
}

static bool is_wanted_request(const struct descent *descent)
{
	struct object_reader *objects = &descent->reader->objects;
	struct kestrel_request now;

	return kestrel_request__read(&now, objects,
				     object_reader__at(objects, descent->only->protocol));
}

/*
 * A request's page can be older or newer than those of its calls, and so be from before it was
 * routed, or be that of the connection's next request.
 */
static void doubt_route(const struct descent *descent, struct reading *reading,
			const struct chain_request *request)
{
	reading->fingerprint = set__hash_word(reading->fingerprint ^ (uintptr_t)request->route);
	reading->is_doubtful |=
		!request->route ||
		clock__monotonic() - descent->reader->objects.refreshed_at > STALE_ROUTE_NS;
}

/* From the task at @address; with none, from the thread of the request. */
static enum outcome read_down(struct descent *descent, struct reading *reading, uint64_t address)
{
	enum outcome outcome;

	reading->next = address;
	reading->fingerprint = 0;
	reading->is_doubtful = false;
	outcome =
		address ? hop(descent, reading, true)
			: enter_thread(descent, reading,
				       request__find_thread(descent->reader, &descent->at.request));
	while (outcome == GOES_ON && !descent->reader->objects.query.peek.failed)
		outcome = hop(descent, reading, false);
	return descent->only && !is_wanted_request(descent) ? IS_GONE : outcome;
}

static struct chain_request describe_request(struct async_reader *reader,
					     const struct kestrel_request *request)
{
	struct request_facts facts;

	if (!request->protocol)
		return (struct chain_request){ 0 };
	kestrel_request__describe(request, &reader->objects, reader->request_detail, &facts);
	return (struct chain_request){
		true,
		facts.has_client_gone,
		facts.method,
		facts.protocol,
		async_reader__keep(reader, facts.has_route ? facts.route : NULL),
		async_reader__keep(reader,
				   reader->request_detail == REQUEST_PATH ? facts.path : NULL),
		facts.age_ns,
	};
}

static void add_chain(struct descent *descent, const struct reading *reading,
		      const struct chain_request *request)
{
	const struct async_reader *reader = descent->reader;
	const struct progress *at = &descent->at;
	struct async_chains *chains = descent->chains;
	size_t first = MIN(at->request_depth, descent->calls.count);
	bool is_old = async_reader__is_old(reader, reading->last.awaited) &&
		      async_reader__is_old(reader, reading->last.awaiter);

	vec__push(&chains->all,
		  (struct async_chain){ chains->steps.count, descent->calls.count - first,
					reading->wait, at->thread,
					at->thread_depth - MIN(first, at->thread_depth), *request,
					reading->last.awaited, reading->last.awaiter,
					is_old ? 0 : reader->window });
	for (size_t i = first; i < descent->calls.count; i++)
		vec__push(&chains->steps, (struct async_step){ descent->calls.all[i].site->index,
							       descent->calls.all[i].state });
}

static bool is_full(const struct descent *descent)
{
	struct async_chains *chains = descent->chains;

	if (chains->all.count >= CHAIN_LIMIT || chains->steps.count >= STEP_LIMIT)
		chains->incomplete = "there are more chains than clrbpf lists";
	else if (clock__monotonic() > descent->reader->deadline_ns)
		chains->incomplete = "the time was up before all chains had been read";
	else
		return false;
	return true;
}

static void descend(struct descent *descent, uint64_t address)
{
	struct object_reader *objects = &descent->reader->objects;
	const struct progress start = descent->at;
	struct reading reading = { 0 };
	struct chain_request request;
	enum outcome outcome = IS_GONE;
	bool is_believed = is_full(descent);
	uint64_t previous = 0;

	for (int tries = 0; !is_believed && tries < READING_LIMIT; tries++) {
		int64_t setup_ns = descent->reader->setup_ns;

		if (tries)
			object_reader__refresh(objects);
		descent->at = start;
		descent->calls.count = start.depth;
		outcome = read_down(descent, &reading, address);
		request = describe_request(descent->reader, &descent->at.request);
		if (descent->only)
			doubt_route(descent, &reading, &request);
		/* Setting up takes so long that the pages at hand are from another moment. */
		is_believed = object_reader__next(objects) &&
			      setup_ns == descent->reader->setup_ns &&
			      (!reading.is_doubtful || outcome == IS_GONE ||
			       reading.fingerprint == previous);
		previous = reading.fingerprint;
	}
	if (!is_believed) {
		descent->chains->torn++;
	} else if (outcome == ENDS) {
		add_chain(descent, &reading, &request);
	} else if (outcome == FORKS) {
		struct progress fork = descent->at;

		fork.depth = descent->calls.count;
		vec_for_each(branch, &reading.branches.all) {
			descent->at = fork;
			descend(descent, *branch);
		}
	}
	vec__free(&reading.branches.all);
}

/* Its arrays are large, and need no clearing. */
static void begin(struct descent *descent, struct async_chains *chains, struct async_reader *reader,
		  const struct kestrel_request *only)
{
	descent->reader = reader;
	descent->chains = chains;
	descent->only = only;
	descent->at = (struct progress){ .request = only ? *only : (struct kestrel_request){ 0 } };
	descent->calls.count = 0;
	object_reader__next(&reader->objects);
}

void async_chains__add_all(struct async_chains *chains, struct async_reader *reader, uint64_t top,
			   uint64_t blocker)
{
	struct descent descent;

	begin(&descent, chains, reader, NULL);
	if (blocker)
		descent.at.thread = call_threads__find(
			reader, &(struct call_marker){ blocker, blocker + 1 }, 1);
	descend(&descent, top);
}

void async_chains__add_request(struct async_chains *chains, struct async_reader *reader,
			       const struct kestrel_request *request, uint64_t root,
			       bool is_on_thread)
{
	struct descent descent;
	const struct chains_mark before = async_chains__mark(chains);
	struct chain_request facts;

	begin(&descent, chains, reader, request);
	if (root || is_on_thread) {
		descend(&descent, root);
	} else {
		facts = describe_request(reader, request);
		if (is_wanted_request(&descent) && object_reader__next(&reader->objects))
			add_chain(&descent,
				  &(struct reading){ .wait = async_wait__of(WAITS_NOT_FOUND) },
				  &facts);
	}
	chains->torn = before.torn + (chains->all.count == before.chains);
}

struct chains_mark async_chains__mark(const struct async_chains *chains)
{
	return (struct chains_mark){ chains->all.count, chains->steps.count, chains->torn };
}

void async_chains__rewind(struct async_chains *chains, struct chains_mark mark)
{
	chains->all.count = mark.chains;
	chains->steps.count = mark.steps;
	chains->torn = mark.torn;
}
