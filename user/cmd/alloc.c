#include "base/log.h"
#include "user/analyze/alloc_bias.h"
#include "user/cmd/alloc_unmanaged.h"
#include "user/cmd/destination.h"
#include "user/cmd/frame_options.h"
#include "user/cmd/session.h"
#include "user/model/event_json.h"

#define HEAP_COUNT (ALLOC_PINNED + 1)

struct allocator {
	const struct process *process;
	int64_t bytes[HEAP_COUNT];
	int64_t latest;
	bool has_reported; /* until it does, no bytes does not mean that none were allocated */
};

struct alloc_run {
	struct session_options session;
	struct destination destination;
	int64_t heap; /* UNKNOWN for all */
	bool unmanaged, plumbing;

	struct profile *profile;
	VEC(struct allocator) allocators;
	struct alloc_bias bias;
	bool has_started;
};

enum {
	KEY_HEAP = 0x100,
	KEY_UNMANAGED,
	KEY_RANDOMIZED,
};

static const struct argp_option alloc_flags[] = {
	{ "heap", KEY_HEAP, "small|large|pinned", 0, "Only what went to this heap" },
	{ "randomized", KEY_RANDOMIZED, NULL, 0,
	  "On .NET 10 and later, have the runtime sample at random, which no loop can bias" },
	{ "unmanaged", KEY_UNMANAGED, NULL, 0,
	  "Instead, the stacks that make native memory grow, and what memory is made of" },
	{ 0 },
};

static int64_t parse_heap(struct argp_state *state, const char *text)
{
	static const char *const short_names[] = { "soh", "loh", "poh" };

	for (int heap = 0; heap < HEAP_COUNT; heap++)
		if (!strcasecmp(text, alloc_heap_names[heap]) ||
		    !strcasecmp(text, short_names[heap]))
			return heap;
	option__refuse(state, "--heap", text, "expected small, large or pinned");
	return UNKNOWN;
}

