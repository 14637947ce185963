#include "user/heap/chain_events.h"

#include "base/clock.h"
#include "user/heap/chain_stacks.h"
#include "user/heap/wait_words.h"
#include "user/model/tally.h"

#define SITE_LIMIT (1u << 20)
#define GROUP_LIMIT 20000
#define REQUEST_LIMIT 100000
#define LOSS_INTERVAL_NS NS_PER_SEC

struct chain_receiver {
	struct chain_stacks stacks;
	struct socket_table sockets;
	int64_t unreported, reported_at; /* requests that samples have lost */
};

/* One answer, as it is being read. */
struct arrival {
	struct look_delivery *delivery;
	struct cursor bytes;
	struct chains_header header;
	size_t left;

	/* The chain that was read last. */
	struct async_chain chain;
	struct chain_stack where;
};

struct group {
	struct tally_entry entry;
	struct event *first;
};

static void release_group(struct tally_entry *entry)
{
	event__free(container_of(entry, struct group, entry)->first);
}

static const struct tally_layout group_layout = { GROUP_LIMIT, .entry_size = sizeof(struct group),
						  .release = release_group };

static struct arrival arrive(struct look_delivery *delivery, struct cursor answer)
{
	struct arrival arrival = { delivery, answer };
	struct chain_receiver *receiver = delivery->chains;

	if (!receiver) {
		receiver = delivery->chains = xcalloc(1, sizeof(*receiver));
		*receiver = (struct chain_receiver){ { &delivery->helper }, { delivery->pid } };
	}
	receiver->sockets.is_current = false;
	arrival.header = chain_wire__read_header(&arrival.bytes);
	arrival.left = arrival.header.chain_count;
	for (uint32_t i = 0; i < arrival.header.site_count && !arrival.bytes.failed; i++) {
		struct async_site site = chain_wire__read_site(&arrival.bytes);

		arrival.bytes.failed |= receiver->stacks.sites.count == SITE_LIMIT;
		if (!arrival.bytes.failed)
			chain_stacks__add_site(&receiver->stacks, &site);
	}
	return arrival;
}

static bool next_chain(struct arrival *arrival)
{
	stack__unref(arrival->where.stack);
	arrival->where.stack = NULL;
	if (!arrival->left || arrival->bytes.failed)
		return false;
	arrival->left--;
	arrival->chain = chain_wire__read_chain(&arrival->bytes);
	arrival->where = chain_stacks__read(&arrival->delivery->chains->stacks, &arrival->chain,
					    &arrival->bytes);
	if (arrival->chain.wait.kind == WAITS_ON_THREAD && arrival->where.tid == UNKNOWN)
		arrival->chain.wait.kind = WAITS_NOT;
	return !arrival->bytes.failed;
}

static struct event event_of(const struct arrival *arrival, enum event_kind kind)
{
	struct event event =
		event__make(kind, arrival->delivery->stamp.time, arrival->delivery->stamp.process);

	event.stack = arrival->where.stack;
	event.tid = kind == EVENT_AWAIT || kind == EVENT_REQUEST ? arrival->where.tid : UNKNOWN;
	return event;
}

/* The first of those that are alike stands for them all. */
static void add_to_group(struct tally *groups, const struct arrival *arrival,
			 const struct event *event, const char *waits_for)
{
	const struct chain_request *request = &arrival->chain.request;
	char route[KESTREL_TEXT_SIZE + 16];
	struct strbuf out = strbuf__over(route, sizeof(route));
	struct group *group;

	strbuf__add(&out, request->method ?: "");
	strbuf__add(&out, request->route ? " " : "");
	strbuf__add(&out, request->route ?: "");
	group = tally__add(groups, (struct tally_key){ NULL, event->stack, waits_for, route }, 1);
	group->first = group->first ?: event__clone(event);
}

static bool waits_for_shutdown(const struct stack *stack)
{
	for (size_t i = 0; stack && i < stack->depth; i++)
		if (strstr(stack->frames[i]->name, HOST_WAITS_FOR_SHUTDOWN))
			return true;
	return false;
}

/* Plumbing spends its life waiting for work. Where it waits for anything else, that matters. */
static bool is_idle(const struct arrival *arrival)
{
	switch (arrival->chain.wait.kind) {
	case WAITS_FOR_POOL_THREAD:
	case WAITS_TO_CONNECT:
	case WAITS_TO_SEND:
	case WAITS_FOR_FREE_CONNECTION:
	case WAITS_FOR_NEW_CONNECTION:
	case WAITS_FOR_ITSELF:
		return false;
	default:
		return !arrival->chain.request.exists &&
		       (!arrival->where.own_method || waits_for_shutdown(arrival->where.stack));
	}
}

static struct event summarize(const struct arrival *arrival, enum event_kind kind)
{
	struct event event = event_of(arrival, kind);

	event.chains =
		(struct chains_event){ arrival->delivery->duration_ns, 0, 0,
				       (int64_t)arrival->header.torn, arrival->header.incomplete };
	return event;
}

