#include "user/cmd/listing.h"
#include "user/cmd/named_interest.h"

#define WITH_NAMES "exceptions, locks, jit, gc or all"
#define COUNTED_SUBJECTS (SUBJECT_GC | SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS)

enum {
	KEY_WITH = 0x100,
};

static const struct named_interest traced_parts[] = {
	{ "exceptions", { SUBJECT_EXCEPTIONS } },
	{ "locks", { SUBJECT_LOCKS } },
	{ "jit", { SUBJECT_JIT } },
	{ "gc", { SUBJECT_GC } },
	{ NULL },
};

static const struct argp_option flags[] = {
	{ "with", KEY_WITH, "LIST", 0,
	  "Also trace " WITH_NAMES ", which may set the runtime's switches" },
	{ 0 },
};

static error_t parse(int key, char *text, struct argp_state *state)
{
	struct listing_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = options;
		return 0;
	case KEY_WITH:
		if (!interest__add_named(&options->session.capture.interest, traced_parts, text))
			option__refuse(state, "--with", text, "expected " WITH_NAMES);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct short_text percent_of_time(int64_t ns, const struct counters_event *counters)
{
	struct short_text out = { "-" };

	if (ns >= 0 && counters->interval_ns > 0)
		snprintf(out.text, sizeof(out.text), "%.1f",
			 100.0 * (double)ns / (double)counters->interval_ns);
	return out;
}

static void print_line(const struct listing_options *options UNUSED, const struct event *event)
{
	const struct counters_event *c = &event->counters;

	printf("%5s %7s %7s %7s %4s %5s %4s %6s %7s %6s %5s %5s %6s %5s %4s\n",
	       percent_of_time(c->cpu_ns, c).text, units__bytes(c->rss_bytes).text,
	       units__bytes(c->heap_bytes).text, units__bytes(c->allocated_bytes).text,
	       listing__number(counters__gcs(c)).text, percent_of_time(c->gc_pause_ns, c).text,
	       listing__number(c->pool_workers).text, listing__number(c->pool_queue).text,
	       listing__number(c->pool_completed).text, listing__number(c->timers).text,
	       listing__number(c->finalizer_queue).text, listing__number(c->open_files).text,
	       listing__number(c->exception_count).text, listing__number(c->lock_count).text,
	       listing__number(c->jit_count).text);
}

static void summarize(const struct listing_options *options UNUSED,
		      const struct listed_process *listed)
{
	const struct counters_event *c = &listed->totals.counters;

	printf("watched for %s\n", units__duration(c->interval_ns).text);
	printf("  in all:  CPU %s, allocated %s, GCs %s, paused %s, work items %s, exceptions %s, "
	       "lock waits %s, compiled %s\n",
	       units__duration(c->cpu_ns).text, units__bytes(c->allocated_bytes).text,
	       units__count(counters__gcs(c)).text, units__duration(c->gc_pause_ns).text,
	       units__count(c->pool_completed).text, units__count(c->exception_count).text,
	       units__count(c->lock_count).text, units__count(c->jit_count).text);
	printf("  at most: RSS %s, heap %s, workers %s, queue %s, timers %s, finalizer queue %s, "
	       "open files %s\n",
	       units__bytes(c->rss_bytes).text, units__bytes(c->heap_bytes).text,
	       units__count(c->pool_workers).text, units__count(c->pool_queue).text,
	       units__count(c->timers).text, units__count(c->finalizer_queue).text,
	       units__count(c->open_files).text);
}

static const struct listing counters_listing = {
	.kind = EVENT_COUNTERS,
	.subject = SUBJECT_USAGE,
	.heading = " CPU%     RSS    HEAP   ALLOC  GCS   GC% POOL  QUEUE    DONE TIMERS FINAL "
		   "FILES    EXC LOCKS  JIT",
	.print = print_line,
	.summarize = summarize,
};

static const struct argp argp = {
	flags,
	parse,
	"[-- COMMAND...]",
	"Print a line a second for each process: CPU, heap, collections, the thread pool's queue, "
	"timers, exceptions and locks. Unless --with is given, it runs as with --no-write. A dash "
	"is a figure that is not known."
	"\vExamples:\n"
	"  sudo clrbpf counters -p 1234\n"
	"  sudo clrbpf counters --pod 'shop/*' --with exceptions,locks,jit\n"
	"  sudo clrbpf counters --json -d 10 --name shop\n"
	"  clrbpf counters -i incident.clrbpf --summary",
	stackless_listing_children,
};

static int run(int argc, char **argv)
{
	struct listing_options options = { 0 };
	struct capture_options *capture = &options.session.capture;

	command__parse(&argp, argc, argv, &options);
	capture->reads_event_counts = true;
	capture->no_write |= !capture->interest.subjects;
	capture->has_few_records = !capture->interest.subjects;
	if (options.session.replay.path)
		capture->later_subjects = COUNTED_SUBJECTS; /* whichever of them it holds */
	else
		capture->interest.subjects |= SUBJECT_GC;
	return listing__run(&counters_listing, &options);
}

const struct command counters_command = { "counters", "What state is it in, second by second?",
					  &argp, run };
