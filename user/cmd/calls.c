#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"
#include "user/model/histogram.h"

#define CALLER_LIMIT 4096
#define CALLERS_SHOWN 10
#define DEFAULT_MAX_COST 0.05

enum {
	KEY_STACKS = 0x100,
	KEY_MAX_COST,
};

/* The calls in one process. */
struct call_tally {
	const struct process *process;
	char *method;
	int64_t began, ended;
	int64_t count, threw, guessed, gaps;
	struct histogram durations;
	struct tally callers; /* by stack; those past the limit have none */
};

struct calls {
	struct session_options session;
	VEC(struct call_tally) tallies;
};

static const struct argp_option calls_flags[] = {
	{ "stacks", KEY_STACKS, NULL, 0, "Show the whole stack of each caller" },
	{ "max-cost", KEY_MAX_COST, "PERCENT", 0,
	  "Stop before the breakpoints cost this much of one core (default 5)" },
	{ 0 },
};

static error_t parse_calls(int key, char *text, struct argp_state *state)
{
	struct session_options *session = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = session;
		return 0;
	case KEY_STACKS:
		session->capture.interest.stacks |= SUBJECT_CALLS;
		return 0;
	case KEY_MAX_COST:
		session->capture.max_cost = option__percent(state, "--max-cost", text) / 100;
		return 0;
	case ARGP_KEY_ARG:
		if (session->capture.method || state->quoted)
			return ARGP_ERR_UNKNOWN;
		session->capture.method = text;
		return 0;
	case ARGP_KEY_END:
		if (!session->capture.method || !*session->capture.method)
			argp_error(state, "name a method, such as Orders.Price");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct call_tally *tally_of(struct calls *calls, const struct event *event)
{
	vec_for_each(tally, &calls->tallies) {
		if (tally->process == event->process)
			return tally;
	}
	vec__push(&calls->tallies,
		  (struct call_tally){ process__ref(event->process),
				       .callers.layout = { CALLER_LIMIT, TALLY_FOLD_NEW_KEYS } });
	return &calls->tallies.items[calls->tallies.count - 1];
}

static void add_calls(struct call_tally *tally, const struct event *event)
{
	/* Before any counters, an event that is no call says when the breakpoints were set. */
	if (!tally->began && !event->calls.count && event->calls.duration_ns < 0)
		tally->began = event->time;
	tally->method = tally->method ?: xstrdup(event->calls.method);
	tally->count += event->calls.count;
	tally->threw += event->calls.threw == true;
	tally->guessed += event->calls.guessed == true;
	histogram__add(&tally->durations, event->calls.duration_ns);
	if (event->stack)
		tally__add(&tally->callers, (struct tally_key){ .stack = event->stack }, 1);
}

static void print_lost(const struct calls *calls, const struct event *event)
{
	if (calls->session.json) {
		event_json__print(stdout, event);
		return;
	}
	printf("%s %7s ", units__time_of_day(event->time).text,
	       listing__number(event->process ? event->process->pid : UNKNOWN).text);
	listing__print_lost(&event->lost);
}

static void handle(void *context, const struct event *event)
{
	struct calls *calls = context;
	struct call_tally *tally = event->process ? tally_of(calls, event) : NULL;

	if (event->kind == EVENT_LOST)
		print_lost(calls, event);
	if (!tally)
		return;
	if (event->kind == EVENT_CALLS) {
		add_calls(tally, event);
	} else if (event->kind == EVENT_LOST) {
		tally->gaps +=
			text__equal(event->lost.what, "calls") && event->lost.count == UNKNOWN;
	} else if (event->kind == EVENT_COUNTERS) {
		tally->began = tally->began ?: event->time;
		tally->ended = event->time + event->counters.interval_ns;
	}
}

static void write_us(struct json *json, const char *key, int64_t ns)
{
	if (ns < 0)
		json__null(json, key);
	else
		json__fixed(json, key, ns, 3);
}

static void write_json(const struct call_tally *tally)
{
	const struct histogram *durations = &tally->durations;
	struct json json = { .out = stdout };

	event_json__begin(&json, "calls", tally->began, tally->process);
	json__string(&json, "method", tally->method);
	json__int(&json, "count", tally->count);
	json__int(&json, "timed", durations->count);
	json__int(&json, "threw", tally->threw);
	json__int(&json, "guessed", tally->guessed);
	json__int(&json, "gaps", tally->gaps);
	write_us(&json, "p50_us", histogram__percentile(durations, 50));
	write_us(&json, "p99_us", histogram__percentile(durations, 99));
	write_us(&json, "max_us", durations->count ? durations->max : UNKNOWN);
	json__begin_array(&json, "callers");
	tally_for_each(struct tally_entry, caller, &tally->callers) {
		if (!caller->key.stack)
			continue;
		json__begin_object(&json, NULL);
		json__int(&json, "count", caller->weight);
		event_json__stack(&json, "stack", caller->key.stack);
		json__end_object(&json);
	}
	json__end_array(&json);
	json__end_line(&json);
}

static void print_callers(const struct call_tally *tally)
{
	int64_t others = tally->count;
	int shown = 0;

	printf("\n  %10s %6s  %s\n", "CALLS", "SHARE", "CALLER");
	tally_for_each(struct tally_entry, caller, &tally->callers) {
		if (!caller->key.stack || shown++ >= CALLERS_SHOWN)
			continue;
		others -= caller->weight;
		printf("  %10s %5.1f%%  ", units__count(caller->weight).text,
		       100.0 * (double)caller->weight / (double)tally->count);
		for (size_t i = 0; i < caller->key.stack->depth; i++) {
			printf("%*s", i ? 23 : 0, "");
			location__print(stdout, caller->key.stack->frames[i]->name,
					stack__location(caller->key.stack, i));
			putchar('\n');
		}
	}
	if (others)
		printf("  %10s %5.1f%%  [others]\n", units__count(others).text,
		       100.0 * (double)others / (double)tally->count);
}

static void print_text(const struct call_tally *tally)
{
	const struct histogram *durations = &tally->durations;

	putchar('\n');
	text__print(stdout, tally->process->name);
	printf(" (%" PRId64 "): ", tally->process->pid);
	text__print(stdout, tally->method);
	printf("\n  %s call%s in %s", units__count(tally->count).text, tally->count == 1 ? "" : "s",
	       units__duration(tally->ended - tally->began).text);
	if (tally->threw)
		printf(", %s ended by an exception", units__count(tally->threw).text);
	if (tally->gaps)
		printf(", with %s gap%s shown above", units__count(tally->gaps).text,
		       tally->gaps == 1 ? "" : "s");
	putchar('\n');
	if (durations->count) {
		printf("  %s timed: p50 %s, p99 %s, longest %s\n\n",
		       units__count(durations->count).text,
		       units__duration(histogram__percentile(durations, 50)).text,
		       units__duration(histogram__percentile(durations, 99)).text,
		       units__duration(durations->max).text);
		histogram__print(durations, stdout);
		if (tally->guessed)
			printf("\n  Guessed: for %s of them the end was paired with the start by "
			       "the arguments alone.\n",
			       units__count(tally->guessed).text);
	}
	if (tally->count)
		print_callers(tally);
}

static void free_tally(struct call_tally *tally)
{
	tally__free(&tally->callers);
	process__unref(tally->process);
	free(tally->method);
}

static bool is_all_unseen(const struct calls *calls)
{
	vec_for_each(tally, &calls->tallies)
		if (!tally->gaps)
			return false;
	return calls->tallies.count > 0;
}

/* False if no process had the method. */
static bool report(struct calls *calls)
{
	bool any = false;

	vec_for_each(tally, &calls->tallies) {
		tally__sort(&tally->callers);
		if (tally->method)
			(calls->session.json ? write_json : print_text)(tally);
		any |= tally->method != NULL;
		free_tally(tally);
	}
	vec__free(&calls->tallies);
	fflush(stdout);
	return any;
}

static const struct argp_child calls_children[] = { { &session_argp }, { &json_argp }, { 0 } };

static const struct argp calls_argp = {
	calls_flags,
	parse_calls,
	"METHOD [-- COMMAND...]",
	"Count and time the calls of one managed method, and list its callers. It uses hardware "
	"breakpoints, so no code is changed, and calls that the JIT has inlined are not seen."
	"\vExamples:\n"
	"  sudo clrbpf calls Orders.Price --name Shop -d 10\n"
	"  sudo clrbpf calls 'Orders.Price(int)' -p 1234 --stacks",
	calls_children,
};

static int run_calls(int argc, char **argv)
{
	struct calls calls = {
		.session.capture = { .interest.subjects = SUBJECT_CALLS,
				     .max_cost = DEFAULT_MAX_COST },
	};
	bool is_unseen;
	int status;

	command__parse(&calls_argp, argc, argv, &calls.session);
	status = session__run(&calls.session, &(struct view){ handle, NULL, &calls });
	is_unseen = is_all_unseen(&calls);
	if (report(&calls)) {
		log__info("calls that the JIT has inlined into their callers are not seen");
	} else if (status == STATUS_DONE && is_unseen) {
		log__error("Whether '%s' was called could not be seen.",
			   calls.session.capture.method);
		status = STATUS_FAILED;
	} else if (status == STATUS_DONE) {
		log__error(
			"No compiled method matched '%s'. It was never called, is always inlined, "
			"or "
			"is spelled otherwise: 'clrbpf perfmap PID -o -' lists all that there are.",
			calls.session.capture.method);
		status = STATUS_FAILED;
	}
	session_options__free(&calls.session);
	return status;
}

const struct command calls_command = { "calls", "Count and time the calls of one method",
				       &calls_argp, run_calls };
