#include "base/clock.h"
#include "base/text.h"
#include "user/analyze/observe/wait.h"
#include "user/analyze/open_waits.h"
#include "user/analyze/profile.h"
#include "user/cmd/blocked_text.h"
#include "user/cmd/listing.h"
#include "user/model/event_json.h"

#define RANKING_LENGTH 10
#define RANKING_STACK_LIMIT 5000

struct lock_options {
	struct listing_options listing;
	int64_t min_wait_ns;
	bool monitor_only;
};

/* Each is made at its first wait. */
struct lock_tally {
	struct profile *monitor; /* as the runtime reported them */
	struct profile *blocked; /* the rest, from the stacks of blocked threads */
	struct open_wait *open;

	struct blocked_threads latest;
	struct tally holders; /* sightings of a waiter, by its lock and the owner's method */
	struct tally stuck;   /* the tids that have had a line for a wait that cannot end */
};

enum {
	KEY_MIN_WAIT = 0x100,
	KEY_MONITOR_ONLY
};

static const struct argp_option lock_flags[] = {
	{ "min-wait", KEY_MIN_WAIT, "DURATION", 0, "Show only waits this long, as in 5ms" },
	{ "monitor-only", KEY_MONITOR_ONLY, NULL, 0, "Do not watch the scheduler for other waits" },
	{ 0 },
};

