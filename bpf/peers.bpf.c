/*
 * Times the calls that a process makes on its connections.
 *
 * A call is what the process sends, and its reply is what arrives next. Arrival is seen in the
 * network stack, so a process that is slow to read does not make its peer look slow. The hooks for
 * the two can run in either order or at once; whichever comes second ends the call.
 */
#include "bpf/connections.h"

/* A send of this size has filled a buffer, and the next belongs to the same call. */
#define FULL_SEND 4096
/* One below this size is the end of a chunked body. */
#define TAIL_SEND 40
/* Bytes that come unasked after such a silence are not the rest of a reply. */
#define PUSH_GAP_NS (100 * NS_PER_MS)
/* A send that is followed by a close within this time was a goodbye. */
#define GOODBYE_NS (10 * NS_PER_MS)

/*
 * What can arrive ahead of the real answer. Npgsql puts DISCARD ALL or BEGIN before a query, and
 * each is answered at once. A TLS 1.3 server sends session tickets after the handshake.
 */
#define POSTGRES_PREAMBLE 32
#define POSTGRES_PRELUDE_LIMIT 4
#define TLS_PREAMBLE 56
#define TLS_TICKETS 640
#define TLS_ALERT_SIZE (TLS_RECORD_HEADER + 2 + TLS12_OVERHEAD)

static __always_inline struct connection *find_connection(struct sock *sk)
{
	return look_up_connection(sk, false);
}

/* No hook sees a Unix socket connect, so its first send stands for that. */
static __attribute__((noinline)) struct connection *add_unix_connection(struct sock *sk)
{
	struct unix_writes *noted = unix__writes(sk);
	struct wire_target *target = noted ? target__by_slot(noted->slot, noted->serial) : NULL;
	struct connection *connection;
	struct wire_peer *peer;
	bool is_new = false;

	if (!target || !target__wants(target, STREAM_PEERS) || !sock__is_outgoing(sk))
		return NULL;
	connection = add_connection(target, sk, &is_new);
	peer = connection && is_new ? peer_of(connection, sk) : NULL;
	if (peer)
		count(peer->counts.connects, 1);
	return connection;
}

static __always_inline __u32 latency_bucket(__u64 ns)
{
	__u64 value = ns >> LATENCY_UNIT_BITS, shift = 0, bucket;

	/* Without branches, of which the verifier would follow every combination. */
#pragma unroll
	for (__u64 step = 16; step; step /= 2) {
		__u64 above = value >> (shift + step + LATENCY_STEP_BITS);

		barrier_var(above);
		above = -above;
		barrier_var(above);
		shift += (above >> 63) * step;
	}
	bucket = (shift << LATENCY_STEP_BITS) + (value >> shift);
	barrier_var(bucket);
	return bucket < LATENCY_BUCKETS ? bucket : LATENCY_BUCKETS - 1;
}

static __always_inline void note_wait(struct wire_peer *peer, __u64 ns)
{
	__u32 census = control.socket_census;
	typeof(&peer->longest_waits[0]) longest = &peer->longest_waits[census % 2];

	if (longest->after_census != census || ns > longest->ns)
		*longest = (typeof(*longest)){ census, ns };
}

/* Ends the call if it has a reply of more than @least bytes. */
static __attribute__((noinline)) void end_call(struct connection *connection,
					       struct wire_peer *peer, __u32 least)
{
	struct call call = connection->call;
	struct reply reply;
	__u64 arrived, ns, bucket;

	barrier();
	if (!call.began || !has_reply(connection))
		return;
	barrier();
	reply = connection->reply;
	if (reply.bytes <= least ||
	    __sync_val_compare_and_swap(&connection->call.began, call.began, 0) != call.began ||
	    call.is_inherited)
		return;

	arrived = call.preamble ? reply.last_at : reply.first_at;
	if (connection->is_multiplexed) {
		count(peer->counts.overlapped, 1);
		if (connection->has_upkeep || connection->protocol == WIRE_REDIS)
			note_wait(peer, elapsed(call.began, reply.first_at));
		return;
	}
	ns = elapsed(call.last_sent, arrived);
	note_wait(peer, ns);
	count(peer->counts.answers, 1);
	count(peer->counts.latency_ns, ns);
	bucket = latency_bucket(ns);
	barrier_var(bucket);
	if (bucket < LATENCY_BUCKETS)
		count(peer->latencies[bucket], 1);
}

static __always_inline bool may_push(const struct connection *connection)
{
	return connection->protocol != WIRE_HTTP1 && connection->protocol != WIRE_POSTGRES;
}