bool awaits__deliver(struct look_delivery *delivery, struct cursor answer)
{
	struct arrival arrival = arrive(delivery, answer);
	struct event summary = summarize(&arrival, EVENT_AWAITS);
	struct tally groups = { group_layout };
	struct wait_words words;
	int64_t listed = 0;

	while (next_chain(&arrival)) {
		const struct chain_request *request = &arrival.chain.request;
		struct event event = event_of(&arrival, EVENT_AWAIT);
		bool idle = is_idle(&arrival);

		wait_words__set(&words, &arrival.chain.wait,
				idle ? NULL : &delivery->chains->sockets);
		event.await = (struct await_event){ 0,
						    words.target,
						    arrival.where.own_method,
						    request->method,
						    request->route,
						    idle };
		add_to_group(&groups, &arrival, &event, words.target.text);
		++*(idle ? &summary.chains.idle_count : &summary.chains.count);
	}
	tally__sort(&groups);
	tally_for_each(struct group, group, &groups) {
		listed += group->first->await.count = group->entry.weight;
		if (!arrival.bytes.failed)
			event_sink__send(&delivery->sink, group->first);
	}
	if (listed < groups.total)
		summary.chains.incomplete = "the rarest chains are counted, but not listed";
	if (!arrival.bytes.failed)
		event_sink__send(&delivery->sink, &summary);
	tally__free(&groups);
	return !arrival.bytes.failed;
}

bool requests__deliver(struct look_delivery *delivery, struct cursor answer)
{
	struct arrival arrival = arrive(delivery, answer);
	struct event summary = summarize(&arrival, EVENT_REQUESTS);
	struct wait_words words;

	while (next_chain(&arrival)) {
		const struct chain_request *request = &arrival.chain.request;
		struct event event = event_of(&arrival, EVENT_REQUEST);

		if (++summary.chains.count > REQUEST_LIMIT) {
			summary.chains.incomplete = "there are more requests than clrbpf lists";
			continue;
		}
		wait_words__set(&words, &arrival.chain.wait, &delivery->chains->sockets);
		event.request = (struct request_event){
			request->method,
			request->route,
			request->path,
			request->protocol,
			MAX(request->age_ns, UNKNOWN),
			request->has_client_gone,
			words.target,
		};
		event_sink__send(&delivery->sink, &event);
	}
	if (!arrival.bytes.failed)
		event_sink__send(&delivery->sink, &summary);
	return !arrival.bytes.failed;
}

static void send_loss(const struct look_delivery *delivery, int64_t count, int64_t duration_ns,
		      const char *reason)
{
	struct event event = event__make(EVENT_LOST, delivery->stamp.time - MAX(duration_ns, 0),
					 delivery->stamp.process);

	event.lost = (struct lost_event){ look_kinds[LOOK_REQUEST_SAMPLES].name, count, duration_ns,
					  reason };
	event_sink__send(&delivery->sink, &event);
}

static void report_torn(struct look_delivery *delivery)
{
	struct chain_receiver *receiver = delivery->chains;

	if (receiver->unreported)
		send_loss(delivery, receiver->unreported, UNKNOWN,
			  "those requests ended, or kept changing, while they were being read");
	receiver->unreported = 0;
	receiver->reported_at = delivery->stamp.time;
}

bool request_samples__deliver(struct look_delivery *delivery, struct cursor answer)
{
	struct arrival arrival = arrive(delivery, answer);
	int64_t weight_ns = MIN(arrival.header.weight_ns, INT64_MAX / CHAIN_LIMIT);
	struct tally groups = { group_layout };
	struct wait_words words;

	while (next_chain(&arrival)) {
		const struct chain_request *request = &arrival.chain.request;
		struct event event = event_of(&arrival, EVENT_REQUEST_SAMPLE);

		wait_words__set(&words, &arrival.chain.wait, &delivery->chains->sockets);
		event.request_sample =
			(struct request_sample_event){ request->method, request->route,
						       .wait = words.target };
		add_to_group(&groups, &arrival, &event, words.target.text);
	}
	tally_for_each(struct group, group, &groups) {
		group->first->request_sample.count = group->entry.weight;
		group->first->request_sample.weight_ns = group->entry.weight * weight_ns;
		if (!arrival.bytes.failed)
			event_sink__send(&delivery->sink, group->first);
	}
	tally__free(&groups);
	if (arrival.bytes.failed)
		return false;
	if (arrival.header.incomplete)
		send_loss(delivery, UNKNOWN, weight_ns, arrival.header.incomplete);
	delivery->chains->unreported += (int64_t)arrival.header.torn;
	if (delivery->stamp.time - delivery->chains->reported_at >= LOSS_INTERVAL_NS)
		report_torn(delivery);
	return true;
}

void chain_receiver__end(struct look_delivery *delivery)
{
	struct chain_receiver *receiver = delivery->chains;

	if (!receiver)
		return;
	report_torn(delivery);
	chain_stacks__free(&receiver->stacks);
	socket_table__free(&receiver->sockets);
	free(receiver);
	delivery->chains = NULL;
}
