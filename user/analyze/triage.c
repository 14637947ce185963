#include "user/analyze/triage.h"

#include <inttypes.h>
#include <uthash.h>

#include "base/text.h"
#include "user/analyze/crash_loops.h"
#include "user/analyze/ending.h"
#include "user/analyze/losses.h"
#include "user/analyze/rules/judge.h"

/* Of those that run, and those that have ended with a finding. */
#define PROCESS_LIMIT 4096
#define NOTE_LIMIT 16
/* Rates and stalls need a few seconds to show. */
#define SHORTEST_USEFUL_NS (5 * NS_PER_SEC / 2)

struct tracked {
	uint32_t id;
	struct observation seen;
	struct periods *periods;
	struct interest followed_up;
	UT_hash_handle hh;
};

struct triage {
	struct thresholds thresholds;
	struct host_event host; /* without its text */
	int64_t start, end;
	uint32_t never_live; /* subjects that were asked for, and not seen in any process */
	uint32_t on_demand;  /* follow-ups that could be asked for, or that a recording holds */
	struct tracked *processes;
	size_t healthy_exits; /* processes that ended with nothing to report */
	struct losses losses;
	VEC(char *) notes;
};

struct interest triage__interest(void)
{
	const uint32_t with_stacks =
		SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_ALLOC;

	return (struct interest){
		.subjects = with_stacks | SUBJECT_GC | SUBJECT_PAUSES | SUBJECT_CPU |
			    SUBJECT_THREADS | SUBJECT_USAGE,
		.stacks = with_stacks | SUBJECT_INDUCED_GC,
	};
}

struct triage *triage__new(const struct thresholds *thresholds)
{
	struct triage *triage = xcalloc(1, sizeof(*triage));

	triage->thresholds = *(thresholds ?: &thresholds_default);
	triage->never_live = SUBJECT_JIT | SUBJECT_EXCEPTIONS | SUBJECT_LOCKS | SUBJECT_GC;
	return triage;
}

static uint32_t subjects_of(const struct triage *triage)
{
	return triage->host.subjects | triage->on_demand;
}

static void forget(struct triage *triage, struct tracked *tracked)
{
	HASH_DEL(triage->processes, tracked);
	observation__release(&tracked->seen);
	periods__free(tracked->periods);
	free(tracked);
}

void triage__free(struct triage *triage)
{
	if (!triage)
		return;
	while (triage->processes)
		forget(triage, triage->processes);
	losses__free(&triage->losses);
	vec_for_each(note, &triage->notes)
		free(*note);
	vec__free(&triage->notes);
	free(triage);
}

static void add_blind_spot(struct triage *triage, const struct process *process, const char *reason)
{
	char *what = xasprintf("all of %s, pid %" PRId64, process->name, process->pid);

	losses__add(&triage->losses, NULL, &(struct lost_event){ what, UNKNOWN, UNKNOWN, reason });
	free(what);
}

static struct tracked *tracked_for(struct triage *triage, const struct event *event)
{
	const struct process *process = event->process;
	struct tracked *tracked;

	HASH_FIND(hh, triage->processes, &process->id, sizeof(process->id), tracked);
	if (tracked || event->kind != EVENT_PROCESS)
		return tracked;
	if (HASH_COUNT(triage->processes) >= PROCESS_LIMIT) {
		add_blind_spot(triage, process, "too many processes; select fewer");
		return NULL;
	}
	tracked = xcalloc(1, sizeof(*tracked));
	tracked->id = process->id;
	observation__init(&tracked->seen, process, &triage->host, &triage->thresholds);
	tracked->periods = periods__new(process, &triage->host, &triage->thresholds);
	HASH_ADD(hh, triage->processes, id, sizeof(tracked->id), tracked);
	return tracked;
}

static void note_stop(struct triage *triage, const struct event *event)
{
	const struct exit_event *exit = &event->exit;

	if (ending__of(exit) != ENDING_ASKED &&
	    (exit->sender < 0 || ending__of(exit) != ENDING_NORMAL))
		return;
	if (triage->notes.count < NOTE_LIMIT)
		vec__push(&triage->notes,
			  xasprintf("%s (pid %" PRId64 ") was asked to stop%s%s, and did, at %s.",
				    event->process->name, event->process->pid,
				    exit->sender_name ? " by " : "", exit->sender_name ?: "",
				    units__time_of_day(event->time).text));
}

