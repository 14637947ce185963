/* The connections that a process makes, with totals for each address that it calls. */
#pragma once

#include "bpf/protocols.h"

#define CONNECTION_LIMIT 65536 /* for the whole host */

struct call {
	__u64 began; /* 0 for none. While the socket connects, when that began */
	__u64 last_sent;
	__u32 position, last_size;
	__u32 preamble;
	bool is_inherited; /* sent before tracing began, so it may have needed no answer */
};

/* All that has arrived since the socket was written up to @position. */
struct reply {
	__u64 first_at, last_at;
	__u32 position, bytes;
};

struct connection {
	struct wire_connection seen;
	struct wire_peer_key peer;
	__u32 epoch;
	__u32 inode;	 /* of a Unix socket, whose end no hook sees */
	__u32 census;	 /* the last that found it open, or the one before it was made */
	bool is_counted; /* in that one */
	struct call call;
	struct reply reply;
	__u8 protocol;
	bool is_multiplexed; /* calls overlap, or the peer pushes */
	bool has_upkeep;     /* so its other sends are known to be calls */
	bool awaits_tickets;
};

/* Not the socket's own storage, which a walk over a process's files may not reach. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CONNECTION_LIMIT);
	__type(key, __u64); /* the address of its socket */
	__type(value, struct connection);
} connections __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PEER_LIMIT);
	__type(key, struct wire_peer_key);
	__type(value, struct wire_peer);
} peers __weak SEC(".maps");

static const struct wire_peer blank_peer;

/* Returns its size. An abstract one starts with a NUL. */
static __always_inline __u32 read_unix_path(char path[UNIX_PATH_SIZE], struct sock *sk)
{
	struct unix_address *address = unix__address(unix__other_end(sk));
	__u64 size = BPF_CORE_READ(address, len) - sizeof(unsigned short);

	barrier_var(size);
	if (size > UNIX_PATH_SIZE)
		size = UNIX_PATH_SIZE;
	bpf_core_read(path, size, &address->name[0].sun_path);
	return size;
}

static __attribute__((noinline)) __u64 hash_unix_path(struct sock *sk)
{
	__u64 words[UNIX_PATH_SIZE / 8 + 1] = { 0 }, hash = 0;

	read_unix_path((char *)words, sk);
	for (__u32 i = 0; i < sizeof(words) / 8; i++) {
		hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}

static __attribute__((noinline)) void add_peer(const struct connection *connection, struct sock *sk)
{
	struct wire_target *target =
		target__by_slot(connection->peer.slot, connection->peer.serial);
	struct wire_peer *peer;

	bpf_map_update_elem(&peers, &connection->peer, &blank_peer, BPF_NOEXIST);
	peer = bpf_map_lookup_elem(&peers, &connection->peer);
	if (!peer) {
		if (target)
			count(target->totals.peers_uncounted, 1);
	} else if (sock__is_unix(sk)) {
		peer->unix_pid = pid__visible(sk->sk_peer_pid);
		peer->unix_path_size = read_unix_path(peer->unix_path, sk);
	} else {
		peer->network = sock__network(sk);
		peer->local = tcp__endpoint(sk, false);
	}
}

/* User space removes idle peers, so one may have to be made again. */
static __always_inline struct wire_peer *peer_of(const struct connection *connection,
						 struct sock *sk)
{
	struct wire_peer *peer = bpf_map_lookup_elem(&peers, &connection->peer);

	if (peer)
		return peer;
	add_peer(connection, sk);
	return bpf_map_lookup_elem(&peers, &connection->peer);
}

static __always_inline struct wire_target *target_of(const struct connection *connection)
{
	struct wire_target *target =
		target__by_slot(connection->peer.slot, connection->peer.serial);

	return target && target->peers_epoch == connection->epoch && !target->ended ? target : NULL;
}

static __always_inline struct connection *look_up_connection(struct sock *sk, bool if_muted)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &(__u64){ (__u64)sk });
	struct wire_target *target = connection ? target_of(connection) : NULL;

	if (!connection || !target || !(if_muted || target__wants(target, STREAM_PEERS)))
		return NULL;
	return connection->inode == (sock__is_unix(sk) ? sock__inode(sk) : 0) ? connection : NULL;
}

/* Two hooks can do this at once, and then share the connection. @is_new is set in one of them. */
static __attribute__((noinline)) struct connection *add_connection(struct wire_target *target,
								   struct sock *sk, bool *is_new)
{
	struct connection blank, *connection;
	__u64 key = (__u64)sk, hash;

	__builtin_memset(&blank, 0, sizeof(blank));
	if (sock__is_unix(sk)) {
		hash = hash_unix_path(sk);
		__builtin_memcpy(blank.peer.remote.address, &hash, sizeof(hash));
		blank.inode = sock__inode(sk);
	} else {
		blank.peer.remote = tcp__endpoint(sk, true);
		blank.reply.position = TCP(sk, write_seq);
	}
	blank.peer.serial = target->serial;
	blank.peer.slot = target->slot;
	blank.epoch = target->peers_epoch;
	blank.seen.census = control.socket_census;
	*is_new = !bpf_map_update_elem(&connections, &key, &blank, BPF_NOEXIST);
	connection = bpf_map_lookup_elem(&connections, &key);
	if (!connection) {
		count(target->totals.peers_uncounted, 1);
	} else if (!target_of(connection) || connection->inode != blank.inode) {
		*connection = blank;
		*is_new = true;
	}
	return connection;
}

static __always_inline bool has_reply(const struct connection *connection)
{
	return (__s32)(connection->reply.position - connection->call.position) >= 0;
}

/* Whether it is known that the process expects bytes, and that none of them have come. */
static __always_inline bool is_waiting(const struct connection *connection)
{
	if (!connection->call.began)
		return false;
	if (has_reply(connection))
		return connection->protocol == WIRE_POSTGRES;
	return !connection->is_multiplexed || connection->has_upkeep ||
	       connection->protocol == WIRE_REDIS;
}
