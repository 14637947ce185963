#include "user/serve/outbox.h"

#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "user/serve/client.h"
#include "user/serve/exposition.h"
#include "user/serve/http.h"

#define FIRST_DELAY_MS 1000
#define LONGEST_DELAY_MS 60000
#define HTTP_REQUEST_TIMEOUT 408
/* A profile that keeps making the server fail must not block those behind it. */
#define INTERNAL_ERROR_LIMIT 5

struct parcel {
	struct parcel *prev, *next;
	char *uri;
	int internal_errors;
	size_t size;
	char body[];
};

struct outbox {
	const struct push_target *target;
	struct client *client;
	struct watch *retry;
	struct parcel *waiting, *sending;
	size_t bytes, byte_limit;
	int64_t delay_ms; /* 0 while the server is up */
	int last_refusal;
	bool overflowing;
	int64_t sent, rejected, dropped, failures;
};

static size_t footprint(const struct parcel *parcel)
{
	return sizeof(*parcel) + parcel->size + strlen(parcel->uri);
}

static void discard(struct outbox *outbox, struct parcel *parcel)
{
	outbox->bytes -= footprint(parcel);
	free(parcel->uri);
	free(parcel);
}

static struct parcel *take_oldest(struct outbox *outbox)
{
	struct parcel *parcel = outbox->waiting;

	DL_DELETE(outbox->waiting, parcel);
	return parcel;
}

static void send_next(struct outbox *outbox)
{
	if (outbox->sending || evtimer_pending(outbox->retry, NULL))
		return;
	if (!outbox->waiting) {
		outbox->overflowing = false;
		client__hang_up(outbox->client);
		return;
	}
	outbox->sending = take_oldest(outbox);
	client__post(outbox->client, outbox->sending->uri, outbox->sending->body,
		     outbox->sending->size);
}

static void retry(evutil_socket_t fd UNUSED, short what UNUSED, void *outbox)
{
	send_next(outbox);
}

static void back_off(struct outbox *outbox, int status, const char *detail)
{
	int64_t ms;

	if (!outbox->delay_ms && status)
		log__warn("cannot push to %s: HTTP %d %s. Keeping profiles, and trying again.",
			  outbox->target->authority, status, detail);
	else if (!outbox->delay_ms)
		log__warn("cannot push to %s: %s. Keeping profiles, and trying again.",
			  outbox->target->authority, detail);
	outbox->failures++;
	outbox->delay_ms = MIN(MAX(2 * outbox->delay_ms, FIRST_DELAY_MS), LONGEST_DELAY_MS);
	/* Up to a quarter less, so that a fleet does not come back all at once. */
	ms = outbox->delay_ms - clock__monotonic() % (outbox->delay_ms / 4);
	evtimer_add(outbox->retry, (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
	client__hang_up(outbox->client);
}

static bool is_worth_retrying(struct parcel *parcel, int status)
{
	if (status == HTTP_INTERNAL)
		return ++parcel->internal_errors < INTERNAL_ERROR_LIMIT;
	return !status || status > HTTP_INTERNAL || status == HTTP_TOO_MANY_REQUESTS ||
	       status == HTTP_REQUEST_TIMEOUT;
}

static void count_answer(struct outbox *outbox, int status, const char *detail)
{
	if (outbox->delay_ms)
		log__info("%s answers again", outbox->target->authority);
	outbox->delay_ms = 0;
	if (status / 100 == 2) {
		outbox->sent++;
		return;
	}
	if (status != outbox->last_refusal)
		log__warn("%s refused a profile: HTTP %d %s. Check --push and --push-header%s.",
			  outbox->target->authority, status, detail,
			  status / 100 == 3 ? "; redirects are not followed" : "");
	outbox->last_refusal = status;
	outbox->rejected++;
}

static void take_outcome(void *context, int status, const char *detail)
{
	struct outbox *outbox = context;
	struct parcel *parcel = outbox->sending;

	outbox->sending = NULL;
	if (is_worth_retrying(parcel, status)) {
		DL_PREPEND(outbox->waiting, parcel);
		back_off(outbox, status, detail);
		return;
	}
	count_answer(outbox, status, detail);
	discard(outbox, parcel);
	send_next(outbox);
}

struct outbox *outbox__new(struct event_base *loop, const struct push_target *target,
			   size_t byte_limit)
{
	struct outbox *outbox = xcalloc(1, sizeof(*outbox));

	outbox->target = target;
	outbox->byte_limit = byte_limit;
	outbox->client = client__new(loop, target, take_outcome, outbox);
	outbox->retry = must(evtimer_new(loop, retry, outbox));
	return outbox;
}

void outbox__free(struct outbox *outbox)
{
	size_t unsent = 0;

	client__free(outbox->client);
	event_free(outbox->retry);
	if (outbox->sending)
		DL_PREPEND(outbox->waiting, outbox->sending);
	for (; outbox->waiting; unsent++)
		discard(outbox, take_oldest(outbox));
	if (unsent)
		log__warn("profiles that never reached %s: %zu", outbox->target->authority, unsent);
	free(outbox);
}

void outbox__add(struct outbox *outbox, const char *uri, struct evbuffer *body)
{
	size_t size = evbuffer_get_length(body);
	struct parcel *parcel = xcalloc(1, sizeof(*parcel) + size);

	parcel->uri = xstrdup(uri);
	parcel->size = size;
	evbuffer_remove(body, parcel->body, size);
	DL_APPEND(outbox->waiting, parcel);
	outbox->bytes += footprint(parcel);

	while (outbox->bytes > outbox->byte_limit && outbox->waiting) {
		if (!outbox->overflowing)
			log__warn("--push-buffer is full: dropping the oldest profiles");
		outbox->overflowing = true;
		outbox->dropped++;
		discard(outbox, take_oldest(outbox));
	}
	if (outbox->waiting)
		send_next(outbox);
}

void outbox__hurry(struct outbox *outbox)
{
	evtimer_del(outbox->retry);
	send_next(outbox);
}

bool outbox__is_sending(const struct outbox *outbox)
{
	return outbox->sending;
}

void outbox__write_metrics(const struct outbox *outbox, FILE *out)
{
	static const struct family profiles = { "clrbpf_push_profiles_total", METRIC_COUNTER,
						"Profiles to push, by what became of them." };
	static const struct family failures = { "clrbpf_push_failures_total", METRIC_COUNTER,
						"Attempts to push that have to be made again." };
	static const struct family buffered = { "clrbpf_push_buffer_bytes", METRIC_GAUGE,
						"Size of the profiles that wait to be pushed." };

	family__write_header(&profiles, out);
	family__write(&profiles, out, "result=\"sent\"", NULL, outbox->sent);
	family__write(&profiles, out, "result=\"rejected\"", NULL, outbox->rejected);
	family__write(&profiles, out, "result=\"dropped\"", NULL, outbox->dropped);
	family__write_single(&failures, out, outbox->failures);
	family__write_single(&buffered, out, (int64_t)outbox->bytes);
}
