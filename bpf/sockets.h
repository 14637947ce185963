/*
 * What passes through stream sockets, TCP and Unix alike.
 *
 * The hook for a send runs when the call returns. By then a local peer may have been woken, taken
 * the CPU and answered. So the time and the order of sends come from the socket, not from that
 * hook.
 */
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/kernel_sockets.h"
#include "bpf/record.h"

#define UNIX_SOCKET_LIMIT 8192
#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL

/* The process that state on a socket was made for, if it is still there. */
static __always_inline struct wire_target *target__by_slot(__u64 slot, __u32 serial)
{
	return slot < TARGET_LIMIT && targets[slot].serial == serial ? &targets[slot] : NULL;
}

static __always_inline struct sock *file__sock(struct file *file)
{
	struct socket *socket = file ? bpf_sock_from_file(file) : NULL;

	return socket ? socket->sk : NULL;
}

static __always_inline __u32 sock__state(struct sock *sk)
{
	return sk->__sk_common.skc_state;
}

static __always_inline bool sock__is_unix(struct sock *sk)
{
	return sk->__sk_common.skc_family == AF_UNIX && sk->sk_type == SOCK_STREAM;
}

static __always_inline bool sock__is_tcp(struct sock *sk)
{
	return (sk->__sk_common.skc_family == AF_INET || sk->__sk_common.skc_family == AF_INET6) &&
	       sk->sk_type == SOCK_STREAM && sk->sk_protocol == IPPROTO_TCP;
}

/* The helpers that cast a socket refuse one that was reached through a file. */
#define TCP(sk, field) BPF_CORE_READ((struct tcp_sock *)(sk), field)

static __always_inline struct sock *unix__other_end(struct sock *sk)
{
	return BPF_CORE_READ((struct unix_sock *)sk, peer);
}

static __always_inline struct unix_address *unix__address(struct sock *sk)
{
	return BPF_CORE_READ((struct unix_sock *)sk, addr);
}

/* An accepted socket inherits its listener's backlog, or its address. A pair has neither. */

static __always_inline bool sock__is_incoming(struct sock *sk)
{
	if (sock__is_unix(sk))
		return unix__address(sk) && !unix__address(unix__other_end(sk));
	return sk->sk_max_ack_backlog && sock__is_tcp(sk);
}

static __always_inline bool sock__is_outgoing(struct sock *sk)
{
	if (sock__is_unix(sk))
		return !unix__address(sk) && unix__address(unix__other_end(sk));
	return !sk->sk_max_ack_backlog && sk->__sk_common.skc_dport && sock__is_tcp(sk);
}

static __always_inline __u32 sock__network(struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);
}

static __always_inline struct wire_endpoint tcp__endpoint(struct sock *sk, bool remote)
{
	struct sock_common *common = &sk->__sk_common;
	struct wire_endpoint end = { .port = remote ? bpf_ntohs(common->skc_dport)
						    : common->skc_num };

	if (common->skc_family == AF_INET) {
		end.address[2] = bpf_htonl(0xffff);
		end.address[3] = remote ? common->skc_daddr : common->skc_rcv_saddr;
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_probe_read_kernel(end.address, sizeof(end.address),
				      remote ? &common->skc_v6_daddr : &common->skc_v6_rcv_saddr);
	}
	return end;
}

/* The bytes of data in a segment that is arriving. */
static __always_inline __u32 tcp__payload_size(struct sk_buff *skb)
{
	const __u32 data_offset_at = 12;
	__u8 data_offset = 0;

	bpf_probe_read_kernel(&data_offset, 1, skb->data + data_offset_at);
	return skb->len - (data_offset >> 4) * 4;
}

/* How far a socket has been written. */
struct writes {
	__u64 at;	/* the last one */
	__u32 position; /* grows with each */
};

struct unix_writes {
	struct writes writes;
	__u32 slot, serial; /* of the writer */
};

/* The hook that sees a write has only the other end, and may not reach this one's storage. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, UNIX_SOCKET_LIMIT);
	__type(key, __u32); /* the socket's inode */
	__type(value, struct unix_writes);
} unix_writes __weak SEC(".maps");

static __always_inline __u32 sock__inode(struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_socket, file, f_inode, i_ino);
}

static __always_inline struct unix_writes *unix__writes(struct sock *sk)
{
	__u32 inode = sock__inode(sk);

	return bpf_map_lookup_elem(&unix_writes, &inode);
}

