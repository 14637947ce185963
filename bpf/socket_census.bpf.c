/* Walks over open sockets, for what no hook sees: older connections, and waits that go on. */
#include "bpf/connections.h"

#define DELAYED_ACK_NS (500 * NS_PER_MS)

/* Whether its last send came after its last data. TCP has those times in jiffies, which can tie. */
static __always_inline bool was_last_to_send(struct sock *sk)
{
	__u32 sent = TCP(sk, lsndtime), received = TCP(sk, inet_conn.icsk_ack.lrcvtime);
	__u64 until_ack_ns = (__u64)(TCP(sk, rcv_tstamp) - received) * config.jiffy_ns;

	if (!TCP(sk, bytes_sent))
		return false;
	if (TCP(sk, snd_una) != TCP(sk, write_seq) || !TCP(sk, bytes_received))
		return true;
	if (sent != received)
		return (__s32)(sent - received) > 0;
	/* An answer would have carried the ACK. A keep-alive's comes much later. */
	return until_ack_ns && until_ack_ns < DELAYED_ACK_NS;
}

/* Takes in a socket that the process had before it was traced, or was given by another. */
static __always_inline struct connection *adopt(struct wire_target *target, struct sock *sk)
{
	bool is_new = false;
	struct connection *connection = add_connection(target, sk, &is_new);

	if (!connection || !is_new)
		return connection;
	if (sock__is_unix(sk)) {
		connection->reply.position = unix__last_write(sk).position;
	} else if (sock__state(sk) == BPF_TCP_SYN_SENT) {
		connection->call.began = bpf_ktime_get_ns();
	} else if (sock__state(sk) == BPF_TCP_ESTABLISHED && was_last_to_send(sk)) {
		connection->call = (struct call){ .began = TCP(sk, first_tx_mstamp) * NS_PER_US,
						  .position = connection->reply.position--,
						  .is_inherited = true };
	}
	return connection;
}

static __always_inline void census__add_wait(struct wire_peer_census *census, __u64 began)
{
	__u64 ns = began ? elapsed(began, bpf_ktime_get_ns()) : 0;

	if (ns > census->oldest_wait_ns)
		census->oldest_wait_ns = ns;
}

static __always_inline void census__add(struct wire_peer_census *census,
					const struct connection *connection, struct sock *sk)
{
	bool is_closed_by_peer = sock__is_unix(sk) ? sk->sk_shutdown & RCV_SHUTDOWN
						   : sock__state(sk) == BPF_TCP_CLOSE_WAIT;
	/* A FIN takes up a sequence number. */
	__s32 unread =
		sock__is_unix(sk) ? 0 : TCP(sk, rcv_nxt) - TCP(sk, copied_seq) - is_closed_by_peer;

	if (census->number != control.socket_census)
		*census = (struct wire_peer_census){ .number = control.socket_census };
	if (sock__state(sk) == BPF_TCP_SYN_SENT) {
		census->connecting++;
		census__add_wait(census, connection->call.began);
		return;
	}
	census->open++;
	census->close_wait += is_closed_by_peer;
	census->unread_bytes += unread > 0 ? unread : 0;
	if (!is_closed_by_peer && is_waiting(connection)) {
		census->waiting++;
		census__add_wait(census, connection->call.began);
	}
}

/* When a process is first traced and then once a second, for each of its files. */
SEC("iter/task_file")
int count_sockets(struct bpf_iter__task_file *context)
{
	struct sock *sk = file__sock(context->file);
	struct task_struct *task = context->task;
	struct connection *connection;
	struct wire_target *target;
	struct wire_peer *peer;

	if (!task || !sk || sock__state(sk) == BPF_TCP_CLOSE)
		return 0;
	target = target__by_pid(task__pid(task));
	connection = look_up_connection(sk, true); /* the last census follows the end */
	if (target && !connection && sock__is_outgoing(sk)) {
		connection = adopt(target, sk);
		peer = connection ? peer_of(connection, sk) : NULL;
		if (peer && sock__is_unix(sk) && !control.is_first_census)
			count(peer->counts.connects, 1);
	}
	/* Several descriptors can lead to one socket. */
	if (!connection ||
	    (connection->seen.is_counted && connection->seen.census == control.socket_census))
		return 0;
	connection->seen.census = control.socket_census;
	connection->seen.is_counted = true;
	peer = peer_of(connection, sk);
	if (peer)
		census__add(&peer->census, connection, sk);
	return 0;
}

/* Lists where each process on the host can be reached. */
SEC("iter/task_file")
int list_servers(struct bpf_iter__task_file *context)
{
	struct sock *sk = file__sock(context->file);
	struct task_struct *task = context->task;
	struct wire_server_socket server;

	if (!task || !sk || !sock__is_tcp(sk) ||
	    (sock__state(sk) != BPF_TCP_LISTEN && !sk->sk_max_ack_backlog))
		return 0;
	server = (struct wire_server_socket){ task__pid(task), sock__network(sk),
					      tcp__endpoint(sk, false), tcp__endpoint(sk, true) };
	bpf_seq_write(context->meta->seq, &server, sizeof(server));
	return 0;
}
