#include "user/serve/pull.h"

#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "user/model/selector.h"
#include "user/serve/cpu_profile.h"

#define DEFAULT_SECONDS 30

struct pull {
	struct evhttp_request *request; /* NULL in a free slot */
	struct selector selector;
	struct profile *profile;
	int64_t start;
	int64_t deadline; /* monotonic */
};

struct pulls {
	int sample_hz;
	struct pull slots[PULL_LIMIT];
};

#define pull_for_each(item, pulls)                                                                 \
	for (struct pull *item = (pulls)->slots; (item) < (pulls)->slots + PULL_LIMIT; (item)++)

static void clear(struct pull *pull)
{
	selector__free(&pull->selector);
	profile__free(pull->profile);
	*pull = (struct pull){ 0 };
}

static const char *parse_parameter(struct pull *pull, const char *key, const char *value,
				   int64_t *ns)
{
	static const char *const keys[] = {
		[SELECT_PID] = "pid",	     [SELECT_NAME] = "app",
		[SELECT_POD] = "pod",	     [SELECT_CONTAINER] = "container",
		[SELECT_UNIT] = "unit",	     [SELECT_CGROUP] = "cgroup",
		[SELECTOR_KEY_COUNT] = NULL,
	};
	int64_t selector_key = enum__value(keys, key);

	if (selector_key != UNKNOWN)
		return selector__add(&pull->selector, selector_key, value);
	/* Ignoring a misspelt filter would pass off every process's profile as one's. */
	if (strcmp(key, "seconds") != 0)
		return "the parameters are seconds, pid, app, pod, container, unit and cgroup";
	if (units__parse_duration(value, NS_PER_SEC, ns) || *ns < NS_PER_SEC ||
	    *ns > PULL_SECONDS_LIMIT * NS_PER_SEC)
		return "seconds must be from 1 to 600";
	return NULL;
}

/* Returns NULL, or what is wrong with the query. */
static const char *parse_query(struct pull *pull, struct evhttp_request *request, int64_t *ns)
{
	const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
	struct evkeyvalq parameters;
	const char *problem = NULL;

	if (evhttp_parse_query_str(query ?: "", &parameters))
		return "expected a query such as ?seconds=30&app=Shop";
	for (const struct evkeyval *pair = parameters.tqh_first; pair && !problem;
	     pair = pair->next.tqe_next)
		problem = parse_parameter(pull, pair->key, pair->value, ns);
	evhttp_clear_headers(&parameters);
	return problem;
}

/* libevent does not watch a client that is waiting for its reply. */
static bool is_abandoned(const struct pull *pull)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(pull->request);
	struct pollfd client = { .events = POLLRDHUP };

	if (!connection)
		return true;
	client.fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection));
	return poll(&client, 1, 0) > 0;
}

static void cancel(struct pull *pull)
{
	http__reply_text(pull->request, HTTP_SERVUNAVAIL, "the profile was cut short\n");
	clear(pull);
}

static struct pull *free_slot(struct pulls *pulls)
{
	pull_for_each(pull, pulls)
	{
		if (pull->request && is_abandoned(pull))
			cancel(pull);
		if (!pull->request)
			return pull;
	}
	return NULL;
}

static void serve(struct evhttp_request *request, void *context)
{
	int64_t ns = DEFAULT_SECONDS * NS_PER_SEC;
	struct pulls *pulls = context;
	const char *problem;
	struct pull *pull;

	if (!pulls->sample_hz) {
		http__reply_text(
			request, HTTP_NOTFOUND,
			"CPU sampling is off: start clrbpf serve without '--without cpu'\n");
		return;
	}
	pull = free_slot(pulls);
	if (!pull) {
		http__reply_text(request, HTTP_TOO_MANY_REQUESTS,
				 "%d profiles are under way: try again later\n", PULL_LIMIT);
		return;
	}
	problem = parse_query(pull, request, &ns);
	if (problem) {
		http__reply_text(request, HTTP_BADREQUEST, "%s\n", problem);
		clear(pull);
		return;
	}
	pull->request = request;
	pull->profile = cpu_profile__new(pulls->sample_hz);
	pull->start = clock__wall();
	pull->deadline = clock__monotonic() + ns;
}

struct pulls *pulls__new(struct http *http, int sample_hz)
{
	struct pulls *pulls = xcalloc(1, sizeof(*pulls));

	pulls->sample_hz = sample_hz;
	http__route(http, "/debug/pprof/profile", "CPU profile of the next ?seconds=N, as pprof",
		    serve, pulls);
	return pulls;
}

void pulls__free(struct pulls *pulls)
{
	if (!pulls)
		return;
	pull_for_each(pull, pulls) if (pull->request) cancel(pull);
	free(pulls);
}

void pulls__handle(struct pulls *pulls, const struct event *event)
{
	if (event->kind != EVENT_SAMPLE && event->kind != EVENT_LOST)
		return;
	pull_for_each(pull, pulls) if (pull->request &&
				       (!event->process ||
					selector__matches(&pull->selector, event->process)))
		profile__handle(pull->profile, event);
}

static void answer(struct pull *pull)
{
	cpu_profile__encode(pull->profile, pull->start, clock__wall(),
			    evhttp_request_get_output_buffer(pull->request));
	evhttp_add_header(evhttp_request_get_output_headers(pull->request), "Content-Disposition",
			  "attachment; filename=\"profile.pb.gz\"");
	http__reply(pull->request, HTTP_OK, "application/octet-stream");
	clear(pull);
}

void pulls__tick(struct pulls *pulls)
{
	/* One a tick, so that capture gets its turn between them. */
	pull_for_each(pull, pulls)
	{
		if (pull->request && clock__monotonic() >= pull->deadline) {
			answer(pull);
			return;
		}
	}
}
