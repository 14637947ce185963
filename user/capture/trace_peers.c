/* The kernel counts for each peer. Once a second, what has changed becomes an event. */
#include "user/capture/trace_peers.h"

#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/capture/local_servers.h"
#include "user/capture/looks.h"
#include "user/capture/programs.h"
#include "user/capture/socket_hooks.h"
#include "user/capture/tracer.h"
#include "user/model/traffic.h"

#define WHAT "peers"
#define BATCH 32
#define CENSUSES_PER_CLEANING 5
#define IDLE_NS (10 * NS_PER_SEC) /* after which a peer without sockets is forgotten */
/* A server may not have accepted yet when its peer is first seen. */
#define NAMING_ATTEMPTS 3
/* Looking for servers takes no more than this part of the time. */
#define NAMING_COST_FACTOR 200
/* Of looks for the method that awaits a peer. A multiplexer's calls never lead to its socket. */
#define METHOD_ATTEMPTS 3
#define LAST_LOOK_PATIENCE_NS (5 * NS_PER_SEC)

_Static_assert(WIRE_REDIS - 1 == PROTOCOL_REDIS, "both list the protocols in one order");

struct known_peer {
	struct wire_peer_key key;
	struct wire_peer now;
	struct wire_peer_counts reported;
	uint32_t reported_latencies[LATENCY_BUCKETS];
	int64_t longest_wait_ns; /* since the last event */
	int64_t active_at;
	bool had_sockets;

	int naming_attempts, method_attempts;
	pid_t pid;
	char name[NEIGHBOUR_NAME_SIZE];
	UT_hash_handle hh;
};

struct peer_census {
	int64_t next_naming;
	struct wire_peer_key keys[BATCH];
	struct wire_peer values[BATCH];
};

#define COMMON_PROGRAMS                                                                            \
	"peers_segment", "peers_state", "peers_reset", "peers_retransmit", "count_sockets",        \
		"list_servers", NULL

static const char *const *choose_programs(void)
{
	static const char *const tracepoints[] = { "peers_send", "peers_readable",
						   COMMON_PROGRAMS };
	static const char *const functions[] = { "peers_send_tcp", "peers_send_unix",
						 "peers_readable_any", COMMON_PROGRAMS };

	return socket_hooks__are_tracepoints() ? tracepoints : functions;
}

static int open_census(struct capture *capture)
{
	capture->peer_census = xcalloc(1, sizeof(*capture->peer_census));
	return 0;
}

static void close_census(struct capture *capture)
{
	free(capture->peer_census);
}

static void forget_peer(struct target *target, struct known_peer *peer)
{
	bpf_map_delete_elem(programs__map_fd(target->capture, "peers"), &peer->key);
	HASH_DEL(target->peers, peer);
	free(peer);
}

static void forget_peers(struct target *target)
{
	struct known_peer *peer, *next;

	HASH_ITER(hh, target->peers, peer, next)
		forget_peer(target, peer);
}

static void count_sockets(const struct target *target)
{
	union bpf_iter_link_info only = { .task.pid = target->pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &only,
		    .link_info_len = sizeof(only));
	struct bpf_link *link = bpf_program__attach_iter(
		programs__find(target->capture, "count_sockets"), &options);

	if (programs__run_iterator(link) && !target__is_gone(target))
		target__lost(target, WHAT, UNKNOWN, 0, "its sockets could not be listed");
	bpf_link__destroy(link);
}

static void peers_turned(struct target *target, bool on)
{
	struct wire_control *control = programs__control(target->capture);

	if (!on)
		return;
	forget_peers(target);
	target->wire->peers_epoch++;
	control->is_first_census = true;
	count_sockets(target);
	control->is_first_census = false;
}

static void update(struct target *target, const struct wire_peer_key *key,
		   const struct wire_peer *value, uint32_t census)
{
	struct known_peer *peer;

	HASH_FIND(hh, target->peers, key, sizeof(*key), peer);
	if (!peer) {
		peer = xcalloc(1, sizeof(*peer));
		peer->key = *key;
		HASH_ADD(hh, target->peers, key, sizeof(*key), peer);
	}
	peer->now = *value;
	if (value->census.number != census)
		peer->now.census = (struct wire_peer_census){ 0 };
	if (value->longest_waits[(census - 1) % 2].after_census == census - 1)
		peer->longest_wait_ns = MAX(peer->longest_wait_ns,
					    (int64_t)value->longest_waits[(census - 1) % 2].ns);
}

static void read_peers(struct capture *capture, uint32_t census)
{
	struct wire_peer_key *keys = capture->peer_census->keys;
	struct wire_peer *values = capture->peer_census->values;
	int fd = programs__map_fd(capture, "peers"), err = 0;
	uint64_t position;

	for (void *from = NULL; !err; from = &position) {
		uint32_t count = BATCH;

		err = bpf_map_lookup_batch(fd, from, &position, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!err || err == -ENOENT); i++) {
			struct target *target = capture->by_slot[keys[i].slot];

			if (target && target->process->id == keys[i].serial &&
			    target->counted_subjects & SUBJECT_PEERS)
				update(target, &keys[i], &values[i], census);
			else
				bpf_map_delete_elem(fd, &keys[i]);
		}
	}
}