/* Of a process whose runtime cannot be traced, only the outside is seen. */
static bool is_observed(const struct observation *seen)
{
	return seen->process->traceable != 0;
}

/* So that memory does not grow with every short-lived process. */
static void forget_if_healthy(struct triage *triage, struct tracked *tracked)
{
	struct verdict verdict = { 0 };

	judge__process(&tracked->seen, tracked->periods, &triage->thresholds, subjects_of(triage),
		       &verdict);
	if (!verdict.findings.count) {
		triage->healthy_exits += is_observed(&tracked->seen);
		forget(triage, tracked);
	}
	verdict__free(&verdict);
}

/* A count is known only while its subject is really being traced. */
static uint32_t live_subjects(const struct counters_event *counters)
{
	return (counters->gc_pause_ns >= 0 ? SUBJECT_GC : 0) |
	       (counters->jit_count >= 0 ? SUBJECT_JIT : 0) |
	       (counters->exception_count >= 0 ? SUBJECT_EXCEPTIONS : 0) |
	       (counters->lock_wait_ns >= 0 ? SUBJECT_LOCKS : 0);
}

/* Its follow-ups leave no event in a process that did not need them, and were still there to be
 * had. */
static bool is_from_triage(const struct host_event *host)
{
	struct interest own = triage__interest();

	return host->subjects == own.subjects && host->stacks == own.stacks &&
	       host->sample_hz == TRIAGE_SAMPLE_HZ;
}

void triage__add(struct triage *triage, const struct event *event)
{
	struct tracked *tracked = event->process ? tracked_for(triage, event) : NULL;

	triage->end = MAX(triage->end, event__end(event));
	triage->on_demand |= event_kind__subjects(event->kind) & (SUBJECT_PEERS | SUBJECT_AWAITS);
	if (event->kind == EVENT_HOST) {
		triage->start = triage->start ?: MAX(event->time, 0);
		triage->on_demand |= is_from_triage(&event->host) ? TRIAGE_FOLLOW_UPS : 0;
		triage->host = (struct host_event){ .cpus = event->host.cpus,
						    .memory_bytes = event->host.memory_bytes,
						    .subjects = MAX(event->host.subjects, 0) };
	} else if (event->kind == EVENT_COUNTERS) {
		triage->never_live &= ~live_subjects(&event->counters);
	} else if (event->kind == EVENT_LOST) {
		losses__add(&triage->losses, event->process, &event->lost);
	}
	if (!tracked)
		return;
	observation__add(&tracked->seen, event);
	periods__add(tracked->periods, event);
	if (event->kind == EVENT_PROCESS && !is_observed(&tracked->seen))
		add_blind_spot(triage, event->process,
			       event->process->reason ?: "it cannot be traced");
	if (event->kind == EVENT_EXIT) {
		note_stop(triage, event);
		forget_if_healthy(triage, tracked);
	}
}

static void handle(void *triage, const struct event *event)
{
	triage__add(triage, event);
}

struct event_sink triage__sink(struct triage *triage)
{
	return (struct event_sink){ handle, triage };
}

void triage__follow_up(struct triage *triage, struct source *source)
{
	for (struct tracked *tracked = triage->processes; tracked; tracked = tracked->hh.next) {
		struct interest wanted;

		if (tracked->seen.exit)
			continue;
		wanted = judge__wants(&tracked->seen, &triage->thresholds);
		if (memcmp(&wanted, &tracked->followed_up, sizeof(wanted)) == 0)
			continue;
		tracked->followed_up = wanted;
		source->ops->focus(source, tracked->seen.process, wanted);
	}
}

static int worst_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->severity != b->severity)
		return a->severity > b->severity ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->process->id > b->process->id) - (a->process->id < b->process->id);
}

