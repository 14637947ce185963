#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/triage.h"
#include "user/cmd/named_interest.h"
#include "user/cmd/session.h"
#include "user/serve/saver.h"
#include "user/serve/server.h"

/* Prime, so that it cannot fall in step with a timer, and low enough to cost next to nothing. */
#define DEFAULT_SAMPLE_HZ 19
/* Copying and unwinding stacks is most of what a storm of throws or waits would cost. */
#define STACKS_PER_SECOND 50
/* Of a look at a heap, which the flight recorder keeps in memory. */
#define HEAP_ROWS 200
#define CHAINS_INTERVAL_NS (15 * NS_PER_SEC)
#define DEFAULT_TRIGGER "crash|oom|pause>1s"
#define MINUTE_NS (60 * NS_PER_SEC)
#define OPTIONAL_SUBJECTS                                                                          \
	(SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_CPU | SUBJECT_PAUSES)

enum {
	OPTION_LISTEN = 0x700,
	OPTION_WITH,
	OPTION_WITHOUT,
	OPTION_LINGER,
	OPTION_MAX_PROCESSES,
	OPTION_PUSH,
	OPTION_PUSH_HEADER,
	OPTION_PUSH_INTERVAL,
	OPTION_PUSH_BUFFER,
	OPTION_TRIGGER,
	OPTION_DIR,
	OPTION_BEFORE,
	OPTION_AFTER,
	OPTION_COOLDOWN,
	OPTION_MAX_MEMORY,
	OPTION_MAX_DISK,
	OPTION_HEAP_EVERY,
	OPTION_NO_RECORDER,
};

struct serve {
	struct session_options session;
	struct server_options server;
	struct interest with;
	uint32_t without;
	bool trigger_given, no_recorder;
	int64_t deadline; /* monotonic; 0 for none */
};

static const struct named_interest costly_parts[] = {
	{ "awaits", { SUBJECT_AWAITS } },
	{ "requests", { SUBJECT_REQUESTS } },
	{ "peers", { SUBJECT_PEERS } },
	{ "routes", { SUBJECT_ROUTES | SUBJECT_ENDPOINTS } },
	{ "pauses", { SUBJECT_PAUSES } },
	{ "exceptions", { SUBJECT_EXCEPTIONS } },
	{ NULL },
};

static const struct argp_option options[] = {
	{ .doc = "Metrics:", .group = 1 },
	{ "listen", OPTION_LISTEN, "ADDR:PORT", 0,
	  "Where to serve (default 127.0.0.1:9464; :PORT for every address). There is no TLS and "
	  "no password" },
	{ "with", OPTION_WITH, "LIST", 0,
	  "Add what costs more: awaits, requests, peers, routes, pauses, exceptions" },
	{ "without", OPTION_WITHOUT, "LIST", 0,
	  "Do not trace these: jit, exceptions, locks, cpu, pauses" },
	{ "linger", OPTION_LINGER, "DURATION", 0, "Keep series this long after an exit (5m)" },
	{ "max-processes", OPTION_MAX_PROCESSES, "N", 0, "Keep series of N at most (500)" },

	{ .doc = "Profiles:", .group = 2 },
	{ "frequency", 'F', "HZ", 0, "CPU samples a second (19)" },
	{ "push", OPTION_PUSH, "URL", 0, "Send profiles to Pyroscope, over plain HTTP only" },
	{ "push-header", OPTION_PUSH_HEADER, "HEADER", 0, "Add 'NAME: VALUE' to each push" },
	{ "push-interval", OPTION_PUSH_INTERVAL, "DURATION", 0, "Length of each profile (15s)" },
	{ "push-buffer", OPTION_PUSH_BUFFER, "SIZE", 0, "Keep this much during an outage (16MB)" },

	{ .doc = "Flight recorder:", .group = 3 },
	{ "trigger", OPTION_TRIGGER, "CONDITIONS", 0,
	  "Save a recording on " TRIGGER_SYNTAX ", or none (default '" DEFAULT_TRIGGER "')" },
	{ "dir", OPTION_DIR, "FOLDER", 0, "Where recordings go (" SAVE_FOLDER_DEFAULT_PATH ")" },
	{ "before", OPTION_BEFORE, "DURATION", 0, "Keep this much from before a trigger (3m)" },
	{ "after", OPTION_AFTER, "DURATION", 0, "Go on for this long after it (10s)" },
	{ "cooldown", OPTION_COOLDOWN, "DURATION", 0,
	  "Then ignore that condition, in that app, for this long (5m)" },
	{ "max-memory", OPTION_MAX_MEMORY, "SIZE", 0, "Memory for the recent past (48MB)" },
	{ "max-disk", OPTION_MAX_DISK, "SIZE", 0, "Delete the oldest recordings past this (1GB)" },
	{ "heap-every", OPTION_HEAP_EVERY, "DURATION", 0,
	  "Look at each heap this often, or less if looks are slow, and keep the last two (off)" },
	{ "no-recorder", OPTION_NO_RECORDER, NULL, 0, "Keep nothing, and write no file" },
	{ 0 },
};