static void set_process(struct known_peer *peer, pid_t pid)
{
	peer->naming_attempts++;
	if (pid && neighbour__name(pid, peer->name))
		peer->pid = pid;
}

static void name_peers(struct capture *capture)
{
	int64_t began = clock__monotonic(), cpu_before = clock__read(CLOCK_THREAD_CPUTIME_ID);
	VEC(struct server_query) queries = { 0 };

	for (struct target *target = capture->targets; target; target = target->hh.next) {
		for (struct known_peer *peer = target->peers; peer; peer = peer->hh.next) {
			if (peer->pid || peer->naming_attempts == NAMING_ATTEMPTS)
				continue;
			if (!peer->key.remote.port)
				set_process(peer, (pid_t)peer->now.unix_pid);
			else if (began >= capture->peer_census->next_naming || capture->is_finished)
				vec__push(&queries,
					  (struct server_query){ peer->now.network, peer->now.local,
								 peer->key.remote, peer });
		}
	}
	if (!queries.count)
		return;
	local_servers__find(capture, queries.items, queries.count);
	vec_for_each(query, &queries)
		set_process(query->context, query->pid);
	vec__free(&queries);
	capture->peer_census->next_naming =
		began + (clock__read(CLOCK_THREAD_CPUTIME_ID) - cpu_before) * NAMING_COST_FACTOR;
}

/* No hook sees a Unix socket close, nor any socket while no process is traced. */
static void forget_closed_sockets(const struct capture *capture, uint32_t census)
{
	const struct bpf_map *map = programs__map(capture, "connections");
	size_t size = bpf_map__value_size(map);
	char *values = xcalloc(BATCH, size);
	uint64_t keys[BATCH], position;
	int fd = bpf_map__fd(map), err = 0;

	for (void *from = NULL; !err; from = &position) {
		uint32_t count = BATCH;

		err = bpf_map_lookup_batch(fd, from, &position, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!err || err == -ENOENT); i++)
			if (census - ((struct wire_connection *)(values + i * size))->census > 1)
				bpf_map_delete_elem(fd, &keys[i]);
	}
	free(values);
}

static void take_census(struct capture *capture)
{
	bool is_needed = false;
	uint32_t census;

	for (struct target *target = capture->targets; target; target = target->hh.next)
		is_needed |= target->counted_subjects & SUBJECT_PEERS;
	if (!is_needed)
		return;
	census = ++programs__control(capture)->socket_census;
	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->counted_subjects & SUBJECT_PEERS && !target->wire->ended)
			count_sockets(target);
	if (census % CENSUSES_PER_CLEANING == 0)
		forget_closed_sockets(capture, census);
	read_peers(capture, census);
	name_peers(capture);
}

static const char *address_of(const struct known_peer *peer, char out[UNIX_PATH_SIZE + 1])
{
	const __u32 *address = peer->key.remote.address;
	size_t size = MIN(peer->now.unix_path_size, UNIX_PATH_SIZE);

	if (peer->key.remote.port)
		return IN6_IS_ADDR_V4MAPPED(address)
			       ? inet_ntop(AF_INET, &address[3], out, UNIX_PATH_SIZE)
			       : inet_ntop(AF_INET6, address, out, UNIX_PATH_SIZE);
	memcpy(out, peer->now.unix_path, size);
	out[size] = '\0';
	if (size && !out[0]) /* an abstract one, as ss shows it */
		out[0] = '@';
	return out;
}

void peers__note_await(struct target *target, const struct event *await)
{
	const struct await_target *wait = &await->await.wait;
	char address[UNIX_PATH_SIZE + 1];

	for (struct known_peer *peer = target->peers; peer && wait->peer_address;
	     peer = peer->hh.next)
		if (MAX(wait->peer_port, 0) == peer->key.remote.port &&
		    text__equal(wait->peer_address, address_of(peer, address)))
			peer->method_attempts = METHOD_ATTEMPTS;
}

/* A look finds a peer's method only while a call waits, so it is taken when one does. */
static void look_for_methods(struct target *target, int64_t now)
{
	bool is_due = false;

	if (!(target__interest(target).subjects & SUBJECT_AWAITS) ||
	    looks__is_running(target, LOOK_AWAITS) || now < target->next_method_look)
		return;
	for (struct known_peer *peer = target->peers; peer; peer = peer->hh.next) {
		if (peer->now.census.waiting && peer->method_attempts < METHOD_ATTEMPTS) {
			peer->method_attempts++;
			is_due = true;
		}
	}
	if (!is_due)
		return;
	target->next_look[LOOK_AWAITS] = now;
	/* However many peers come and go, looks grow rarer as the run goes on. */
	target->next_method_look = now + (now - target->found_at) / 2;
}

