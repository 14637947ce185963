/*
 * The requests that a process serves, from their arrival to the first byte of their response.
 *
 * HTTP/1 gives its method, path and status. TLS gives only that a client and its server took
 * turns, and HTTP/2 only that streams were opened.
 */
#include "bpf/requests.h"

/* The next request can be read before the hook has run for the response to the last. */
#define OPEN_REQUESTS 2
#define FRAMES_IN_A_READ 64
/* More new streams than this in one read are bytes of a body that look like a frame. */
#define STREAMS_IN_A_READ 4096
/* ChangeCipherSpec and the longest Finished. */
#define TLS_LAST_FLIGHT 80

struct open_request {
	struct wire_request record;
	__u32 position; /* how far the socket had been written when it was read */
};

struct client {
	__u32 serial, slot, epoch;
	__u32 begun, ended;		 /* requests */
	__u32 first_stream, last_stream; /* of HTTP/2 */
	__u64 unread_since;
	__u64 multiplexed_at; /* when that was last reported of TLS; 0 if it is not */
	__u8 protocol;
	bool awaits_tickets;
	struct open_request requests[OPEN_REQUESTS];
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct client);
} clients SEC(".maps");

static __always_inline struct wire_target *target_of(const struct client *client)
{
	struct wire_target *target = client ? target__by_slot(client->slot, client->serial) : NULL;

	if (!target || target->routes_epoch != client->epoch || target->ended)
		return NULL;
	return target__wants(target, STREAM_ROUTES) ? target : NULL;
}

static __always_inline struct client *find_client(struct sock *sk)
{
	/* Quicker than the look-up, and rules out what a process has connected itself. */
	return sk->sk_max_ack_backlog || sock__is_unix(sk)
		       ? bpf_sk_storage_get(&clients, sk, NULL, 0)
		       : NULL;
}