static void say_which_awaits(const struct triage *triage, struct verdict *verdict)
{
	size_t unread = 0;

	for (const struct tracked *at = triage->processes; at; at = at->hh.next)
		unread += !at->seen.exit && !at->seen.awaits.looks && !at->seen.requests.looks;
	if (unread)
		vec__push(
			&verdict->unobserved,
			xasprintf(
				"Pending awaits are read on a sign of a hang, as time allows, and "
				"those of %zu process%s were not: 'clrbpf awaits' shows them.",
				unread, unread == 1 ? "" : "es"));
}

static void list_checks(const struct triage *triage, struct verdict *verdict)
{
	uint32_t traced = subjects_of(triage);

	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
		uint32_t missing = judge__missing(kind, traced);

		if (triage->thresholds.ignored & 1u << kind)
			continue;
		verdict->checked[kind] =
			verdict->processes && !judge__missing(kind, traced & ~triage->never_live);
		if (missing)
			vec__push(&verdict->unobserved,
				  xasprintf("%s was not checked%s: '%s' was not recorded.",
					    finding_kind_names[kind],
					    judge__can_find(kind, traced) ? " in full" : "",
					    subject_names[__builtin_ctz(missing)]));
	}
	if (!verdict->processes)
		return;
	if (traced & SUBJECT_GC && !(traced & SUBJECT_PAUSES))
		vec__push(&verdict->unobserved,
			  xstrdup("What pauses are made of was not recorded."));
	if (verdict->end - verdict->start < SHORTEST_USEFUL_NS)
		vec__push(&verdict->unobserved,
			  xstrdup("Stalls, growth and other trends take 3s or more to show."));
	if (traced & SUBJECT_AWAITS)
		say_which_awaits(triage, verdict);
}

static void list_sampling(const struct triage *triage, struct verdict *verdict)
{
	char *list = NULL;

	vec_for_each(loss, &triage->losses.all) {
		char *before = list;

		if (!loss__is_sampling(loss))
			continue;
		list = xasprintf("%s%s%s", before ?: "", before ? ", " : "", loss->what);
		free(before);
	}
	if (list)
		vec__push(&verdict->unobserved,
			  xasprintf("Sampled " LOST_ON_PURPOSE ": %s. Totals are exact.", list));
	free(list);
}

static void count_repeats(struct verdict *verdict, const struct repeated_note *repeated)
{
	char *first;

	if (repeated->processes < 2)
		return;
	first = verdict->notes.items[repeated->at];
	verdict->notes.items[repeated->at] =
		xasprintf("%s Likewise %zu more.", first, repeated->processes - 1);
	free(first);
}

void triage__conclude(const struct triage *triage, struct verdict *verdict)
{
	*verdict = (struct verdict){ .start = triage->start,
				     .end = MAX(triage->end, triage->start),
				     .processes = triage->healthy_exits };
	for (const struct tracked *tracked = triage->processes; tracked;
	     tracked = tracked->hh.next) {
		judge__process(&tracked->seen, tracked->periods, &triage->thresholds,
			       subjects_of(triage), verdict);
		verdict->processes += is_observed(&tracked->seen);
	}
	vec__sort(&verdict->findings, worst_first);
	verdict__merge_crash_loops(verdict);
	for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++)
		count_repeats(verdict, &verdict->near_misses[kind]);
	count_repeats(verdict, &verdict->start_ups);
	vec_for_each(loss, &triage->losses.all)
		if (!loss__is_sampling(loss))
			vec__push(&verdict->unobserved, loss__describe(loss));
	list_checks(triage, verdict);
	list_sampling(triage, verdict);
	vec_for_each(note, &triage->notes)
		vec__push(&verdict->notes, xstrdup(*note));
}

void verdict__free(struct verdict *verdict)
{
	vec_for_each(finding, &verdict->findings)
		finding__release(finding);
	vec_for_each(sentence, &verdict->unobserved)
		free(*sentence);
	vec_for_each(sentence, &verdict->notes)
		free(*sentence);
	vec__free(&verdict->findings);
	vec__free(&verdict->unobserved);
	vec__free(&verdict->notes);
}