static void finish_peers(struct capture *capture)
{
	int64_t deadline = clock__monotonic() + LAST_LOOK_PATIENCE_NS;

	for (struct target *target = capture->targets; target; target = target->hh.next)
		if (target->live & SUBJECT_PEERS && looks__is_running(target, LOOK_AWAITS))
			looks__wait(target, LOOK_AWAITS, deadline);
}

static int64_t bucket_start(size_t bucket)
{
	const size_t steps = 1 << LATENCY_STEP_BITS;
	size_t shift = MAX(bucket / steps, 1) - 1;

	return (int64_t)(bucket - shift * steps) << (shift + LATENCY_UNIT_BITS);
}

static void take_latencies(struct known_peer *peer, const struct peer_event *event,
			   struct histogram *latencies)
{
	for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
		int64_t count = peer->now.latencies[i] - peer->reported_latencies[i];

		/* If one bucket has them all, their mean is nearer than its middle. */
		if (count && count == event->answers)
			histogram__add_many(latencies, event->latency.total_ns / count, count);
		else if (count)
			histogram__add_many(latencies,
					    MAX(MIN((bucket_start(i) + bucket_start(i + 1)) / 2,
						    event->longest_wait_ns),
						bucket_start(i)),
					    count);
	}
	memcpy(peer->reported_latencies, peer->now.latencies, sizeof(peer->reported_latencies));
}

#define CHANGE(member) ((int64_t)(peer->now.counts.member - peer->reported.member))

static void describe(const struct known_peer *peer, struct peer_event *event)
{
	const struct wire_peer_census *census = &peer->now.census;

	event->protocol = (int64_t)peer->now.protocol - 1;
	event->pid = (int64_t)peer->pid ?: UNKNOWN;
	event->name = peer->pid ? peer->name : NULL;
	event->answers = CHANGE(answers);
	event->overlapped = CHANGE(overlapped);
	event->latency.total_ns = CHANGE(latency_ns);
	event->longest_wait_ns = peer->longest_wait_ns ?: UNKNOWN;
	event->connects = CHANGE(connects);
	event->sent_bytes = CHANGE(sent_bytes);
	event->waiting = census->waiting;
	event->oldest_wait_ns = (int64_t)census->oldest_wait_ns ?: UNKNOWN;
	event->open = census->open;
	event->close_wait = census->close_wait;
	if (!peer->key.remote.port) /* the rest cannot be seen of a Unix socket */
		return;

	event->port = peer->key.remote.port;
	event->given_up = CHANGE(given_up);
	event->given_up_ns = CHANGE(given_up_ns);
	event->dropped = CHANGE(dropped);
	event->connect_ns = CHANGE(connect_ns);
	event->failed_connects = CHANGE(failed_connects);
	event->resets = CHANGE(resets);
	event->retransmits = CHANGE(retransmits);
	event->received_bytes = CHANGE(received_bytes);
	event->connecting = census->connecting;
	event->unread_bytes = (int64_t)census->unread_bytes;
}

static void send_peer(const struct target *target, struct known_peer *peer, int64_t now)
{
	struct event event = target__event(target, EVENT_PEER, target->counted_at);
	struct histogram latencies = { 0 };
	char address[UNIX_PATH_SIZE + 1], *text;

	event.peer.address = address_of(peer, address);
	event.peer.interval_ns = now - target->counted_at;
	describe(peer, &event.peer);
	take_latencies(peer, &event.peer, &latencies);
	text = traffic__settle(&event, &latencies);
	target__send(target, &event);
	free(text);
	peer->reported = peer->now.counts;
	peer->longest_wait_ns = 0;
}

static void send_peers(struct target *target, const struct wire_totals *change,
		       struct counters_event *counters UNUSED)
{
	int64_t now = clock__monotonic();
	struct known_peer *peer, *next;

	if (change->peers_uncounted)
		target__lost(
			target, WHAT, (int64_t)change->peers_uncounted, target->counted_at,
			"sends, arrivals or connects went uncounted: the host has too many peers");
	HASH_ITER(hh, target->peers, peer, next) {
		bool has_sockets = peer->now.census.open || peer->now.census.connecting;

		if (has_sockets || peer->had_sockets || peer->longest_wait_ns ||
		    memcmp(&peer->now.counts, &peer->reported, sizeof(peer->reported)) != 0) {
			send_peer(target, peer, now);
			peer->had_sockets = has_sockets;
			peer->active_at = now;
		} else if (now - peer->active_at > IDLE_NS) {
			forget_peer(target, peer);
		}
	}
	look_for_methods(target, now);
}

const struct tracer peer_tracer = {
	.subject = SUBJECT_PEERS,
	.what = WHAT,
	.choose_programs = choose_programs,
	.problem = socket_hooks__problem,
	.open = open_census,
	.close = close_census,
	.turned = peers_turned,
	.finish = finish_peers,
	.second = take_census,
	.count = send_peers,
	.forget = forget_peers,
};