static __attribute__((noinline)) struct client *add_client(struct sock *sk)
{
	struct wire_target *target = sock__is_incoming(sk) ? current_target(STREAM_ROUTES) : NULL;
	struct client *client;

	if (!target)
		return NULL;
	client = bpf_sk_storage_get(&clients, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (!client) {
		count(target->totals.requests_unsent, 1);
		return NULL;
	}
	__builtin_memset(client, 0, __builtin_offsetof(struct client, requests));
	client->serial = target->serial;
	client->slot = target->slot;
	client->epoch = target->routes_epoch;
	return client;
}

static __always_inline __u16 listening_port(struct sock *sk)
{
	return sock__is_unix(sk) ? 0 : sk->__sk_common.skc_num;
}

static __always_inline struct open_request *request_at(struct client *client, __u32 number)
{
	return &client->requests[number % OPEN_REQUESTS];
}

/* Whether the latest request has had no response, so that what is read now is more of it. */
static __always_inline bool is_within_request(struct client *client, __u32 position)
{
	return client->begun != client->ended &&
	       request_at(client, client->begun - 1)->position == position;
}

/* Before its first read a socket is not watched, and only TCP's own coarse clock can tell. */
static __always_inline __u64 take_arrival(struct client *client, struct sock *sk)
{
	__u64 arrived = client->unread_since;
	__u32 jiffies = 0;

	client->unread_since = 0;
	if (arrived)
		return arrived;
	if (sock__is_tcp(sk))
		jiffies = bpf_jiffies64() - TCP(sk, inet_conn.icsk_ack.lrcvtime);
	return bpf_ktime_get_ns() - ((__s32)jiffies > 1 ? (jiffies - 1ULL) * config.jiffy_ns : 0);
}

/* The streams that a read of HTTP/2 opens. Numbers rise, so one that is missed counts later. */
static __attribute__((noinline)) __u32 count_streams(struct client *client, const void *start,
						     __u64 size)
{
	__u32 before = client->last_stream, stream;
	struct head frame = { 0 };
	__u64 at = 0;

	for (int i = 0; i < FRAMES_IN_A_READ && at + HTTP2_FRAME_HEADER <= size; i++) {
		if (bpf_probe_read_user(frame.bytes, HTTP2_FRAME_HEADER, start + at))
			break;
		if (head__is_http2_preface(&frame)) {
			at += HTTP2_PREFACE_SIZE;
			continue;
		}
		stream = head__http2_request(&frame);
		if (stream && !client->last_stream)
			client->first_stream = stream;
		if (stream > client->last_stream &&
		    (!client->last_stream || stream - client->last_stream < STREAMS_IN_A_READ))
			client->last_stream = stream;
		at += HTTP2_FRAME_HEADER + head__number(&frame, 0, 3);
	}
	if (before || !client->last_stream)
		return (client->last_stream - before) / 2;
	return (client->last_stream - client->first_stream) / 2 + 1;
}

static __always_inline void send_overlapped(struct client *client, struct wire_target *target,
					    struct sock *sk, __u32 requests)
{
	struct wire_request *record = &client->requests[0].record;

	client->ended = client->begun;
	request__begin(record, WIRE_HTTP2, listening_port(sk), 0);
	record->flags = REQUEST_OVERLAPPED;
	record->count = requests;
	request__send(record, target, bpf_ktime_get_ns());
}

static __always_inline bool begins_tls_request(struct client *client, struct wire_target *target,
					       struct sock *sk, const struct head *head)
{
	if (client->multiplexed_at || head__is_tls_upkeep(head)) {
		if (bpf_ktime_get_ns() - client->multiplexed_at > NS_PER_SEC / 2) {
			client->multiplexed_at = bpf_ktime_get_ns();
			send_overlapped(client, target, sk, 0);
		}
		return false;
	}
	if (!head__is_tls(head) || head__is_tls_alert(head))
		return false;
	if (head->bytes[0] != TLS_CHANGE_CIPHER_SPEC)
		return head->bytes[0] == TLS_DATA;
	client->awaits_tickets = true;
	return head->size > TLS_LAST_FLIGHT;
}

static __always_inline void learn_protocol(struct client *client, const struct head *head)
{
	enum wire_protocol protocol = head__protocol(head, client->protocol);

	/* The rest of a body may look like anything. */
	if (client->begun && protocol != WIRE_HTTP1 && client->protocol != WIRE_TLS)
		protocol = WIRE_OTHER;
	client->protocol = protocol;
}

static __always_inline void note_read(struct client *client, struct wire_target *target,
				      struct sock *sk, __u32 size)
{
	__u32 position = sock__writes(sk).position, streams;
	__u64 arrived = take_arrival(client, sk);
	struct open_request *request;
	struct buffer buffer;
	struct head head;

	if (is_within_request(client, position))
		return;
	buffer = current_buffer(size);
	head__read(&head, buffer, size);
	learn_protocol(client, &head);
	if (client->protocol == WIRE_HTTP2) {
		streams = count_streams(client, buffer.start, buffer.size);
		if (streams)
			send_overlapped(client, target, sk, streams);
		return;
	}
	if (client->protocol == WIRE_TLS ? !begins_tls_request(client, target, sk, &head)
					 : client->protocol != WIRE_HTTP1)
		return;

	/* Responses have gone out by a way that no hook sees. */
	if (client->begun - client->ended >= OPEN_REQUESTS) {
		count(target->totals.requests_unsent, OPEN_REQUESTS);
		client->ended = client->begun;
	}
	request = request_at(client, client->begun);
	request->position = position;
	/* The send that follows a handshake may be its session tickets, and not the response. */
	request__begin(&request->record, client->protocol, listening_port(sk),
		       client->awaits_tickets ? 0 : arrived);
	client->awaits_tickets = false;
	if (client->protocol == WIRE_HTTP1)
		request__read_line(&request->record, buffer.start, buffer.size);
	barrier();
	client->begun++;
}

static __always_inline void on_receive(struct sock *sk, int size, int flags)
{
	struct wire_target *target;
	struct client *client;

	if (size <= 0 || flags & (MSG_PEEK | MSG_ERRQUEUE) || sk->sk_type != SOCK_STREAM)
		return;
	client = find_client(sk);
	target = target_of(client);
	if (!target) {
		client = add_client(sk);
		target = target_of(client);
	}
	if (client && target)
		note_read(client, target, sk, size);
}
ON_RECEIVE(routes_receive, on_receive)

/* A response to a request that was pipelined, or whose first line was not understood. */
static __always_inline void send_unmatched(struct wire_target *target, struct sock *sk,
					   __u32 status)
{
	struct wire_request *record = bpf_ringbuf_reserve(&events, sizeof(*record), 0);

	if (!record) {
		count(target->totals.requests_unsent, 1);
		return;
	}
	request__begin(record, WIRE_HTTP1, listening_port(sk), 0);
	header__fill(&record->header, target, STREAM_ROUTES, RECORD_REQUEST, bpf_ktime_get_ns(), 0);
	record->status = status;
	record__send(record, false);
}

static __always_inline void on_send(struct sock *sk, int size)
{
	struct client *client = size > 0 ? find_client(sk) : NULL;
	struct wire_target *target = target_of(client);
	struct open_request *request;
	struct writes writes;
	struct head head;
	__u32 status = 0;
	bool is_open;

	if (!client || !target || !client->begun || client->multiplexed_at)
		return;
	writes = sock__writes(sk);
	request = request_at(client, client->ended);
	/* A request that was read after this send does not have it for a response. */
	is_open = client->begun != client->ended && request->position != writes.position;
	if (client->protocol != WIRE_TLS) {
		head__read(&head, current_buffer(size), size);
		status = head__http1_status(&head);
		if (status && is_interim(status) && is_open)
			request->position = writes.position;
		if (is_interim(status))
			return;
		if (!is_open)
			send_unmatched(target, sk, status);
	}
	if (!is_open)
		return;
	request->record.status = status;
	request__send(&request->record, target, writes.at);
	client->ended++;
}
ON_SEND(routes_send, on_send)

static __always_inline void note_arrival(struct client *client)
{
	if (client && !client->unread_since)
		client->unread_since = bpf_ktime_get_ns();
}

/* (socket, segment) */
SEC("tp_btf/tcp_probe")
int routes_segment(__u64 *arguments)
{
	struct client *client = find_client(SOCK_ARGUMENT);

	if (client && !client->unread_since && tcp__payload_size((void *)arguments[1]))
		note_arrival(client);
	return 0;
}

static __always_inline void on_readable(struct sock *sk)
{
	if (!sock__is_unix(sk))
		return;
	/* If a reader has been quicker than this hook, the time would pass for the next request's.
	 */
	if (sk->sk_receive_queue.qlen)
		note_arrival(find_client(sk));
	unix__note_write(sk, STREAM_ROUTES);
}
ON_READABLE(routes_readable, on_readable)

/* (socket, old state, new state). After a client's FIN, a response can still be sent. */
SEC("tp_btf/inet_sock_set_state")
int routes_state(__u64 *arguments)
{
	struct sock *sk = SOCK_ARGUMENT;
	int from = arguments[1], to = arguments[2];
	struct open_request *request;
	struct wire_target *target;
	struct client *client;

	if ((from != BPF_TCP_ESTABLISHED && from != BPF_TCP_CLOSE_WAIT) || to == BPF_TCP_CLOSE_WAIT)
		return 0;
	client = find_client(sk);
	target = target_of(client);
	if (!client || !target || !is_within_request(client, TCP(sk, write_seq)))
		return 0;
	request = request_at(client, client->begun - 1);
	request->record.flags |= REQUEST_ABORTED;
	request__send(&request->record, target, bpf_ktime_get_ns());
	client->begun--;
	return 0;
}
