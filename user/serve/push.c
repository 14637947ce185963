#include "user/serve/push.h"

#include <ctype.h>
#include <inttypes.h>
#include <uthash.h>

#include "base/clock.h"
#include "user/serve/cpu_profile.h"
#include "user/serve/outbox.h"

#define NAME_PART_LIMIT 200
#define LAST_CHANCE_NS (2 * NS_PER_SEC)
/* The rest wait for the next tick, so that capture gets its turn. */
#define ENCODING_NS_PER_TICK (20 * NS_PER_MS)

/* The samples of one process since its last push. The table is in order of @start. */
struct batch {
	const struct process *process;
	struct profile *profile;
	int64_t start;
	UT_hash_handle hh;
};

struct push {
	const struct push_options *options;
	struct event_base *loop;
	struct outbox *outbox;
	struct batch *batches;
	char *hostname;
	int sample_hz;
};

/* The syntax has no escapes, so all but a few plain characters become "_". */
static void write_plain(FILE *out, const char *text)
{
	for (size_t i = 0; text[i] && i < NAME_PART_LIMIT; i++)
		fputc(isalnum((unsigned char)text[i]) || strchr("._-", text[i]) ? text[i] : '_',
		      out);
}

static void write_label(FILE *out, const char *name, const char *value)
{
	if (!value || !value[0])
		return;
	fprintf(out, "%s=", name);
	write_plain(out, value);
	fputc(',', out);
}

char *push__series_name(const struct process *process, const char *hostname)
{
	char *name = NULL;
	size_t size;
	FILE *out = must(open_memstream(&name, &size));

	write_plain(out, process->name[0] ? process->name : "?");
	fputc('{', out);
	write_label(out, "container", process->container);
	write_label(out, "host", hostname);
	write_label(out, "namespace", process->namespace);
	write_label(out, "pod", process->pod);
	write_label(out, "unit", process->unit);
	fprintf(out, "pid=%" PRId64 "}", process->pid);
	fclose(out);
	return name;
}

static void post(struct push *push, const struct batch *batch, int64_t now)
{
	/* Pyroscope needs wall-clock time, which may have been stepped since tracing began. */
	int64_t end = clock__wall(), start = end - (now - batch->start);
	char *name = push__series_name(batch->process, push->hostname);
	char *encoded = must(evhttp_uriencode(name, -1, false));
	char *uri = xasprintf("%s?name=%s&from=%lld&until=%lld&format=pprof&spyName=clrbpf",
			      push->options->target.path, encoded, start / NS_PER_SEC,
			      MAX(end / NS_PER_SEC, start / NS_PER_SEC + 1));
	struct evbuffer *body = must(evbuffer_new());

	cpu_profile__encode(batch->profile, start, end, body);
	outbox__add(push->outbox, uri, body);
	evbuffer_free(body);
	free(uri);
	free(encoded);
	free(name);
}

static void drop(struct push *push, struct batch *batch)
{
	HASH_DEL(push->batches, batch);
	process__unref(batch->process);
	profile__free(batch->profile);
	free(batch);
}

struct push *push__new(struct event_base *loop, const struct push_options *options, int sample_hz)
{
	struct push *push = xcalloc(1, sizeof(*push));

	push->options = options;
	push->loop = loop;
	push->sample_hz = sample_hz;
	push->outbox = outbox__new(loop, &options->target, options->buffer_bytes);
	return push;
}

void push__free(struct push *push)
{
	if (!push)
		return;
	while (push->batches)
		drop(push, push->batches);
	outbox__free(push->outbox);
	free(push->hostname);
	free(push);
}

void push__handle(struct push *push, const struct event *event)
{
	struct batch *batch;

	if (event->kind == EVENT_HOST && !push->hostname)
		push->hostname = xstrdup(event->host.hostname);
	if (!event->process || profile_measure__weigh(PROFILE_CPU, event) == UNKNOWN)
		return;
	HASH_FIND_PTR(push->batches, &event->process, batch);
	if (!batch) {
		batch = xcalloc(1, sizeof(*batch));
		batch->process = process__ref(event->process);
		batch->profile = cpu_profile__new(push->sample_hz);
		batch->start = event->time;
		HASH_ADD_PTR(push->batches, process, batch);
	}
	profile__handle(batch->profile, event);
}

void push__tick(struct push *push, int64_t now)
{
	int64_t stop = clock__monotonic() + ENCODING_NS_PER_TICK;

	while (push->batches && now - push->batches->start >= push->options->interval_ns &&
	       clock__monotonic() < stop) {
		post(push, push->batches, now);
		drop(push, push->batches);
	}
}

void push__finish(struct push *push, int64_t now)
{
	int64_t stop = clock__monotonic() + LAST_CHANCE_NS;

	while (push->batches) {
		post(push, push->batches, now);
		drop(push, push->batches);
	}
	outbox__hurry(push->outbox);
	while (outbox__is_sending(push->outbox) && clock__monotonic() < stop) {
		event_base_loopexit(push->loop, &(struct timeval){ .tv_usec = 20000 });
		event_base_dispatch(push->loop);
	}
}

void push__write_metrics(const struct push *push, FILE *out)
{
	outbox__write_metrics(push->outbox, out);
}
