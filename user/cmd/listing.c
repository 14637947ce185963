#include "user/cmd/listing.h"

#include <inttypes.h>
#include <uthash.h>

#include "base/log.h"
#include "base/text.h"
#include "user/analyze/ending.h"
#include "user/model/event_json.h"

#define NAME_WIDTH 16

enum {
	KEY_STACKS = 0x1100,
	KEY_SUMMARY
};

static const struct argp_option listing_options[] = {
	{ "stacks", KEY_STACKS, NULL, 0, "Show the stack behind each event" },
	{ "summary", KEY_SUMMARY, NULL, 0, "Print only the summary" },
	{ 0 },
};

static error_t parse_listing(int key, char *text UNUSED, struct argp_state *state)
{
	struct listing_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = state->child_inputs[1] = &options->session;
		return 0;
	case KEY_STACKS:
		options->stacks = true;
		return 0;
	case KEY_SUMMARY:
		options->summary_only = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child session_children[] = { { &session_argp }, { &json_argp }, { 0 } };
static const struct argp listing_argp = { listing_options, parse_listing,
					  .children = session_children };
const struct argp_child listing_children[] = { { &listing_argp }, { 0 } };
static const struct argp stackless_argp = { listing_options + 1, parse_listing,
					    .children = session_children };
const struct argp_child stackless_listing_children[] = { { &stackless_argp }, { 0 } };

struct entry {
	struct listed_process listed;
	uint32_t id;
	int64_t latest; /* the end of its last interval */
	UT_hash_handle hh;
};

struct run {
	const struct listing *listing;
	const struct listing_options *options;
	struct entry *entries;
	bool has_heading;
};

void listing__print_stack(const struct stack *stack, int indent)
{
	for (size_t i = 0; stack && i < stack->depth; i++) {
		printf("%*sat ", indent, "");
		location__print(stdout, stack->frames[i]->name, stack__location(stack, i));
		putchar('\n');
	}
}

struct short_text listing__number(int64_t number)
{
	struct short_text out = { "-" };

	if (number >= 0)
		snprintf(out.text, sizeof(out.text), "%" PRId64, number);
	return out;
}

static void begin_line(struct run *run, const struct event *event)
{
	if (!run->has_heading)
		printf("%-12s %7s %-*s %s\n", "TIME", "PID", NAME_WIDTH, "PROCESS",
		       run->listing->heading);
	run->has_heading = true;
	printf("%s %7s ", units__time_of_day(event->time).text,
	       listing__number(event->process ? event->process->pid : UNKNOWN).text);
	text__print_column(stdout, event->process ? event->process->name : "-", NAME_WIDTH);
	putchar(' ');
}

void listing__print_lost(const struct lost_event *lost)
{
	fputs("[not shown: ", stdout);
	if (lost->count != UNKNOWN)
		printf("%s ", units__count(lost->count).text);
	text__print(stdout, lost->what);
	if (lost->count == UNKNOWN && lost->duration_ns != UNKNOWN)
		printf(", for %s", units__duration(lost->duration_ns).text);
	fputs(": ", stdout);
	text__print(stdout, lost->reason);
	puts("]");
}

static void print_exit(const struct exit_event *exit)
{
	if (exit->exec == true)
		fputs("[became another program", stdout);
	else if (exit->oom_killed == true)
		fputs("[killed by the kernel for memory", stdout);
	else if (exit->signal != UNKNOWN)
		printf("[ended by %s", signal__name(exit->signal));
	else if (exit->code != UNKNOWN)
		printf("[exited with status %" PRId64, exit->code);
	else
		fputs("[ended", stdout);

	if (exit->sender_name) {
		fputs(", signalled by ", stdout);
		text__print(stdout, exit->sender_name);
	}
	if (exit->unhandled) {
		fputs(", after an unhandled ", stdout);
		text__print(stdout, exit->unhandled);
	}
	puts("]");
}

static void print_text(struct run *run, const struct event *event)
{
	begin_line(run, event);
	if (event->kind == EVENT_LOST) {
		listing__print_lost(&event->lost);
	} else if (event->kind == EVENT_EXIT) {
		print_exit(&event->exit);
	} else {
		run->listing->print(run->options, event);
		if (run->options->stacks)
			listing__print_stack(event->stack, 4);
	}
}

static struct entry *entry_of(struct run *run, const struct event *event)
{
	struct entry *entry;

	HASH_FIND(hh, run->entries, &event->process->id, sizeof(entry->id), entry);
	if (entry)
		return entry;
	entry = xcalloc(1, sizeof(*entry));
	entry->id = event->process->id;
	entry->latest = event->time;
	entry->listed.process = process__ref(event->process);
	entry->listed.tally = xcalloc(1, run->listing->tally_size);
	totals__init(&entry->listed.totals);
	HASH_ADD(hh, run->entries, id, sizeof(entry->id), entry);
	return entry;
}

static bool is_shown(struct run *run, const struct event *event)
{
	const struct listing *listing = run->listing;

	/* Lines that were left out matter to a summary only where the kernel keeps no total. */
	if (run->options->summary_only)
		return event->kind == EVENT_LOST &&
		       (event->lost.count == UNKNOWN || !event->process ||
			listing->subject == SUBJECT_RUNTIME);
	if (event->kind == listing->kind)
		return !listing->shows || listing->shows(run->options, event);
	if (event->kind == EVENT_LOST || event->kind == EVENT_EXIT)
		return true;
	return listing->also_shows && event->process &&
	       listing->also_shows(run->options, &entry_of(run, event)->listed, event);
}

static void handle(void *context, const struct event *event)
{
	struct run *run = context;
	bool shown = is_shown(run, event);

	if (event->process) {
		struct entry *entry = entry_of(run, event);

		if (event->kind == EVENT_COUNTERS) {
			entry->latest = event->time;
			total__add(&entry->latest, event->counters.interval_ns);
		}
		totals__handle(&entry->listed.totals, event);
		if (run->listing->tally)
			run->listing->tally(&entry->listed, event);
	}
	if (!shown)
		return;
	if (!run->options->session.json)
		print_text(run, event);
	if (event->kind == run->listing->kind && event->process && run->listing->detail)
		run->listing->detail(run->options, &entry_of(run, event)->listed);
	if (run->options->session.json)
		event_json__print(stdout, event);
}

static bool was_traced(const struct run *run, const struct listed_process *listed)
{
	uint32_t subjects = run->options->session.capture.interest.subjects |
			    run->options->session.capture.later_subjects;

	if (run->listing->subject == SUBJECT_RUNTIME) /* which the kernel keeps no total of */
		return listed->process->traceable == true;
	counters_for_each(field)
		if (field->subjects & subjects &&
		    *counters__value(&listed->totals.counters, field) != UNKNOWN)
			return true;
	return false;
}

static void summarize(const struct run *run, const struct entry *entry)
{
	const struct listed_process *listed = &entry->listed;
	struct json json = { .out = stdout };

	if (run->options->session.json) {
		event_json__begin(&json, "summary", entry->latest, listed->process);
		totals__write_json(&listed->totals, run->options->session.capture.interest.subjects,
				   &json);
		if (run->listing->summarize_json)
			run->listing->summarize_json(listed, &json);
		json__end_line(&json);
		return;
	}

	putchar('\n');
	text__print(stdout, listed->process->name);
	printf(" (%" PRId64 "): ", listed->process->pid);
	if (was_traced(run, listed))
		run->listing->summarize(run->options, listed);
	else
		puts("not traced");
}

int listing__run(const struct listing *listing, struct listing_options *options)
{
	struct interest *interest = &options->session.capture.interest;
	struct run run = { listing, options };
	struct entry *entry, *next;
	int status;

	interest->subjects |= listing->subject;
	if (options->stacks)
		interest->stacks |= listing->subject;
	status = session__run(&options->session, &(struct view){ handle, NULL, &run });

	entry = run.entries;
	if (!entry && status == STATUS_DONE)
		log__info("no .NET process was traced");
	HASH_CLEAR(hh, run.entries);
	for (; entry; entry = next) {
		next = entry->hh.next;
		summarize(&run, entry);
		if (listing->release)
			listing->release(entry->listed.tally);
		totals__free(&entry->listed.totals);
		process__unref(entry->listed.process);
		free(entry->listed.tally);
		free(entry);
	}
	session_options__free(&options->session);
	return status;
}