static error_t parse_alloc(int key, char *text, struct argp_state *state)
{
	struct alloc_run *run = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &run->destination;
		state->child_inputs[1] = &run->session.capture;
		state->child_inputs[2] = state->child_inputs[3] = &run->session;
		state->child_inputs[4] = &run->plumbing;
		return 0;
	case KEY_HEAP:
		run->heap = parse_heap(state, text);
		return 0;
	case KEY_UNMANAGED:
		run->unmanaged = true;
		return 0;
	case KEY_RANDOMIZED:
		run->session.capture.randomizes_alloc = true;
		return 0;
	case ARGP_KEY_END:
		if (run->unmanaged && run->heap != UNKNOWN)
			argp_error(state, "--heap chooses a GC heap, which --unmanaged leaves out");
		if (run->session.json && run->destination.format_name && !run->destination.path)
			argp_error(state, "--json takes stdout, so --format needs -o FILE");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct allocator *allocator_of(struct alloc_run *run, const struct process *process)
{
	for (size_t i = run->allocators.count; i--;)
		if (run->allocators.items[i].process->id == process->id)
			return &run->allocators.items[i];
	vec__push(&run->allocators, (struct allocator){ process__ref(process) });
	return &run->allocators.items[run->allocators.count - 1];
}

static void handle(void *context, const struct event *event)
{
	struct alloc_run *run = context;
	bool is_sample = event->kind == EVENT_ALLOC;
	struct allocator *allocator;

	run->has_started = true;
	if (is_sample && event->process)
		allocator_of(run, event->process)->has_reported = true;
	if (is_sample && run->heap != UNKNOWN && event->alloc.heap != run->heap)
		return;
	profile__handle(run->profile, event);
	alloc_bias__add(&run->bias, event);
	if (run->session.json &&
	    (is_sample || event->kind == EVENT_LOST || event->kind == EVENT_EXIT))
		event_json__print(stdout, event);

	if (!event->process)
		return;
	allocator = allocator_of(run, event->process);
	allocator->latest = MAX(allocator->latest, event->time);
	if (is_sample && enum__name(alloc_heap_names, event->alloc.heap))
		total__add(&allocator->bytes[event->alloc.heap], event->alloc.bytes);
}

static void write_bytes(struct json *json, const char *key, int64_t bytes, bool is_known)
{
	if (is_known)
		json__int(json, key, bytes);
	else
		json__null(json, key);
}

static void summarize(const struct alloc_run *run, const struct allocator *allocator)
{
	static const char *const keys[HEAP_COUNT] = { "small_bytes", "large_bytes",
						      "pinned_bytes" };
	const int64_t *bytes = allocator->bytes;
	struct json json = { .out = stdout };
	char label[PROFILE_LABEL_SIZE];
	int64_t total = 0;

	for (int heap = 0; heap < HEAP_COUNT; heap++)
		total__add(&total, bytes[heap]);
	if (!run->session.json) {
		if (total && run->heap != UNKNOWN)
			log__info("%s allocated %s on the %s heap",
				  profile__process_label(label, allocator->process),
				  units__bytes(total).text, alloc_heap_names[run->heap]);
		else if (total)
			log__info("%s allocated %s: %s small, %s large, %s pinned",
				  profile__process_label(label, allocator->process),
				  units__bytes(total).text, units__bytes(bytes[ALLOC_SMALL]).text,
				  units__bytes(bytes[ALLOC_LARGE]).text,
				  units__bytes(bytes[ALLOC_PINNED]).text);
		return;
	}
	event_json__begin(&json, "summary", allocator->latest, allocator->process);
	write_bytes(&json, "allocated_bytes", total, allocator->has_reported);
	for (int heap = 0; heap < HEAP_COUNT; heap++)
		write_bytes(&json, keys[heap], bytes[heap],
			    allocator->has_reported && (run->heap == UNKNOWN || run->heap == heap));
	json__end_line(&json);
}

static int trace(struct alloc_run *run, const struct profile_format *format)
{
	bool wants_profile = !run->session.json || run->destination.path;
	char *bias;
	int status;

	run->session.capture.interest = (struct interest){ SUBJECT_ALLOC, SUBJECT_ALLOC };
	run->profile = profile__new((struct profile_options){
		PROFILE_ALLOC, .plumbing = run->plumbing,
		.lines = run->session.capture.lines.scope == LINES_EVERYWHERE });
	status = session__run(&run->session, &(struct view){ handle, NULL, run });
	run->destination.is_partial = session__replay_failed(&run->session, status);
	vec_for_each(allocator, &run->allocators) {
		summarize(run, allocator);
		process__unref(allocator->process);
	}
	bias = wants_profile ? NULL : alloc_bias__note(&run->bias);
	if (bias)
		log__info("%s", bias);
	free(bias);
	if (run->has_started && wants_profile &&
	    !destination__write_profile(&run->destination, format, run->profile))
		status = STATUS_FAILED;
	vec__free(&run->allocators);
	profile__free(run->profile);
	return status;
}

static const struct argp alloc_argp = {
	alloc_flags,
	parse_alloc,
	"[-- COMMAND...]",
	"Sample allocation by type and stack, about every 100 KB, scaled to bytes. A running "
	"process "
	"starts to report at its next garbage collection."
	"\vExamples:\n"
	"  sudo clrbpf alloc -p 1234 -d 10s\n"
	"  sudo clrbpf alloc --name Shop --heap large\n"
	"  sudo clrbpf alloc --unmanaged -p 1234 -d 30s\n"
	"  sudo clrbpf alloc --all -d 30s -o alloc.html",
	(const struct argp_child[]){
		{ &profile_destination_argp },
		{ &frame_options_argp },
		{ &session_argp },
		{ &json_argp },
		{ &plumbing_argp },
		{ 0 },
	},
};

static int run_alloc(int argc, char **argv)
{
	struct alloc_run run = { .heap = UNKNOWN };
	const struct profile_format *format;
	int status = STATUS_BAD_USAGE;

	command__parse(&alloc_argp, argc, argv, &run);
	format = destination__profile_format(&run.destination);
	if (format && !destination__check(&run.destination, run.session.replay.path))
		status = STATUS_FAILED;
	else if (format && run.unmanaged)
		status = alloc_unmanaged__run(&run.session, &run.destination, format, run.plumbing);
	else if (format)
		status = trace(&run, format);
	session_options__free(&run.session);
	return status;
}

const struct command alloc_command = { "alloc", "Which types and stacks allocate", &alloc_argp,
				       run_alloc };