static void check(struct argp_state *state, const char *name, const char *text, const char *problem)
{
	if (problem)
		option__refuse(state, name, text, problem);
}

static int64_t duration_from(struct argp_state *state, const char *name, const char *text,
			     int64_t least_ns)
{
	int64_t ns = option__duration(state, name, text, NS_PER_SEC);

	check(state, name, text, ns < least_ns ? "the least is 1s" : NULL);
	check(state, name, text, ns > 24 * 60 * MINUTE_NS ? "the most is 24h" : NULL);
	return ns;
}

static int64_t bytes_from(struct argp_state *state, const char *name, const char *text,
			  int64_t least)
{
	int64_t bytes = option__bytes(state, name, text);

	if (bytes < least)
		option__refuse(state, name, text,
			       xasprintf("the least is %s", units__bytes(least).text));
	return bytes;
}

static const char *add_without(uint32_t *without, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	bool known = false;

	for (const char *word; (word = strtok_r(rest, ", ", &rest));) {
		int64_t bit = enum__value(subject_names, word);

		known = bit != UNKNOWN && OPTIONAL_SUBJECTS & 1U << bit;
		if (!known)
			break;
		*without |= 1U << bit;
	}
	free(copy);
	return known ? NULL : "expected some of jit, exceptions, locks, cpu and pauses";
}

static struct interest interest_of(const struct serve *serve)
{
	struct interest interest = { SUBJECT_GC | SUBJECT_USAGE | OPTIONAL_SUBJECTS,
				     SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_INDUCED_GC };

	if (trigger__wants_findings(&serve->server.flight.trigger)) {
		interest.subjects |= triage__interest().subjects;
		interest.stacks |= triage__interest().stacks;
	}
	if (serve->session.capture.heap.interval_ns)
		interest.subjects |= SUBJECT_HEAP;
	interest.subjects |= serve->with.subjects;
	interest.subjects &= ~serve->without;
	interest.stacks &= ~serve->without;
	return interest;
}

static void settle(struct argp_state *state, struct serve *serve)
{
	struct server_options *server = &serve->server;

	if (serve->no_recorder && server->flight_need == FLIGHT_REQUIRED)
		argp_error(
			state,
			"--no-recorder leaves nothing for --trigger, --dir or --heap-every to do");
	if (trigger__subjects(&server->flight.trigger) & serve->without)
		argp_error(state, "--trigger needs something that --without leaves out");
	if (server->push.target.host && serve->without & SUBJECT_CPU)
		argp_error(state, "--push sends CPU profiles, which '--without cpu' leaves out");
	if (!server->push.target.host && server->push.target.headers.count)
		argp_error(state, "--push-header needs --push");

	if (serve->no_recorder ||
	    (serve->session.replay.path && server->flight_need != FLIGHT_REQUIRED))
		server->flight_need = FLIGHT_OFF;
	if (!serve->trigger_given)
		trigger__add(&server->flight.trigger, DEFAULT_TRIGGER);
	if (serve->without & SUBJECT_CPU)
		server->sample_hz = 0;
	serve->session.capture.interest = interest_of(serve);
	serve->session.capture.estimates_pauses = !(serve->with.subjects & SUBJECT_PAUSES);
	serve->session.capture.samples_throw_storms =
		!(serve->with.subjects & SUBJECT_EXCEPTIONS) &&
		!trigger__wants_every_throw(&server->flight.trigger);
	serve->session.capture.sample_hz = server->sample_hz;
}