static __always_inline void note_arrival(struct connection *connection, struct sock *sk,
					 __u32 position, __u32 size)
{
	struct wire_peer *peer = peer_of(connection, sk);
	struct reply *reply = &connection->reply;
	__u64 now = bpf_ktime_get_ns();

	if (!peer)
		return;
	count(peer->counts.received_bytes, size);
	if (reply->position != position) {
		if (has_reply(connection))
			end_call(connection, peer, 0);
		reply->first_at = reply->last_at = now;
		reply->bytes = 0;
		barrier();
		reply->position = position;
	} else if (connection->protocol == WIRE_TLS && size <= TLS_ALERT_SIZE) {
		return;
	} else if (!connection->call.began && reply->last_at && may_push(connection) &&
		   now - reply->last_at > PUSH_GAP_NS) {
		connection->is_multiplexed = true;
	}
	reply->last_at = now;
	/* Atomic, so that the hook for sends sees this or is seen by what follows. */
	if (__sync_fetch_and_add(&reply->bytes, size) + size > connection->call.preamble)
		end_call(connection, peer, connection->call.preamble);
}

/* Whether a send expects an answer. */
static __always_inline bool is_call(struct connection *connection, const struct head *head)
{
	switch (connection->protocol) {
	case WIRE_HTTP2:
		connection->is_multiplexed = connection->has_upkeep = true;
		/* Headers that follow a frame for upkeep in one send are most of it. */
		return head__http2_request(head) ||
		       (head->bytes[3] == HTTP2_WINDOW_UPDATE && head->size > TAIL_SEND);
	case WIRE_TLS:
		if (head__is_tls_upkeep(head) &&
		    (!connection->call.began || connection->has_upkeep)) {
			connection->is_multiplexed = connection->has_upkeep = true;
			return false;
		}
		if (head->bytes[0] == TLS_CHANGE_CIPHER_SPEC)
			connection->awaits_tickets = true;
		return head->bytes[0] == TLS_DATA ? !head__is_tls_alert(head) : !head__is_tls(head);
	case WIRE_POSTGRES:
		return head->bytes[0] != 'X'; /* Terminate */
	default:
		return true;
	}
}

/* The Query messages at the start of a send that goes on after them. */
static __attribute__((noinline)) __u32 count_preludes(const void *start, __u64 size)
{
	__u32 preludes = 0;

	for (__u64 at = 0; preludes < POSTGRES_PRELUDE_LIMIT; preludes++) {
		struct head message;

		if (bpf_probe_read_user(message.bytes, 5, start + at))
			break;
		at += 1 + head__number(&message, 1, 4);
		if (message.bytes[0] != 'Q' || at >= size)
			break;
	}
	return preludes;
}

static __always_inline __u32 preamble_of(struct connection *connection, struct buffer buffer)
{
	bool awaits_tickets = connection->awaits_tickets;

	connection->awaits_tickets = false;
	if (connection->is_multiplexed)
		return 0;
	if (connection->protocol == WIRE_TLS)
		return awaits_tickets ? TLS_TICKETS : TLS_PREAMBLE;
	if (connection->protocol == WIRE_POSTGRES)
		return count_preludes(buffer.start, buffer.size) * POSTGRES_PREAMBLE;
	return 0;
}

/* Whether a send that finds a call open is another call, and not more of that one. */
static __always_inline bool overlaps(const struct connection *connection, const struct head *head)
{
	if (connection->protocol == WIRE_REDIS)
		return head__is_redis(head);
	return connection->protocol != WIRE_HTTP1 && connection->call.last_size < FULL_SEND &&
	       head->size >= TAIL_SEND;
}

static __always_inline void note_send(struct connection *connection, struct sock *sk, __u32 size)
{
	struct writes writes = sock__writes(sk);
	struct wire_peer *peer = peer_of(connection, sk);
	struct buffer buffer = current_buffer(size);
	struct call *call = &connection->call;
	struct head head;

	if (!peer)
		return;
	count(peer->counts.sent_bytes, size);
	/* A reply that was short enough to be a preamble is all that the last call got. */
	if (call->began && connection->reply.position != writes.position)
		end_call(connection, peer, 0);
	head__read(&head, buffer, size);
	if (!call->began || call->is_inherited)
		connection->protocol = head__protocol(&head, connection->protocol);
	if (peer->protocol != connection->protocol) /* every CPU reads this line of the cache */
		peer->protocol = connection->protocol;
	if (call->is_inherited && connection->protocol != WIRE_REDIS)
		call->began = 0;
	if (!is_call(connection, &head))
		return;

	call->is_inherited = false;
	if (call->began && overlaps(connection, &head))
		connection->is_multiplexed = true;
	call->last_sent = writes.at;
	call->last_size = size;
	if (call->began && connection->is_multiplexed) {
		call->preamble = 0;
		return;
	}
	call->position = writes.position;
	if (!call->began)
		call->preamble = preamble_of(connection, buffer);
	__sync_lock_test_and_set(&call->began, call->began ?: writes.at);
	if (has_reply(connection))
		end_call(connection, peer, call->preamble);
}

static __always_inline void on_send(struct sock *sk, int size)
{
	struct connection *connection;

	if (size <= 0 || (sock__is_tcp(sk) && sk->sk_max_ack_backlog))
		return;
	connection = find_connection(sk);
	if (!connection && sock__is_unix(sk) && current_target(STREAM_PEERS))
		connection = add_unix_connection(sk);
	if (connection)
		note_send(connection, sk, size);
}
ON_SEND(peers_send, on_send)