/* The current task has written to @reader. */
static __always_inline void unix__note_write(struct sock *reader, enum stream stream)
{
	struct wire_target *target = current_target(stream);
	struct unix_writes next, *last;
	__u32 inode = target ? sock__inode(unix__other_end(reader)) : 0;

	if (!target || !inode)
		return;
	last = bpf_map_lookup_elem(&unix_writes, &inode);
	__builtin_memset(&next, 0, sizeof(next));
	next.writes.at = bpf_ktime_get_ns();
	next.writes.position = last ? last->writes.position + 1 : 1;
	next.slot = target->slot;
	next.serial = target->serial;
	if (last)
		*last = next;
	else
		bpf_map_update_elem(&unix_writes, &inode, &next, BPF_ANY);
}

static __always_inline struct writes unix__last_write(struct sock *sk)
{
	/* Or clang makes one load of this and of TCP's own, which the verifier refuses. */
	const volatile struct unix_writes *noted = unix__writes(sk);

	if (!noted)
		return (struct writes){ bpf_ktime_get_ns(), 0 };
	return (struct writes){ noted->writes.at, noted->writes.position };
}

/* For a hook's own socket. */
static __always_inline struct writes sock__writes(struct sock *sk)
{
	struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);

	if (!tcp)
		return unix__last_write(sk);
	if (tcp->snd_nxt != tcp->write_seq)
		return (struct writes){ bpf_ktime_get_ns(), tcp->write_seq };
	/* TCP times each flight of data, to measure the rate of delivery. */
	return (struct writes){ tcp->first_tx_mstamp * NS_PER_US, tcp->write_seq };
}

static __always_inline __u64 elapsed(__u64 from, __u64 to)
{
	return to > from ? to - from : 0;
}

/* Part of a process's memory. */
struct buffer {
	const void *start;
	__u64 size;
};

/* The first part of the @size bytes that the current system call has moved. Empty if unknown. */
static __always_inline struct buffer current_buffer(__u64 size)
{
	struct pt_regs *regs = user_registers(bpf_get_current_task_btf());
	const void *pointer = (void *)argument(regs, 1);
	struct buffer first = { pointer, size }; /* laid out as an iovec is */
	const __u32 msg_iov_at = 16;

	switch (system_call_number(regs)) {
	case SYS_READ:
	case SYS_WRITE:
	case SYS_RECVFROM:
	case SYS_SENDTO:
		return first;
	case SYS_RECVMSG:
	case SYS_SENDMSG:
		bpf_probe_read_user(&pointer, sizeof(pointer), pointer + msg_iov_at);
		__attribute__((fallthrough));
	case SYS_READV:
	case SYS_WRITEV:
		bpf_probe_read_user(&first, sizeof(first), pointer);
		first.size = first.size < size ? first.size : size;
		return first;
	default:
		return (struct buffer){ 0 };
	}
}

/*
 * Linux has had these tracepoints since 6.3 or 6.4. Before, the functions around them serve.
 * socket_hooks.c chooses by these names.
 */
#define SOCKET_HOOK(section, name, call)                                                           \
	SEC(section) int name(__u64 *arguments)                                                    \
	{                                                                                          \
		call;                                                                              \
		return 0;                                                                          \
	}
#define SOCK_ARGUMENT ((struct sock *)arguments[0])
#define SOCKET_ARGUMENT (((struct socket *)arguments[0])->sk)

/* handler(sk, bytes or a negative errno) */
#define ON_SEND(name, handler)                                                                     \
	SOCKET_HOOK("tp_btf/sock_send_length", name, handler(SOCK_ARGUMENT, arguments[1]))         \
	SOCKET_HOOK("fexit/tcp_sendmsg", name##_tcp, handler(SOCK_ARGUMENT, arguments[3]))         \
	SOCKET_HOOK("fexit/unix_stream_sendmsg", name##_unix,                                      \
		    handler(SOCKET_ARGUMENT, arguments[3]))

/* handler(sk, bytes or a negative errno, flags) */
#define ON_RECEIVE(name, handler)                                                                  \
	SOCKET_HOOK("tp_btf/sock_recv_length", name,                                               \
		    handler(SOCK_ARGUMENT, arguments[1], arguments[2]))                            \
	SOCKET_HOOK("fexit/inet_recvmsg", name##_inet,                                             \
		    handler(SOCKET_ARGUMENT, arguments[4], arguments[3]))                          \
	SOCKET_HOOK("fexit/inet6_recvmsg", name##_inet6,                                           \
		    handler(SOCKET_ARGUMENT, arguments[4], arguments[3]))                          \
	SOCKET_HOOK("fexit/unix_stream_recvmsg", name##_unix,                                      \
		    handler(SOCKET_ARGUMENT, arguments[4], arguments[3]))

/* handler(sk), before its reader is woken. For a Unix socket, the writer is the current task. */
#define ON_READABLE(name, handler)                                                                 \
	SOCKET_HOOK("tp_btf/sk_data_ready", name, handler(SOCK_ARGUMENT))                          \
	SOCKET_HOOK("fentry/sock_def_readable", name##_any, handler(SOCK_ARGUMENT))
