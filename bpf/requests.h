/* Records of the requests that a process serves. */
#pragma once

#include "bpf/protocols.h"

static __always_inline bool ends_path(char character)
{
	return (__u8)character <= ' ' || character == '?' || character == '#';
}

/* Keeps the method and the path. What follows them is not sent. */
static __attribute__((noinline)) void request__read_line(struct wire_request *request,
							 const void *start, __u64 size)
{
	bool is_in_path = false;

	barrier_var(size);
	if (size > REQUEST_LINE_SIZE)
		size = REQUEST_LINE_SIZE;
	request->line_size = 0;
	request->flags |= REQUEST_CUT;
	if (bpf_probe_read_user(request->line, size, start))
		return;
	for (__u32 i = 0; i < REQUEST_LINE_SIZE && i < size; i++) {
		if (!ends_path(request->line[i]))
			continue;
		if (is_in_path) {
			request->line_size = i;
			request->flags &= ~REQUEST_CUT;
			return;
		}
		is_in_path = true;
	}
	request->line_size = size;
}

static __always_inline void request__begin(struct wire_request *request,
					   enum wire_protocol protocol, __u16 port, __u64 began)
{
	__builtin_memset(request, 0, __builtin_offsetof(struct wire_request, line));
	request->protocol = protocol;
	request->port = port;
	request->began = began;
}

static __attribute__((noinline)) void request__send(struct wire_request *request,
						    struct wire_target *target, __u64 ended)
{
	bool is_urgent = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > EVENT_RING_SIZE / 16;
	__u64 line_size = request->line_size;

	header__fill(&request->header, target, STREAM_ROUTES, RECORD_REQUEST, ended, 0);
	barrier_var(line_size);
	if (line_size > REQUEST_LINE_SIZE ||
	    bpf_ringbuf_output(&events, request,
			       __builtin_offsetof(struct wire_request, line) + line_size,
			       is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		count(target->totals.requests_unsent, 1);
}

/* Such as 100 Continue. 101 ends a request, by switching protocols. */
static __always_inline bool is_interim(__u32 status)
{
	return status < 200 && status != 101;
}