/* (socket, segment), for each that reaches an established connection */
SEC("tp_btf/tcp_probe")
int peers_segment(__u64 *arguments)
{
	struct sock *sk = SOCK_ARGUMENT;
	struct connection *connection = sk->sk_max_ack_backlog ? NULL : find_connection(sk);
	__u32 size = connection ? tcp__payload_size((void *)arguments[1]) : 0;

	if (connection && size)
		note_arrival(connection, sk, sock__writes(sk).position, size);
	return 0;
}

static __always_inline void on_readable(struct sock *sk)
{
	struct connection *connection;

	if (!sock__is_unix(sk))
		return;
	unix__note_write(sk, STREAM_PEERS);
	connection = find_connection(sk) ?: add_unix_connection(sk);
	/* An empty queue has been read already, and what was in it is taken for a whole answer. */
	if (connection)
		note_arrival(connection, sk, unix__last_write(sk).position,
			     sk->sk_receive_queue.qlen
				     ? BPF_CORE_READ(sk, sk_receive_queue.prev, len)
				     : FULL_SEND);
}
ON_READABLE(peers_readable, on_readable)

enum ending {
	ENDED_BY_PROCESS,
	ENDED_BY_PEER,
};

static __always_inline void end_connection(struct connection *connection, struct wire_peer *peer,
					   enum ending ending)
{
	__u64 now = bpf_ktime_get_ns(), ns = elapsed(connection->call.began, now);
	bool was_waiting = is_waiting(connection) && !connection->call.is_inherited;

	connection->call.began = 0;
	if (!was_waiting || (connection->protocol != WIRE_HTTP1 &&
			     elapsed(connection->call.last_sent, now) < GOODBYE_NS))
		return;
	note_wait(peer, ns);
	if (ending == ENDED_BY_PEER) {
		count(peer->counts.dropped, 1);
	} else {
		count(peer->counts.given_up, 1);
		count(peer->counts.given_up_ns, ns);
	}
}

static __always_inline void begin_connect(struct sock *sk)
{
	struct wire_target *target = current_target(STREAM_PEERS);
	bool is_new;
	struct connection *connection = target ? add_connection(target, sk, &is_new) : NULL;

	if (connection)
		connection->call.began = bpf_ktime_get_ns();
}

static __always_inline void end_connect(struct connection *connection, struct wire_peer *peer,
					struct sock *sk, bool has_succeeded)
{
	if (has_succeeded) {
		count(peer->counts.connects, 1);
		count(peer->counts.connect_ns, elapsed(connection->call.began, bpf_ktime_get_ns()));
	} else {
		count(peer->counts.failed_connects, 1);
	}
	connection->call.began = 0;
	connection->reply.position = TCP(sk, write_seq);
}

static __always_inline void leave_state(struct sock *sk, int from, int to)
{
	struct connection *connection = find_connection(sk);
	struct wire_peer *peer = connection ? peer_of(connection, sk) : NULL;

	if (!connection || !peer)
		return;
	if (from == BPF_TCP_SYN_SENT)
		end_connect(connection, peer, sk, to != BPF_TCP_CLOSE);
	else if (to == BPF_TCP_CLOSE_WAIT || sk->sk_err)
		end_connection(connection, peer, ENDED_BY_PEER);
	else if (to == BPF_TCP_CLOSE || sk->sk_shutdown & RCV_SHUTDOWN)
		end_connection(connection, peer, ENDED_BY_PROCESS);
	else /* it still reads, but no hook sees what reaches a half-closed socket */
		connection->call.began = 0;
}

/* (socket, old state, new state) */
SEC("tp_btf/inet_sock_set_state")
int peers_state(__u64 *arguments)
{
	struct sock *sk = SOCK_ARGUMENT;
	int from = arguments[1], to = arguments[2];

	if (!sock__is_tcp(sk))
		return 0;
	if (to == BPF_TCP_SYN_SENT)
		begin_connect(sk);
	else if (from == BPF_TCP_SYN_SENT || from == BPF_TCP_ESTABLISHED)
		leave_state(sk, from, to);
	if (to == BPF_TCP_CLOSE)
		bpf_map_delete_elem(&connections, &(__u64){ (__u64)sk });
	return 0;
}

SEC("tp_btf/tcp_receive_reset")
int peers_reset(__u64 *arguments)
{
	struct sock *sk = SOCK_ARGUMENT;
	struct connection *connection = find_connection(sk);
	struct wire_peer *peer = connection ? peer_of(connection, sk) : NULL;

	/* Neither a refusal, nor the answer to a socket that the process has closed. */
	if (peer && sock__state(sk) != BPF_TCP_SYN_SENT && sk->sk_socket)
		count(peer->counts.resets, 1);
	return 0;
}

SEC("tp_btf/tcp_retransmit_skb")
int peers_retransmit(__u64 *arguments)
{
	struct sock *sk = SOCK_ARGUMENT;
	struct connection *connection = find_connection(sk);
	struct wire_peer *peer = connection ? peer_of(connection, sk) : NULL;

	if (peer)
		count(peer->counts.retransmits, 1);
	return 0;
}