static error_t parse_locks(int key, char *text, struct argp_state *state)
{
	struct lock_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &options->listing;
	else if (key == KEY_MIN_WAIT)
		options->min_wait_ns = option__threshold(state, "--min-wait", text);
	else if (key == KEY_MONITOR_ONLY)
		options->monitor_only = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool shows_lock(const struct listing_options *listing, const struct event *event)
{
	return event->lock.wait_ns >=
	       container_of(listing, struct lock_options, listing)->min_wait_ns;
}

static const char *waiter_of(const struct stack *stack)
{
	const struct frame *frame = stack__app_frame(stack);

	return frame ? frame->name : "[unknown]";
}

static bool is_stuck(const struct event *event)
{
	return event->blocked.deadlock != UNKNOWN || event->blocked.abandoned == true;
}

/* A wait that cannot end would never get a line otherwise. */
static bool shows_blocked(const struct listing_options *listing,
			  const struct listed_process *listed, const struct event *event)
{
	const struct lock_tally *tally = listed->tally;

	if (event->kind != EVENT_BLOCKED)
		return false;
	return listing->session.json ||
	       (is_stuck(event) &&
		!tally__find(&tally->stuck, (struct tally_key){ .id = event->tid }));
}

static void print_stuck(const struct event *event)
{
	char *lock = blocked_event__lock(&event->blocked);

	printf("%7s %8s %7s ", listing__number(event->tid).text,
	       event->blocked.deadlock != UNKNOWN ? "deadlock" : "for ever",
	       listing__number(event->blocked.owner_tid).text);
	text__print(stdout, waiter_of(event->stack));
	fputs(", for ", stdout);
	text__print(stdout, lock);
	putchar('\n');
	free(lock);
}

static void print_lock(const struct listing_options *listing UNUSED, const struct event *event)
{
	if (event->kind == EVENT_BLOCKED) {
		print_stuck(event);
		return;
	}
	printf("%7s %8s %7s ", listing__number(event->tid).text,
	       units__duration(event->lock.wait_ns).text,
	       listing__number(event->lock.owner_tid).text);
	text__print(stdout, waiter_of(event->stack));
	putchar('\n');
}

/* Waits differ in their callers more than in where they wait, so rank by the nearest frames. */
static void add_wait(struct profile **ranking, const struct process *process,
		     const struct stack *stack, int64_t wait_ns)
{
	const struct frame *waiter = stack__app_frame(stack);
	const struct stack *nearest = NULL;

	for (size_t depth = 1; waiter && !nearest; depth++)
		if (stack->frames[depth - 1] == waiter)
			nearest = stack__intern(stack->frames, depth);
	if (!*ranking)
		*ranking = profile__new((struct profile_options){
			PROFILE_LOCK, .stack_limit = RANKING_STACK_LIMIT });
	profile__add(*ranking, process, nearest, 1, wait_ns);
	stack__unref(nearest);
}

/* The runtime raises these from managed code, or not at all. */
static bool is_unreported_wait(const struct event *event)
{
	struct wait wait;

	if (event->kind != EVENT_SAMPLE || event->sample.on_cpu != false ||
	    event->sample.idle == true)
		return false;
	wait = wait__of(event->stack);
	return wait.kind >= WAIT_TASK && !wait.is_reported;
}

static void add_blocked(struct lock_tally *tally, const struct event *event)
{
	char *lock = blocked_event__lock(&event->blocked);

	tally__add(&tally->holders,
		   (struct tally_key){ .name = lock, .detail = event->blocked.owner_method }, 1);
	if (is_stuck(event))
		tally__add(&tally->stuck, (struct tally_key){ .id = event->tid }, 1);
	free(lock);
}

static void tally_lock(struct listed_process *listed, const struct event *event)
{
	struct lock_tally *tally = listed->tally;

	open_waits__handle(&tally->open, event);
	blocked_threads__handle(&tally->latest, event);
	if (event->kind == EVENT_BLOCKED)
		add_blocked(tally, event);
	else if (event->kind == EVENT_LOCK)
		add_wait(&tally->monitor, event->process, event->stack, event->lock.wait_ns);
	else if (is_unreported_wait(event))
		add_wait(&tally->blocked, event->process, event->stack, event->sample.weight_ns);
}

/* NULL if there are none. Short ones are left out: a wait for a GC can look the same. */
static struct profile *rank_open_waits(const struct listed_process *listed)
{
	const struct lock_tally *tally = listed->tally;
	struct profile *ranking = NULL;

	for (const struct open_wait *wait = tally->open; wait; wait = wait->hh.next)
		if (wait->wait_ns > MIN(NS_PER_SEC, listed->totals.counters.interval_ns / 2))
			add_wait(&ranking, listed->process, wait->stack, wait->wait_ns);
	return ranking;
}

/* All the waits of one method in one blocking call. */
struct place {
	const char *waiter, *call;
	int64_t count, wait_ns;
};

typedef VEC(struct place) places;

static int compare_places(const void *a, const void *b)
{
	const struct place *x = a, *y = b;

	return COMPARE(y->wait_ns, x->wait_ns) ?: strcmp(x->waiter, y->waiter);
}

static void add_place(places *all, struct place place)
{
	vec_for_each(known, all) {
		if (text__equal(known->waiter, place.waiter) &&
		    text__equal(known->call, place.call)) {
			total__add(&known->count, place.count);
			total__add(&known->wait_ns, place.wait_ns);
			return;
		}
	}
	vec__push(all, place);
}

static places rank(const struct profile *ranking, bool by_call)
{
	profile_rows rows = ranking ? profile__rows(ranking) : (profile_rows){ 0 };
	places all = { 0 };

	vec_for_each(row, &rows)
		add_place(&all, (struct place){ waiter_of(row->stack),
						by_call ? wait__of(row->stack).call : NULL,
						row->count, row->weight });
	vec__free(&rows);
	vec__sort(&all, compare_places);
	all.count = MIN(all.count, RANKING_LENGTH);
	return all;
}

static void print_waiters(const struct profile *ranking)
{
	places all = rank(ranking, false);

	if (all.count)
		printf("  %8s %10s %s\n", "WAITED", "WAITS", "WAITER");
	vec_for_each(place, &all) {
		printf("  %8s %10s ", units__duration(place->wait_ns).text,
		       units__count(place->count).text);
		text__print(stdout, place->waiter);
		putchar('\n');
	}
	vec__free(&all);
}

static void print_holders(struct lock_tally *tally)
{
	tally__sort(&tally->holders);
	if (tally->holders.total)
		puts("  Waiters seen, in a look each second, by lock:");
	tally_for_each(struct tally_entry, holder, &tally->holders) {
		if (holder->position == RANKING_LENGTH)
			break;
		printf("  %8s ", units__count(holder->weight).text);
		text__print(stdout, holder->key.name);
		fputs(holder->key.detail ? ", held in " : "", stdout);
		text__print(stdout, holder->key.detail);
		putchar('\n');
	}
	if (tally->latest.all.count)
		printf("\n  At the last look, %s:\n",
		       units__time_of_day(tally->latest.all.items[0]->time).text);
	blocked_threads__print(&tally->latest);
}

static void print_totals(const struct counters_event *counters, int64_t ranked)
{
	int64_t untimed = MAX(counters->lock_untimed_count, 0);

	if (counters->lock_wait_ns == UNKNOWN) {
		puts("single waits were not traced");
		return;
	}
	printf("%s lock wait%s in %s, %s in all", units__count(counters->lock_count).text,
	       counters->lock_count == 1 ? "" : "s", units__duration(counters->interval_ns).text,
	       units__duration(counters->lock_wait_ns).text);
	if (untimed)
		printf("; %s for a System.Threading.Lock, and not in that time",
		       units__count(untimed).text);
	if (ranked < counters->lock_count - untimed)
		printf("; %s thinned, unfinished or too brief, and not ranked",
		       units__count(counters->lock_count - untimed - ranked).text);
	putchar('\n');
}

static void summarize_locks(const struct listing_options *listing UNUSED,
			    const struct listed_process *listed)
{
	const struct lock_tally *tally = listed->tally;
	struct profile *open = rank_open_waits(listed);
	places blocked = rank(tally->blocked, true);
	int64_t ranked = tally->monitor ? profile__totals(tally->monitor)->count : 0;

	print_totals(&listed->totals.counters, ranked);
	print_waiters(tally->monitor);
	if (open)
		puts("  Monitor waits that began before tracing or have not ended, as in a "
		     "deadlock:");
	print_waiters(open);
	if (blocked.count)
		puts("  Other waits, from the stacks of blocked threads:");
	vec_for_each(place, &blocked) {
		printf("  %8s ", units__duration(place->wait_ns).text);
		text__print(stdout, place->waiter);
		fputs(" in ", stdout);
		text__print(stdout, place->call);
		putchar('\n');
	}
	print_holders(listed->tally);
	profile__free(open);
	vec__free(&blocked);
}

static void write_ranking(struct json *json, const char *key, const struct profile *ranking,
			  bool by_call)
{
	places all = rank(ranking, by_call);

	json__begin_array(json, key);
	vec_for_each(place, &all) {
		json__begin_object(json, NULL);
		json__string(json, "waiter", place->waiter);
		if (by_call)
			json__string(json, "call", place->call);
		else
			json__int(json, "count", place->count);
		event_json__ms(json, "wait_ms", place->wait_ns);
		json__end_object(json);
	}
	json__end_array(json);
	vec__free(&all);
}

static void write_holders(struct json *json, struct lock_tally *tally)
{
	tally__sort(&tally->holders);
	json__begin_array(json, "holders");
	tally_for_each(struct tally_entry, holder, &tally->holders) {
		if (holder->position == RANKING_LENGTH)
			break;
		json__begin_object(json, NULL);
		json__string(json, "lock", holder->key.name);
		json__string(json, "owner_method", holder->key.detail);
		json__int(json, "waiters_seen", holder->weight);
		json__end_object(json);
	}
	json__end_array(json);
}

static void summarize_locks_json(const struct listed_process *listed, struct json *json)
{
	const struct lock_tally *tally = listed->tally;
	struct profile *open = rank_open_waits(listed);

	write_ranking(json, "monitor_waits", tally->monitor, false);
	write_ranking(json, "open_monitor_waits", open, false);
	write_ranking(json, "other_waits", tally->blocked, true);
	write_holders(json, listed->tally);
	profile__free(open);
}

static void release_locks(void *state)
{
	struct lock_tally *tally = state;

	profile__free(tally->monitor);
	profile__free(tally->blocked);
	open_waits__free(&tally->open);
	blocked_threads__free(&tally->latest);
	tally__free(&tally->holders);
	tally__free(&tally->stuck);
}

static const struct listing lock_listing = {
	.kind = EVENT_LOCK,
	.subject = SUBJECT_LOCKS,
	.heading = "    TID     WAIT   OWNER WAITER",
	.shows = shows_lock,
	.print = print_lock,
	.also_shows = shows_blocked,
	.tally_size = sizeof(struct lock_tally),
	.tally = tally_lock,
	.summarize = summarize_locks,
	.summarize_json = summarize_locks_json,
	.release = release_locks,
};

static const struct argp locks_argp = {
	lock_flags,
	parse_locks,
	"[-- COMMAND...]",
	"Print a line for each wait for a Monitor (C#'s lock) that another thread held, then rank "
	"the waiters by total wait. Waits for a Lock, a SemaphoreSlim or a Task, which the runtime "
	"does not report, are ranked from the stacks of blocked threads. A look each second finds "
	"who holds each Monitor and Lock that is waited for, and deadlocks."
	"\vExamples:\n"
	"  sudo clrbpf locks -p 1234 -d 10s\n"
	"  sudo clrbpf locks --name Shop --min-wait 5ms --stacks",
	listing_children,
};

static int run_locks(int argc, char **argv)
{
	struct lock_options options = { 0 };
	struct interest *interest = &options.listing.session.capture.interest;

	command__parse(&locks_argp, argc, argv, &options);
	interest->subjects = options.monitor_only ? 0 : SUBJECT_OFF_CPU;
	interest->stacks = SUBJECT_LOCKS;
	return listing__run(&lock_listing, &options.listing);
}

const struct command locks_command = { "locks", "Each wait for a lock, and who held it",
				       &locks_argp, run_locks };
