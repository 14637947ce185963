/* clrbpf requests: the HTTP requests that Kestrel is serving. */
#include "user/cmd/chain_view.h"
#include "user/cmd/routes_table.h"

enum {
	KEY_PATHS = 0x100,
	KEY_TLS,
};

struct requests_run {
	struct chain_view in_flight;
	struct traffic_table routes;
};

static const struct argp_option flags[] = {
	{ "paths", KEY_PATHS, NULL, 0,
	  "Also read the paths of requests in flight, and of those that fit no route. They can "
	  "hold secrets" },
	{ "tls", KEY_TLS, NULL, 0, "With -d, read inside TLS, to count HTTPS requests by route" },
	{ 0 },
};

static void ask_for_routes(struct argp_state *state, struct session_options *session)
{
	struct capture_options *capture = &session->capture;

	if (session->replay.path)
		capture->interest.subjects |= SUBJECT_ROUTES;
	else if (session->duration_ns || capture->command)
		capture->interest.subjects |= SUBJECT_ROUTES | SUBJECT_ENDPOINTS;
	if (capture->interest.subjects & SUBJECT_TLS &&
	    !(capture->interest.subjects & SUBJECT_ENDPOINTS))
		argp_error(state, "--tls is for counting live requests: add -d");
}

static error_t parse(int key, char *text UNUSED, struct argp_state *state)
{
	struct requests_run *run = state->input;
	struct session_options *session = &run->in_flight.session;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &run->in_flight;
		return 0;
	case KEY_PATHS:
		session->capture.chains.with_paths = true;
		return 0;
	case KEY_TLS:
		session->capture.interest.subjects |= SUBJECT_TLS;
		return 0;
	case ARGP_KEY_END:
		ask_for_routes(state, session);
		if (session->capture.chains.with_paths &&
		    (session->record.path || session->replay.path))
			argp_error(state, "recordings never hold paths, so --paths cannot go with "
					  "--record or -i");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	flags,
	parse,
	"[-- COMMAND...]",
	"Shows the requests that are in flight in Kestrel: their method, route and age, whether "
	"the "
	"client has gone, and where each waits. With -d, also counts and times those that end, by "
	"route or else by listening port. The process is only read, and is not stopped."
	"\vExamples:\n"
	"  sudo clrbpf requests -p 4242\n"
	"  sudo clrbpf requests -d 30 --tls -p 4242\n"
	"  sudo clrbpf requests --name 'Shop*' --paths --json",
	(const struct argp_child[]){ { &chain_view_argp }, { 0 } },
};

static void handle(void *context, const struct event *event)
{
	struct requests_run *run = context;

	traffic_table__handle(&run->routes, event);
	chain_view__handle(&run->in_flight, event);
}

static bool tick(void *context, struct source *source)
{
	struct requests_run *run = context;

	return chain_view__tick(&run->in_flight, source);
}

static int run_requests(int argc, char **argv)
{
	struct requests_run run = { .in_flight.looks = { SUBJECT_REQUESTS },
				    .routes = routes_table__make() };
	struct session_options *session = &run.in_flight.session;
	int status;

	command__parse(&argp, argc, argv, &run);
	status = session__run(&run.in_flight.session, &(struct view){ handle, tick, &run });
	routes_table__print(&run.routes, session->json,
			    session->capture.interest.subjects & SUBJECT_ROUTES &&
				    selector__uses(&session->selector, SELECT_PID));
	traffic_table__free(&run.routes);
	return chain_view__end(&run.in_flight, status);
}

const struct command requests_command = {
	"requests",
	"Which HTTP requests are in flight, and where does each wait?",
	&argp,
	run_requests,
};
