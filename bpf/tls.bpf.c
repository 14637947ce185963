/*
 * HTTP/1 requests inside TLS, where the runtime's shim for OpenSSL has their plain text. A client's
 * connection pays for these probes too, but gives nothing: it writes requests and reads responses.
 */
#include "bpf/requests.h"

#define OPEN_REQUEST_LIMIT 65536 /* for the whole host */

/* The call that a thread is in. */
struct decryption {
	__u64 session;
	const void *output;
	/* Where SslDecrypt() leaves the text if it was given no room, and says how much. */
	const void *input, *leftover_size;
};

struct session_key {
	__u64 serial, session;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct decryption);
} decryptions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, OPEN_REQUEST_LIMIT);
	__type(key, struct session_key);
	__type(value, struct wire_request);
} tls_requests SEC(".maps");

static const struct wire_request blank_request;

static __always_inline struct decryption *current_decryption(void)
{
	return bpf_task_storage_get(&decryptions, bpf_get_current_task_btf(), NULL,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void begin_decryption(struct pt_regs *regs, bool has_two_buffers)
{
	struct decryption *call = current_decryption();

	if (!call)
		return;
	call->session = argument(regs, 0);
	call->input = call->output = (void *)argument(regs, 1);
	call->leftover_size = NULL;
	if (has_two_buffers) {
		call->output = (void *)argument(regs, 4);
		call->leftover_size = (void *)argument(regs, 7);
	}
}

static __always_inline void begin_request(struct wire_target *target, __u64 session,
					  struct buffer text)
{
	struct session_key key = { target->serial, session };
	struct wire_request *request;
	struct head head;

	/* While a request is open, what is read is its body. */
	if (bpf_map_lookup_elem(&tls_requests, &key))
		return;
	head__read(&head, text, text.size);
	if (!head__is_http1_request(&head))
		return;
	bpf_map_update_elem(&tls_requests, &key, &blank_request, BPF_NOEXIST);
	request = bpf_map_lookup_elem(&tls_requests, &key);
	if (!request) {
		count(target->totals.requests_unsent, 1);
		return;
	}
	request__begin(request, WIRE_HTTP1, 0, bpf_ktime_get_ns());
	request__read_line(request, text.start, text.size);
}

static __always_inline void end_decryption(struct wire_target *target, int size)
{
	struct decryption *call = current_decryption();
	const void *text;
	__u64 session;

	if (!call || !call->session)
		return;
	session = call->session;
	call->session = 0;
	text = size > 0 ? call->output : call->input;
	if (size <= 0)
		bpf_probe_read_user(&size, sizeof(size), call->leftover_size);
	if (size > 0)
		begin_request(target, session, (struct buffer){ text, (__u32)size });
}

/* @response is empty if the session is ending. */
static __always_inline void end_request(struct wire_target *target, __u64 session,
					struct buffer response)
{
	struct session_key key = { target->serial, session };
	struct wire_request *request = bpf_map_lookup_elem(&tls_requests, &key);
	struct head head;

	if (!request)
		return;
	head__read(&head, response, response.size);
	request->status = head__http1_status(&head);
	if (!response.start)
		request->flags |= REQUEST_ABORTED;
	else if (is_interim(request->status))
		return;
	request__send(request, target, bpf_ktime_get_ns());
	bpf_map_delete_elem(&tls_requests, &key);
}

SEC("uprobe")
int on_tls(struct pt_regs *regs)
{
	struct wire_target *target = target__at_probe(regs, STREAM_TLS);
	enum probe probe = current_probe(regs);
	struct buffer response = { 0 };

	if (!target)
		return 0;
	if (probe == PROBE_TLS_READ || probe == PROBE_TLS_DECRYPT) {
		begin_decryption(regs, probe == PROBE_TLS_DECRYPT);
	} else if (probe == PROBE_TLS_RETURN) {
		end_decryption(target, return_value(regs));
	} else {
		if (probe == PROBE_TLS_WRITE)
			response = (struct buffer){ (void *)argument(regs, 1),
						    (__u32)argument(regs, 2) };
		end_request(target, argument(regs, 0), response);
	}
	return 0;
}