static error_t parse_recorder(int key, const char *text, struct argp_state *state)
{
	struct serve *serve = state->input;
	struct flight_options *flight = &serve->server.flight;

	switch (key) {
	case OPTION_TRIGGER:
		serve->trigger_given = true;
		if (text__equal(text, "none"))
			break;
		check(state, "--trigger", text, trigger__add(&flight->trigger, text));
		serve->server.flight_need = FLIGHT_REQUIRED;
		break;
	case OPTION_DIR:
		check(state, "--dir", text, text[0] ? NULL : "expected a folder");
		flight->folder = text;
		serve->server.flight_need = FLIGHT_REQUIRED;
		break;
	case OPTION_BEFORE:
		flight->before_ns = duration_from(state, "--before", text, NS_PER_SEC);
		break;
	case OPTION_AFTER:
		flight->after_ns = duration_from(state, "--after", text, 0);
		break;
	case OPTION_COOLDOWN:
		flight->cooldown_ns = duration_from(state, "--cooldown", text, 0);
		break;
	case OPTION_MAX_MEMORY:
		flight->memory_bytes = bytes_from(state, "--max-memory", text, 64 << 10);
		break;
	case OPTION_MAX_DISK:
		flight->disk_bytes = bytes_from(state, "--max-disk", text, SAVER_SMALLEST_BUDGET);
		break;
	case OPTION_HEAP_EVERY:
		serve->session.capture.heap.interval_ns =
			duration_from(state, "--heap-every", text, NS_PER_SEC);
		serve->server.flight_need = FLIGHT_REQUIRED;
		break;
	case OPTION_NO_RECORDER:
		serve->no_recorder = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct serve *serve = state->input;
	struct server_options *server = &serve->server;
	struct push_options *push = &server->push;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &serve->session;
		break;
	case ARGP_KEY_END:
		settle(state, serve);
		break;
	case OPTION_LISTEN:
		check(state, "--listen", text, address__parse(&server->address, text));
		break;
	case OPTION_WITH:
		if (!interest__add_named(&serve->with, costly_parts, text))
			option__refuse(state, "--with", text,
				       "expected awaits, requests, peers, routes, pauses, "
				       "exceptions or all");
		break;
	case OPTION_WITHOUT:
		check(state, "--without", text, add_without(&serve->without, text));
		break;
	case OPTION_LINGER:
		server->metrics.linger_ns = duration_from(state, "--linger", text, NS_PER_SEC);
		break;
	case OPTION_MAX_PROCESSES:
		server->metrics.max_processes =
			option__int(state, "--max-processes", text, 1, 5000);
		break;
	case 'F':
		server->sample_hz = (int)option__int(state, "-F", text, 1, 999);
		break;
	case OPTION_PUSH:
		/* Neither is shown back, since either may hold a secret. */
		check(state, "--push", strchr(text, '@') ? "..." : text,
		      push_target__set_url(&push->target, text));
		break;
	case OPTION_PUSH_HEADER:
		check(state, "--push-header", "...", push_target__add_header(&push->target, text));
		break;
	case OPTION_PUSH_INTERVAL:
		push->interval_ns = duration_from(state, "--push-interval", text, NS_PER_SEC);
		break;
	case OPTION_PUSH_BUFFER:
		push->buffer_bytes = bytes_from(state, "--push-buffer", text, 1 << 10);
		break;
	default:
		return parse_recorder(key, text, state);
	}
	return 0;
}

static const struct argp argp = {
	options,
	parse,
	.doc = "Stay running, and feed the systems that you have: /metrics for Prometheus, CPU "
	       "profiles for pprof or Pyroscope, and a flight recorder that saves the minutes "
	       "around an incident."
	       "\vExamples:\n"
	       "  sudo clrbpf serve\n"
	       "  sudo clrbpf serve --listen :9464 --push http://pyroscope:4040\n"
	       "  sudo clrbpf serve --trigger 'pause>200ms|crash|oom'",
	.children = (const struct argp_child[]){ { &session_argp, .group = 4 }, { 0 } },
};

static bool is_done(void *context)
{
	const struct serve *serve = context;

	return session__stop_requested() ||
	       (serve->deadline && clock__monotonic() >= serve->deadline);
}

static int serve_until_done(struct serve *serve)
{
	struct server *server = server__open(&serve->server);
	struct source *source;
	int status = STATUS_FAILED;

	if (!server)
		return STATUS_FAILED;
	source = session__open(&serve->session, server__sink(server));
	if (source) {
		/* Here it means that a client has hung up, which is no reason to stop. */
		signal(SIGPIPE, SIG_IGN);
		if (serve->session.duration_ns)
			serve->deadline = clock__monotonic() + serve->session.duration_ns;
		status = session__close(source, server__run(server, source, is_done, serve));
	}
	server__close(server);
	return status;
}

static int run(int argc, char **argv)
{
	struct serve serve = {
		.session.capture.stacks_per_second = STACKS_PER_SECOND,
		.session.capture.heap = { .is_paced = true, .row_limit = HEAP_ROWS },
		.session.capture.chains = { CHAINS_INTERVAL_NS },
		.server.sample_hz = DEFAULT_SAMPLE_HZ,
		.server.metrics = { .linger_ns = 5 * MINUTE_NS, .max_processes = 500 },
		.server.push = { .interval_ns = 15 * NS_PER_SEC, .buffer_bytes = 16 << 20 },
		.server.flight_need = FLIGHT_IF_POSSIBLE,
		.server.flight = { .folder = SAVE_FOLDER_DEFAULT_PATH,
				   .before_ns = 3 * MINUTE_NS,
				   .after_ns = 10 * NS_PER_SEC,
				   .cooldown_ns = 5 * MINUTE_NS,
				   .memory_bytes = 48 << 20,
				   .disk_bytes = 1 << 30 },
	};
	int status;

	address__parse(&serve.server.address, "localhost");
	command__parse(&argp, argc, argv, &serve);
	status = serve_until_done(&serve);

	trigger__free(&serve.server.flight.trigger);
	push_target__free(&serve.server.push.target);
	session_options__free(&serve.session);
	return status;
}

const struct command serve_command = {
	"serve",
	"Metrics, continuous profiles and a flight recorder, always on",
	&argp,
	run,
};
