/* Telling protocols apart by the first bytes of a send or a read. The bytes go no further. */
#pragma once

#include "bpf/sockets.h"

#define HEAD_SIZE 16

#define HTTP2_FRAME_HEADER 9
#define HTTP2_PREFACE_SIZE 24
#define HTTP2_HEADERS 1
#define HTTP2_PING 6
#define HTTP2_WINDOW_UPDATE 8
#define HTTP2_END_HEADERS 0x4

#define TLS_RECORD_HEADER 5
#define TLS_CHANGE_CIPHER_SPEC 20
#define TLS_ALERT 21
#define TLS_HANDSHAKE 22
#define TLS_DATA 23
/* What encryption adds to a record, with the usual ciphers. */
#define TLS13_OVERHEAD 17
#define TLS12_OVERHEAD 24

struct head {
	__u8 bytes[HEAD_SIZE];
	__u32 size; /* of all that was sent or read */
};

static __always_inline void head__read(struct head *head, struct buffer buffer, __u32 size)
{
	__u64 wanted = buffer.size;

	*head = (struct head){ .size = size };
	barrier_var(wanted);
	if (wanted > HEAD_SIZE)
		wanted = HEAD_SIZE;
	bpf_probe_read_user(head->bytes, wanted, buffer.start);
}

/* A big-endian number. */
static __always_inline __u32 head__number(const struct head *head, __u32 at, __u32 size)
{
	__u32 number = 0;

#pragma unroll
	for (__u32 i = 0; i < size; i++)
		number = number << 8 | head->bytes[at + i];
	return number;
}

#define FOUR_BYTES(text) ((__u32)(text)[0] << 24 | (text)[1] << 16 | (text)[2] << 8 | (text)[3])
#define head__has(head, at, text) (head__number(head, at, 4) == FOUR_BYTES(text))

/* A method in capitals, a space, and a path. */
static __always_inline bool head__is_http1_request(const struct head *head)
{
	for (__u32 i = 0; i < HEAD_SIZE - 1; i++)
		if (head->bytes[i] < 'A' || head->bytes[i] > 'Z')
			return i >= 3 && head->bytes[i] == ' ' && head->bytes[i + 1] == '/';
	return false;
}

/* 0 unless it starts a response. */
static __always_inline __u32 head__http1_status(const struct head *head)
{
	const __u8 *digits = head->bytes + sizeof("HTTP/1.1");
	__u32 status = (digits[0] - '0') * 100 + (digits[1] - '0') * 10 + (digits[2] - '0');

	if (!head__has(head, 0, "HTTP") || !head__has(head, 3, "P/1."))
		return 0;
	return status >= 100 && status <= 999 ? status : 0;
}

static __always_inline bool head__is_http2_preface(const struct head *head)
{
	return head__has(head, 0, "PRI ") && head__has(head, 4, "* HT");
}

/* The stream whose headers a client's frame has, else 0. */
static __always_inline __u32 head__http2_request(const struct head *head)
{
	__u32 stream = head__number(head, 5, 4);

	return head->bytes[3] == HTTP2_HEADERS && stream % 2 && !(stream >> 31) ? stream : 0;
}

/* Only by frames whose shape other protocols are unlikely to have. */
static __always_inline bool head__is_http2(const struct head *head)
{
	__u32 length = head__number(head, 0, 3), type = head->bytes[3];

	if (length + HTTP2_FRAME_HEADER > head->size)
		return head__is_http2_preface(head);
	if (type == HTTP2_PING)
		return length == 8 && !head__number(head, 5, 4);
	if (type == HTTP2_WINDOW_UPDATE)
		return length == 4 && !head->bytes[4];
	return length && head__http2_request(head) && head->bytes[4] & HTTP2_END_HEADERS;
}

static __always_inline bool head__is_tls(const struct head *head)
{
	return head->bytes[0] >= TLS_CHANGE_CIPHER_SPEC && head->bytes[0] <= TLS_DATA &&
	       head->bytes[1] == 3 && head->bytes[2] <= 3;
}

static __always_inline __u32 head__tls_length(const struct head *head)
{
	return head__number(head, 3, 2);
}

/* TLS 1.3 sends its alerts as data. */
static __always_inline bool head__is_tls_alert(const struct head *head)
{
	return head->bytes[0] == TLS_ALERT ||
	       (head->bytes[0] == TLS_DATA && head__tls_length(head) == 2 + TLS13_OVERHEAD);
}

/* A record as long as one of HTTP/2's frames for upkeep, and shorter than any request. */
static __always_inline bool head__is_tls_upkeep(const struct head *head)
{
	if (head->bytes[0] != TLS_DATA)
		return false;
	switch (head__tls_length(head) - HTTP2_FRAME_HEADER) {
	case TLS13_OVERHEAD:	 /* SETTINGS, acknowledged */
	case TLS13_OVERHEAD + 4: /* WINDOW_UPDATE or RST_STREAM */
	case TLS13_OVERHEAD + 8: /* PING */
	case TLS12_OVERHEAD:
	case TLS12_OVERHEAD + 4:
	case TLS12_OVERHEAD + 8:
		return true;
	default:
		return false;
	}
}

/* The message that opens a connection, or a Query, Parse or Bind. */
static __always_inline bool head__is_postgres(const struct head *head)
{
	const __u32 version = 3, special_request = 1234;
	__u32 length = head__number(head, 1, 4), code = head__number(head, 4, 2);
	__u8 type = head->bytes[0];

	if (head__number(head, 0, 4) == head->size)
		return (code == version && !head->bytes[6] && head->bytes[8] == 'u') ||
		       (code == special_request && head->size == 8);
	return (type == 'Q' || type == 'P' || type == 'B') && length > 4 && length < head->size;
}

/* An array, as every command is. */
static __always_inline bool head__is_redis(const struct head *head)
{
	return head->bytes[0] == '*' && head->bytes[1] >= '1' && head->bytes[1] <= '9' &&
	       (head->bytes[2] == '\r' || head->bytes[3] == '\r');
}

/* What a client speaks, if this is the start of a call and it spoke @before until now. */
static __attribute__((noinline, unused)) enum wire_protocol
head__protocol(const struct head *head, enum wire_protocol before)
{
	if (before == WIRE_TLS || before == WIRE_HTTP2)
		return before;
	if (head__is_http1_request(head))
		return WIRE_HTTP1;
	if (head__is_tls(head))
		return WIRE_TLS;
	if (head__is_redis(head))
		return WIRE_REDIS;
	if (head__is_postgres(head))
		return WIRE_POSTGRES;
	if (head__is_http2(head))
		return WIRE_HTTP2;
	return before == WIRE_POSTGRES || before == WIRE_REDIS ? before : WIRE_OTHER;
}
